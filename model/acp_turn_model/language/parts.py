"""What a world is written with: parts that hold variables, and methods that are steps.

A world is ordinary Python, and runs as such in one test. Everything else runs its translation into
nodes, so it keeps to the small part of the language that `translation.py` accepts.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import product
from typing import Any, Protocol, TypeVar

from acp_turn_model.language.domains import FLAG, Choice, Count, Domain, Frame, Queue, Set, Sum
from acp_turn_model.language.model import Step

Method = TypeVar("Method", bound=Callable[..., object])


@dataclass(frozen=True)
class Declaration:
    domain: Domain
    scratch: bool = False


def _declare(domain: Domain, scratch: bool = False) -> Any:
    return Declaration(domain, scratch)


def flag(initial: bool = False, *, scratch: bool = False) -> bool:
    """A scratch variable lasts for one step: the next finds it at its initial value again."""
    return _declare(Choice((True, False)) if initial else FLAG, scratch)  # type: ignore[no-any-return]


def choice(*words: str, scratch: bool = False) -> str:
    return _declare(Choice(words), scratch)  # type: ignore[no-any-return]


def count(most: int | str, *, scratch: bool = False) -> int:
    return _declare(Count(most), scratch)  # type: ignore[no-any-return]


def total(*terms: str, most: str) -> int:
    return _declare(Sum(terms, most))  # type: ignore[no-any-return]


def set_of(*words: str) -> set[str]:
    return _declare(Set(words))  # type: ignore[no-any-return]


class Frames(list[Frame]):
    """A queue. `in` and `discard` go by a frame's kind."""

    @property
    def head(self) -> Frame:
        return self[0] if self else Frame()

    def __contains__(self, kind: object) -> bool:
        return any(frame.kind == kind for frame in self)

    def discard(self, kind: str) -> None:
        if kind in self:
            del self[[frame.kind for frame in self].index(kind)]


def frames_from(sender: str, size: int | str) -> Frames:
    return _declare(Queue(sender, size))  # type: ignore[no-any-return]


class Machine(Protocol):
    """A table, as the world sees it. Its output `x` is the world's method `TABLE_x`."""

    def __getitem__(self, name: str) -> str:
        """A variable of the table, or its `state`."""

    def fire(self, event: str, /, **fields: str) -> None:
        """Apply the rule that takes this event."""

    def read(self, frame: Frame, age: str) -> None:
        """Fire the event that this kind of frame raises, if any."""


class Settings(Protocol):
    def __getattr__(self, name: str) -> int: ...


class Part:
    client: Machine
    agent: Machine
    settings: Settings
    breaks: Callable[[str, str], None]  # takes a property's id, and a sentence on what is wrong


class Observer(Part):
    """A part that takes notes. The world tells it things, and can read nothing back."""


def overrides(method: Method) -> Method:
    """Mark a method that takes the place of an inherited one, which `super()` still calls."""
    method.overrides = True  # type: ignore[attr-defined]
    return method


class Disabled(Exception):
    """The step cannot be taken in this state."""


def only_if(condition: bool) -> None:
    """A step's guard. It comes before the step changes anything."""
    if not condition:
        raise Disabled


def step(
    actor: str,
    says: str,
    *,
    takes: str | None = None,
    fair: str | None = None,
    urgent: bool = False,
    unusual: bool = False,
    only: Callable[..., bool] = lambda *arguments: True,
    **choices: Iterable[str],
) -> Callable[[Method], Method]:
    """Mark a method as one step for each choice of its arguments that `only` allows.

    Choices that are given as a dictionary stand in the sentence as its values.
    """

    def sentence(arguments: tuple[str, ...]) -> str:
        chosen = zip(choices.items(), arguments, strict=True)
        words = {name: each[one] if isinstance(each, dict) else one for (name, each), one in chosen}
        return says.format(frame="{frame}", **words)

    def mark(method: Method) -> Method:
        method.steps = [  # type: ignore[attr-defined]
            Step(
                method.__name__,
                arguments,
                actor,
                sentence(arguments),
                takes,
                fair,
                urgent,
                unusual,
            )
            for arguments in product(*choices.values())
            if only(*arguments)
        ]
        return method

    return mark
