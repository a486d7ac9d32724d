"""What the world is written with: variables, steps and running tables.

All state is in one `Memory`, so the checker can see which variables a step touches.

The world keeps to a small part of Python, because the tools translate it for SPIN, TLC
and the explorer: `if`, assignment, calls, comparisons, queues of frames and sets of timers.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import product
from typing import Any, NamedTuple, TypeVar

from acp_turn_model.language.rules import FIELD, Rule, Table, each_output

T = TypeVar("T")
Method = TypeVar("Method", bound=Callable[..., None])

# Not a property: a queue outgrew its bound, so the search did not see everything.
OVERFLOW = "overflow"


class Frame(NamedTuple):
    kind: str
    turn: int  # known to the observer; on the wire, only prompts and answers show theirs
    answer: str = "none"
    cause: str = "none"


Queue = tuple[Frame, ...]
Timers = frozenset[str]


def starts_with(queue: Queue, kind: str) -> bool:
    return len(queue) > 0 and queue[0].kind == kind


def without(queue: Queue, frame: Frame) -> Queue:
    return tuple(each for each in queue if each != frame)


class Firing(NamedTuple):
    """An event that a table was given, and the rule that took it."""

    table: str
    state: str
    event: str
    fields: dict[str, str]
    rule: Rule | None


class Breach(NamedTuple):
    property: str
    how: str


@dataclass
class Memory:
    """The values of all variables, and what has happened in the current step."""

    values: dict[str, Any] = field(default_factory=dict)
    firings: list[Firing] = field(default_factory=list)
    breaches: list[Breach] = field(default_factory=list)


class Part:
    def __init__(self, memory: Memory) -> None:
        self.memory = memory

    def breaks(self, property: str, how: str) -> None:
        self.memory.breaches.append(Breach(property, how))

    def initial_values(self) -> dict[str, Any]:
        members = (each for part in type(self).__mro__ for each in vars(part).values())
        return {each.name: each.initial for each in members if isinstance(each, _Variable)}


class _Variable:
    def __init__(self, initial: Any) -> None:
        self.initial = initial

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, part: Part, owner: type) -> Any:
        return part.memory.values[self.name]

    def __set__(self, part: Part, value: Any) -> None:
        part.memory.values[self.name] = value


def variable(initial: T) -> T:
    """Declare an attribute of a `Part` that lives in its memory."""
    return _Variable(initial)  # type: ignore[return-value]


class TableRunner(Part):
    """Runs a table. Its output `x` is the method `TABLE_x` of `performer`."""

    def __init__(self, memory: Memory, table: Table, performer: Part) -> None:
        super().__init__(memory)
        self.table = table
        self._keys = {name: f"{table.name}.{name}" for name in ("state", *table.variables)}
        self._outputs = {
            rule.id: [
                (getattr(performer, f"{table.name}_{name}"), arguments)
                for name, arguments in each_output(rule)
            ]
            for rule in table.rules
        }

    def initial_values(self) -> dict[str, Any]:
        variables = {name: each.values[0] for name, each in self.table.variables.items()}
        return {self._keys[n]: v for n, v in ({"state": self.table.initial} | variables).items()}

    def __getitem__(self, name: str) -> str:
        value: str = self.memory.values[self._keys[name]]
        return value

    def fire(self, event: str, /, **fields: str) -> None:
        def value_of(name: str) -> str:
            return fields[name[len(FIELD) :]] if name.startswith(FIELD) else self[name]

        state = self["state"]
        rule = self.table.select(state, event, value_of)
        self.memory.firings.append(Firing(self.table.name, state, event, fields, rule))
        if rule:
            self._apply(rule, value_of)
        else:
            self.breaks("complete", f"The {self.table.name} has no rule for this event.")

    def _apply(self, rule: Rule, value_of: Callable[[str], str]) -> None:
        values = self.memory.values
        for name, value in rule.assign.items():
            values[self._keys[name]] = value_of(value) if value.startswith(FIELD) else value
        if rule.dest:
            values[self._keys["state"]] = rule.dest
        for perform, arguments in self._outputs[rule.id]:
            perform(*arguments)


class Disabled(Exception):
    """The step cannot be taken in this state."""


def only_if(condition: bool) -> None:
    """A step's guard. It comes before the step changes anything."""
    if not condition:
        raise Disabled


class Step(NamedTuple):
    """One thing that can happen next: a method of the world, with its arguments chosen."""

    method: str
    arguments: tuple[str, ...]
    actor: str
    says: str  # a sentence, in which {frame} is the first frame of the queue named by `takes`
    takes: str | None
    fair: bool  # if it stays possible, it happens in the end

    @property
    def name(self) -> str:
        return ":".join((self.method, *self.arguments))


def step(
    actor: str, says: str, *, takes: str | None = None, fair: bool = False, **choices: Any
) -> Callable[[Method], Method]:
    """Mark a method as one step for each choice of its arguments."""

    def mark(method: Method) -> Method:
        method.steps = [  # type: ignore[attr-defined]
            Step(
                method.__name__,
                arguments,
                actor,
                says.format(frame="{frame}", **dict(zip(choices, arguments, strict=True))),
                takes,
                fair,
            )
            for arguments in product(*choices.values())
        ]
        return method

    return mark


def steps_of(world: type) -> Iterator[Step]:
    for part in reversed(world.__mro__):
        for member in vars(part).values():
            yield from getattr(member, "steps", ())
