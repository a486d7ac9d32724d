"""Which vectors a black box can play, and what must be seen in each, and when."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from acp_turn_model.timed import frames, script
from acp_turn_tools.vectors import client_vectors
from acp_turn_tools.vectors.client_cases import client_case
from acp_turn_tools.vectors.schema import ClientCase, ExpectedFrame, ExpectedTurn

FEATURES = (
    "wall", "idle", "user_cancel", "abort", "permissions", "resisting_task", "several_turns",
    "token_usage", "cause", "hidden_cause", "dialects", "cost", "withdrawal",
)  # fmt: skip
# The vectors ask these of the harness, and here the runner has them.
OURS = ("write_failure", "write_stall")
TRIGGERS = {"wall", "idle", "user_cancel", "abort"}

Quirk = Literal[
    "none",
    "rough_lines",  # Frames are parted by CRLF, and the last is not ended.
    "loud_stderr",  # The agent writes nothing until a flood of its logs has been read.
    "held_pipe",  # Where its output would end, it exits, and its pipes stay open.
    "stubborn",  # It has a child, and both outlast the end of their input and SIGTERM.
]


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
    quirk: Quirk = "none"
    clause: str | None = None  # what any fault is put down to, if the vector cannot say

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
    playable = [Case(each) for each in client_vectors().cases if not any(_obstacles(each))]
    return {case.vector.name: case for case in (*playable, *_connection_cases())}


def _connection_cases() -> Iterator[Case]:
    """What only real pipes and processes can show. The timed model still says what must come."""

    def case(name: str, clause: str | None, quirk: Quirk, *inputs: script.ClientInput) -> Case:
        return Case(client_case(name, [script.Submit(0), *inputs]), quirk, clause)

    def answer(text: str = "Done.") -> script.Receive:
        return script.Receive(500, (frames.say(text), frames.answer(1, "end_turn")))

    end = script.EndOutput(500)
    # Reads cut so long a line, at times inside a character.
    yield case("long-line-is-read-whole", "P-framing", "none", answer("é\u2028🙂" * 40_000))
    yield case("crlf-and-an-unended-last-line", "P-framing", "rough_lines", answer(), end)
    yield case("stderr-is-drained", "P-output-end", "loud_stderr", answer())
    yield case("grandchild-holds-the-pipe", "P-output-end", "held_pipe", end)
    yield case("close-ends-the-process-group", None, "stubborn", answer())


def _obstacles(vector: ClientCase) -> Iterator[bool]:
    yield vector.exact_timing or len(vector.allowed) > 1
    yield not {*FEATURES, *OURS}.issuperset(vector.features)
    yield sum(isinstance(step, script.Decide) for step in vector.inputs) > 1
    # From outside, a write can be stalled only by leaving a very long prompt unread, for good.
    modes = [step.mode for step in vector.inputs if isinstance(step, script.Writes)]
    yield modes not in ([], ["fail"], ["stall"], ["stall", "fail"])
    if "stall" in modes:
        yield vector.inputs[0].do != "writes" or any(step.do == "receive" for step in vector.inputs)
