"""A specification as one value. Each version of ACP is one, and so is each design file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from acp_turn_model.language.domains import Domain
from acp_turn_model.language.model import FrameKind, Hints, Procedure, Property, Step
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

    @property
    def are_narrow(self) -> bool:
        """Bounds below the default ones leave rules unused, through no fault of the design."""
        return any(ours < usual for ours, usual in zip(self, Bounds(), strict=True))


DEFAULT_BOUNDS = Bounds()


class Durations(NamedTuple):
    """In milliseconds."""

    cleanup: int
    grace: int
    drain: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Spec:
    name: str
    summary: str
    protocol: int = 1  # the version of ACP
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
    # What a design file brings
    notes: Mapping[str, Block] = field(default_factory=dict)  # to run first in these procedures
    waived: Mapping[str, str] = field(default_factory=dict)  # properties, each with the reason
    spare_slots: int = 0  # room in the queues for its own frames
    capabilities: Names = ()  # those that its entries need
    rollout: Mapping[str, "Spec"] = field(default_factory=dict)  # the pairs with an old peer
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

    def with_our_peers_only(self) -> "Spec":
        """The same, without the steps that only another make of client or agent takes."""
        return replace(self, steps={name: s for name, s in self.steps.items() if not s.unusual})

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

    @property
    def changes_nothing(self) -> bool:
        """Whether it is a design file that changes nothing, and does not even restate a rule."""
        parts = ("machines", "frames", "steps", "procedures", "properties", "waived", "durations")
        same = (getattr(self, part) == getattr(self.intended, part) for part in parts)
        restates = any(rule is not self.intended.rules.get(id) for id, rule in self.rules.items())
        return self.base is not None and all(same) and not restates
