"""Which vectors a black box can play, and what must be seen in each, and when."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from acp_turn_model.timed import script
from acp_turn_tools.vectors import client_vectors
from acp_turn_tools.vectors.schema import ClientCase, ExpectedFrame, ExpectedTurn

FEATURES = (
    "wall", "idle", "user_cancel", "abort", "permissions", "resisting_task", "several_turns",
    "token_usage", "cause",
)  # fmt: skip
# The vectors ask these of the harness, and here the runner has them.
OURS = ("write_failure", "write_stall")
TRIGGERS = {"wall", "idle", "user_cancel", "abort"}


@dataclass(frozen=True)
class DueFrame:
    at: int
    index: int  # among the client's frames
    expected: ExpectedFrame


@dataclass(frozen=True)
class DueTurn:
    at: int
    number: int
    expected: ExpectedTurn


Due = DueFrame | DueTurn


@dataclass(frozen=True)
class Case:
    vector: ClientCase

    @cached_property
    def inputs(self) -> list[script.ClientInput]:
        return [step for step in self.vector.inputs if step.do not in ("wait", "resist")]

    @cached_property
    def submits(self) -> list[script.Submit]:
        return [step for step in self.inputs if isinstance(step, script.Submit)]

    @cached_property
    def dues(self) -> list[Due]:
        """In the order of time, with a frame ahead of an outcome that is due at the same time."""
        (allowed,) = self.vector.allowed
        dues: list[Due] = [DueFrame(each.at, n, each) for n, each in enumerate(allowed.frames)]
        for number, (submit, turn) in enumerate(zip(self.submits, allowed.turns, strict=True), 1):
            elapsed = round(1000 * turn.outcome["elapsed_s"]) if turn.outcome else 0
            dues.append(DueTurn(submit.at + elapsed, number, turn))
        return sorted(dues, key=lambda due: due.at)

    @property
    def ends_at(self) -> int:
        """After every wall deadline too, so that a timer that was left armed shows itself."""
        walls = [submit.at + (submit.wall or 0) for submit in self.submits]
        return max(self.inputs[-1].at, self.dues[-1].at, *walls)

    @property
    def features(self) -> list[str]:
        needed = {*self.vector.features, *(["cause"] if "P-cause" in self.vector.covers else [])}
        return [feature for feature in FEATURES if feature in needed]

    @property
    def is_timed(self) -> bool:
        """Whether a clock bears on the result. If not, the order of events is all that counts."""
        return not TRIGGERS.isdisjoint(self.features)

    @property
    def handler(self) -> str:
        if not self.vector.permission_handler:
            return "none"
        return "resists" if "resisting_task" in self.features else "waits"


def cases() -> dict[str, Case]:
    return {each.name: Case(each) for each in client_vectors().cases if not any(_obstacles(each))}


def _obstacles(vector: ClientCase) -> Iterator[bool]:
    yield vector.exact_timing or len(vector.allowed) > 1
    yield not {*FEATURES, *OURS}.issuperset(vector.features)
    yield sum(isinstance(step, script.Decide) for step in vector.inputs) > 1
    # From outside, a write can be stalled only by leaving a very long prompt unread, for good.
    modes = [step.mode for step in vector.inputs if isinstance(step, script.Writes)]
    yield modes not in ([], ["fail"], ["stall"], ["stall", "fail"])
    if "stall" in modes:
        yield vector.inputs[0].do != "writes" or any(step.do == "receive" for step in vector.inputs)
