"""What a variable can hold. Every domain is finite, and its first value is the initial one.

A size may be the name of a setting, so that one specification serves for any bounds.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

from acp_turn_model.language.nodes import Scalar

Settings = Mapping[str, int]
NONE = "none"
MOST_SUMS = 64


class Frame:
    """A message. A field that it was not given is "none".

    `turn` is the turn that made the frame. The world knows it, though few frames show it.
    """

    def __init__(self, kind: str = NONE, turn: int = 0, **fields: str) -> None:
        self.kind, self.turn = kind, turn
        vars(self).update((name, value) for name, value in fields.items() if value != NONE)

    def __getattr__(self, name: str) -> str:
        if name.startswith("_"):
            raise AttributeError(name)
        return NONE

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Frame) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash(frozenset(vars(self).items()))

    def __repr__(self) -> str:
        return f"Frame({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


@dataclass(frozen=True)
class Choice:
    choices: tuple[Scalar, ...]

    def values(self, settings: Settings) -> tuple[Scalar, ...]:
        return self.choices


@dataclass(frozen=True)
class Count:
    most: int | str

    def values(self, settings: Settings) -> tuple[Scalar, ...]:
        return tuple(range(resolve(self.most, settings) + 1))


@dataclass(frozen=True)
class Sum:
    """A total of some settings, each taken any number of times. Only the smallest are kept."""

    terms: tuple[str, ...]
    most: str

    def values(self, settings: Settings) -> tuple[Scalar, ...]:
        most = settings[self.most]
        multiples = [range(0, most + 1, settings[term] or most + 1) for term in self.terms]
        # Those with the fewest terms come first, since those are the ones that a run reaches.
        parts = product(*(enumerate(each[:MOST_SUMS]) for each in multiples))
        ranked = sorted((sum(n for n, _ in part), sum(ms for _, ms in part)) for part in parts)
        return tuple(dict.fromkeys(total for _, total in ranked if total <= most))[:MOST_SUMS]


Single = Choice | Count | Sum
FLAG = Choice((False, True))


@dataclass(frozen=True)
class Set:
    members: tuple[str, ...]


@dataclass(frozen=True)
class Queue:
    """Frames from one sender. `model_of` works out `fields` from the kinds that it can send."""

    sender: str
    size: int | str
    fields: tuple[tuple[str, Single], ...] = ()


Domain = Single | Set | Queue
Value = Scalar | Frame | frozenset[str] | tuple[Frame, ...]


def resolve(size: int | str, settings: Settings) -> int:
    return settings[size] if isinstance(size, str) else size


def initial_value(domain: Domain) -> Value:
    match domain:
        case Choice(choices):
            return choices[0]
        case Set():
            return frozenset()
        case Queue():
            return ()
    return 0
