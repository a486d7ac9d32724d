"""A script as a black box plays it: what must be seen, and when."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from acp_turn_model.timed import script
from acp_turn_model.timed.versions import agreed
from acp_turn_tools.vectors.provenance import Provenance, provenance
from acp_turn_tools.vectors.schema import ClientCase, ExpectedFrame, ExpectedTurn

FEATURES = (
    "wall", "idle", "user_cancel", "abort", "permissions", "resisting_task", "several_turns",
    "token_usage", "cause", "hidden_cause", "dialects", "cost", "withdrawal", "odd_values",
    "surrogate_pairs", "decisions", "update_callback", "patient_drain", "full_outcome",
    "late_evidence", "handshake", "close", "frame_cap", "stops_handlers", "caps",
    "handshake_errors",
)  # fmt: skip
# SPEC.md asks for these only of a client that has them, so one that lacks them skips nothing.
EXTRAS = ("serves", "load")
V2_FEATURES = ("v2", "fallback", "endings")
KNOWN_FEATURES = FEATURES + EXTRAS + V2_FEATURES
TRIGGERS = {"wall", "idle", "user_cancel", "abort"}

Quirk = Literal[
    "none",
    "rough_lines",  # Frames are parted by CRLF, and the last is not ended.
    "float_ids",  # It writes the id 2 as 2.0.
    "loud_stderr",  # The agent writes nothing until a flood of its logs has been read.
    "held_pipe",  # Where its output would end, it exits, and its pipes stay open.
    "endless_line",  # Where its output would end, it writes a line that is over the cap.
    "stubborn",  # It has a child, and both outlast the end of their input and SIGTERM.
    "orphan",  # It exits at the end of its input, and leaves a child that outlasts SIGTERM.
    "lingers",  # It outlasts the end of its input, but not SIGTERM.
    "flood",  # From its first frames on, it repeats them as fast as it can.
    "missing",  # There is no such program.
    "last_words",  # It writes its last frames only once its input has ended.
]
# The members of a response, or what the agent does instead of giving one.
Response = script.Json | Literal["silence", "exit"]
HELLO = {"protocolVersion": 1, "agentCapabilities": {}, "authMethods": []}
HELLO_V2 = {
    "protocolVersion": 2,
    "info": {"name": "scripted", "version": "1"},
    "capabilities": {"session": {}},
}
# When the adapter is told to close. With `mid_turn` that takes the place of the script's
# `end_output`, and with `early` it comes ahead of the last input. With `killed` it dies instead.
Closing = Literal["at_the_end", "mid_turn", "early", "killed"]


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
    shows: tuple[str, ...] = ()  # the sentences that it shows, besides those that its vector covers
    needs: tuple[str, ...] = ()  # the features that it needs, besides those of its vector
    closing: Closing = "at_the_end"
    # Responses that must fail the handshake, by method. With one, the script is not played.
    bad_handshake: Mapping[str, Response] = field(default_factory=dict)
    is_hurried: bool = False  # Its times only give the order of its inputs.
    # How an agent of v1 takes the offer of v2, if the vector falls back.
    declining: Response = field(default_factory=lambda: {"result": HELLO})
    speaks_early: bool = False  # Its first frames go ahead of the result of `session/new`.

    @property
    def agreed(self) -> int:
        return agreed(self.vector.protocol, self.vector.falls_back)

    @cached_property
    def model(self) -> Provenance:
        return provenance(self.vector.inputs, **self.vector.options)

    @cached_property
    def inputs(self) -> list[script.ClientInput]:
        steps = self.vector.inputs[1:] if self.speaks_early else self.vector.inputs
        return [step for step in steps if step.do not in ("wait", "resist")]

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
        needed = {*self.vector.features, *self.needs}
        if "P-cause" in self.vector.covers:
            needed.add("cause")
        if sum(step.do == "decide" for step in self.inputs) > 1:
            needed.add("decisions")
        return [feature for feature in KNOWN_FEATURES if feature in needed]

    @property
    def is_timed(self) -> bool:
        """Whether a clock bears on the result. If not, the order of events is all that counts."""
        return not (self.is_hurried or {*TRIGGERS, "patient_drain"}.isdisjoint(self.features))

    @property
    def has_races(self) -> bool:
        """Whether a client that is held up could meet a command and a frame in the wrong order."""
        commands = {step.do for step in self.inputs} - {"submit", "receive", "end_output"}
        if self.agreed == 2:  # There a prompt waits on the last state that was read.
            commands |= {step.do for step in self.inputs[1:]} & {"submit"}
        return not self.is_hurried and bool(commands or self.closing != "at_the_end")

    @property
    def handler(self) -> str:
        if not self.vector.permission_handler:
            return "none"
        return "resists" if any(step.do == "resist" for step in self.vector.inputs) else "waits"
