"""A design: both tables and the durations. The intended one, a rejected one, or a proposal."""

from dataclasses import dataclass
from typing import NamedTuple

from acp_turn_model.common.vocabulary import DEFAULT_CLEANUP_MS, LONGEST_DRAIN_MS
from acp_turn_model.language.rules import Table
from acp_turn_model.v1.agent import AGENT
from acp_turn_model.v1.client import CLIENT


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
class Design:
    name: str
    summary: str
    client: Table
    agent: Table
    durations: Durations
    breaks: str | None = None  # the property that its author expects it to break

    @property
    def changed_sides(self) -> list[str]:
        """The names of the tables whose rules differ from the intended ones."""
        pairs = (self.client, CLIENT), (self.agent, AGENT)
        return [ours.name for ours, intended in pairs if ours.rules != intended.rules]

    @property
    def changed_rules(self) -> list[str]:
        """The ids of the rules that this design adds, replaces or removes."""
        ours = {rule.id: rule for rule in (*self.client.rules, *self.agent.rules)}
        intended = {rule.id: rule for rule in (*CLIENT.rules, *AGENT.rules)}
        return [id for id in intended | ours if ours.get(id) != intended.get(id)]


INTENDED = Design(
    name="intended",
    summary="The design that SPEC.md specifies.",
    client=CLIENT,
    agent=AGENT,
    durations=Durations.within(DEFAULT_CLEANUP_MS),
)
