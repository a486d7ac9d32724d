"""A model: variables, the steps that change them, and the properties that runs must keep.

This is all that the checker and the exports are given. It has nothing of ACP in it.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from acp_turn_model.language.domains import (
    NONE,
    Domain,
    Frame,
    Queue,
    Settings,
    Value,
    initial_value,
    resolve,
)
from acp_turn_model.language.nodes import Block, Call, Do, Expr, walk
from acp_turn_model.language.rules import Level, Names, Rule

Type = Literal["flag", "number", "word", "frame"]

# This is not a property. A variable outgrew its domain, so the search did not see everything.
OVERFLOW = "overflow"


@dataclass(frozen=True)
class Procedure:
    """A query has only a `result`. A step's procedure has a `guard` as well as a `body`."""

    parameters: Mapping[str, Type] = field(default_factory=dict)
    body: Block = ()
    guard: tuple[Expr, ...] = ()
    result: Expr | None = None
    comment: str = ""
    observes: bool = False  # it only takes notes for the properties, so no run depends on it

    @cached_property
    def callees(self) -> tuple[str, ...]:
        nodes = walk(*self.guard, *self.body, *filter(None, [self.result]))
        return tuple(node.name for node in nodes if isinstance(node, Call | Do))[::-1]


@dataclass(frozen=True)
class Step:
    """One thing that can happen next: a procedure, with its arguments chosen.

    The steps of one procedure are fair together: under a property that assumes their `fair`
    group, if one or another of them stays possible, one happens in the end.
    """

    procedure: str
    arguments: tuple[str, ...] = ()
    actor: str = ""
    says: str = ""  # a sentence, in which {frame} is the first frame of the queue named by `takes`
    takes: str | None = None
    fair: str | None = None
    urgent: bool = False  # it takes no time, so while it is possible no other step is
    unusual: bool = False  # our own two peers never take it

    @property
    def name(self) -> str:
        return ":".join((self.procedure, *self.arguments))


@dataclass(frozen=True)
class LeadsTo:
    """Whenever `start` is true, `goal` is true then or later, in each run that is fair."""

    start: Expr
    goal: Expr
    assumes: tuple[str, ...]  # groups of fair steps
    failure: str = "the goal is never reached"


@dataclass(frozen=True)
class Possible:
    """Some run makes this true."""

    test: Expr
    failure: str = "No run gets there."


@dataclass(frozen=True)
class Property:
    """It is broken by any `Breaks` that names it, and by any of its claims that is false."""

    text: str
    level: Level = "policy"
    basis: str | None = None  # the id of the ACP clause that gives the property its level
    leads_to: LeadsTo | None = None
    possible: tuple[Possible, ...] = ()


@dataclass(frozen=True)
class FrameKind:
    """A kind of message, and the event that it raises at the table that reads it.

    The event's `turn` says whether the frame is the current turn's. Each of its other fields is
    in `event_fields`, or else is the frame's field of the same name.
    """

    sender: str
    words: str  # for a story; each {field} is filled in
    event: str | None
    fields: Mapping[str, Names] = field(default_factory=dict)
    event_fields: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Hints:
    """Advice to the search, as names with white space between them.

    `layout` orders the variables. It may name a queue's field or a set's word as `variable.part`,
    and its `*` stands for all that it leaves out. `first` is a round of steps, by procedure, in
    which `a+b` is taken as one. The `later` steps join in once those have found all that they can.
    """

    layout: str = "*"
    first: str = ""
    later: str = ""
    # These variables keep a loop from repeating, so the first, rough look at liveness needs them.
    brakes: str = ""
    # A story has each of these steps only where it needs it, and elsewhere the duller one.
    stand_ins: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Model:
    variables: Mapping[str, Domain]
    procedures: Mapping[str, Procedure]
    steps: Mapping[str, Step]  # of several shortest stories, the first in this order is told
    properties: Mapping[str, Property] = field(default_factory=dict)
    settings: Settings = field(default_factory=dict)
    invariants: Block = ()  # run on each state, for its `Breaks`; it changes nothing
    scratch: frozenset[str] = frozenset()  # variables that each step finds at their initial values
    hints: Hints = field(default_factory=Hints)
    # These two serve only to tell stories.
    rules: Mapping[str, Rule] = field(default_factory=dict)
    frames: Mapping[str, FrameKind] = field(default_factory=dict)

    @cached_property
    def initial(self) -> Mapping[str, Value]:
        return {name: initial_value(domain) for name, domain in self.variables.items()}

    @cached_property
    def fields(self) -> list[str]:
        """Every field that a frame can have."""
        queues = (each for each in self.variables.values() if isinstance(each, Queue))
        return list(dict.fromkeys(name for queue in queues for name, _ in queue.fields))

    def slots(self, name: str) -> int:
        queue = self.variables[name]
        assert isinstance(queue, Queue)
        return resolve(queue.size, self.settings)

    def describe(self, frame: Frame, turn: int) -> str:
        """A frame in words, as seen in this turn."""
        kind = self.frames[frame.kind]
        values = {name: getattr(frame, name) for name in kind.fields}
        words, told = kind.words, {NONE}
        for name, value in values.items():
            if f"{{{name}}}" in kind.words:
                words = words.replace(f"{{{name}}}", value)
                told.add(value)
        if rest := [f"{name}: {value}" for name, value in values.items() if value not in told]:
            words += f" ({', '.join(rest)})"
        return words if frame.turn in (turn, 0) else f"{words} from turn {frame.turn}"
