"""A specification as one value. Each version of ACP is one, and so is each design file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from acp_turn_model.common.vocabulary import LONGEST_DRAIN_MS
from acp_turn_model.language.domains import NONE, Domain, Frame
from acp_turn_model.language.interpreter import Moment
from acp_turn_model.language.model import Hints, Procedure, Property, Step
from acp_turn_model.language.nodes import Block, Expr
from acp_turn_model.language.rules import Clause, Names, Rule, Table


class Bounds(NamedTuple):
    """How much of the world a search covers."""

    turns: int = 2
    tools: int = 1  # tool calls in a turn
    permissions: int = 1  # permission requests in a turn
    slots: int = 2  # frames that each wire holds

    @property
    def longest_queue(self) -> int:
        """More frames than this in one place, and a design is queueing without end."""
        return self.slots + self.permissions + 2


DEFAULT_BOUNDS = Bounds()


class Durations(NamedTuple):
    """In milliseconds."""

    cleanup: int
    grace: int
    drain: int

    @classmethod
    def within(
        cls, cleanup: int, grace: int | None = None, drain: int | None = None
    ) -> "Durations":
        """Share out the budget as P-budget says, apart from a share that is given."""
        drain = min(LONGEST_DRAIN_MS, cleanup // 2) if drain is None else drain
        return cls(cleanup, max(0, cleanup - drain) if grace is None else grace, drain)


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


@dataclass(frozen=True, kw_only=True, eq=False)
class Spec:
    name: str
    summary: str
    machines: Mapping[str, Table]
    frames: Mapping[str, FrameKind]
    variables: Mapping[str, Domain]  # the world's; each table has its own
    scratch: frozenset[str]
    steps: Mapping[str, Step]
    procedures: Mapping[str, Procedure]  # the output `x` of a table is the procedure `TABLE_x`
    invariants: Block
    properties: Mapping[str, Property]
    clauses: Mapping[str, Clause]
    durations: Durations
    visible: Mapping[str, tuple[Expr, ...]]  # all that shows from outside, under what it is called
    hints: Hints
    base: "Spec | None" = None  # the one that a design file changes
    breaks: str | None = None  # the property that its author expects it to break

    @property
    def client(self) -> Table:
        return self.machines["client"]

    @property
    def agent(self) -> Table:
        return self.machines["agent"]

    @property
    def rules(self) -> dict[str, Rule]:
        return {rule.id: rule for table in self.machines.values() for rule in table.rules}

    @property
    def intended(self) -> "Spec":
        """The specification that is no design file, and on which this one is built."""
        return self.base.intended if self.base else self

    @property
    def changed_sides(self) -> list[str]:
        """The names of the tables whose rules differ from the intended ones."""
        intended = self.intended.machines
        return [side for side, ours in self.machines.items() if ours.rules != intended[side].rules]

    @property
    def changed_rules(self) -> list[str]:
        """The ids of the rules that this design adds, replaces or removes."""
        ours, intended = self.rules, self.intended.rules
        return [id for id in intended | ours if ours.get(id) != intended.get(id)]

    def describe(self, frame: Frame, turn: int) -> str:
        """A frame in words, as seen in this turn."""
        kind = self.frames[frame.kind]
        values = {name: getattr(frame, name) for name in kind.fields}
        words = kind.words.format_map(values)
        told = {NONE, *(value for name, value in values.items() if f"{{{name}}}" in kind.words)}
        if rest := [f"{name}: {value}" for name, value in values.items() if value not in told]:
            words += f" ({', '.join(rest)})"
        return words if frame.turn == turn else f"{words} from turn {frame.turn}"

    def sentence(self, moment: Moment) -> str:
        if moment.frame is None:
            return moment.step.says
        words = self.describe(moment.frame, moment.after["turn"])
        return moment.step.says.replace("{frame}", words)
