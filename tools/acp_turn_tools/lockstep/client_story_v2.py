"""What a run of v2 adds to a client's script: states, echoes and the prompt's own response."""

from collections.abc import Sequence
from dataclasses import replace

from acp_turn_model.language.domains import Frame
from acp_turn_model.language.interpreter import Moment
from acp_turn_model.timed import frames, frames_v2, script
from acp_turn_model.timed.script import ClientInput, Json
from acp_turn_tools.lockstep.client_story import USAGE, Director

STRANGERS_TURN = 0  # of a message that no prompt of ours has put in


class DirectorV2(Director):
    def play(self, moment: Moment, rest: Sequence[Moment]) -> None:
        super().play(moment, rest)
        if moment.step.procedure in ("client_reads_news", "client_reads_response") and moment.frame:
            self._read(self._soon(), moment.frame)

    def answer(self) -> None:
        """The idle has no usage, so that any which the design has taken from elsewhere shows."""
        variables = self.model.machine.variables
        if variables["prompt"] == "sent":
            turn = self.model.turn
            ack = [frames_v2.ack(turn.number)] if turn in self.model.unanswered else []
            idle = frames_v2.idle("end_turn" if variables["trigger"] == "none" else "cancelled")
            rest = (*ack, frames_v2.echo(turn.number), frames_v2.running(), idle)
            self._add(script.Receive(self._soon(), rest))

    def _add(self, step: ClientInput) -> None:
        if isinstance(step, script.Receive):
            step = replace(step, frames=tuple(map(frames_v2.restated, step.frames)))
        super()._add(step)

    def _read(self, at: int, frame: Frame) -> None:
        if (line := self._line_for(frame)) is None:
            super()._read(at, frame)
        else:
            self._add(script.Receive(at, (line,)))

    def _line_for(self, frame: Frame) -> Json | None:
        turns = [STRANGERS_TURN, *self.model.turns]
        match frame.kind:
            case "running" | "unknown":
                return frames_v2.state(frame.kind)
            case "idle_snapshot":
                return frames_v2.state("idle")
            case "idle" | "bare_idle" | "repeated_idle":
                body: Json = {} if frame.kind == "bare_idle" else {"usage": USAGE}
                if frame.cause != "none":
                    body["_meta"] = frames.snapshot(frame.cause)
                return frames_v2.idle(frame.answer, **body)
            case "echo":
                return frames_v2.echo(turns[frame.turn])
            case "ack":
                return frames_v2.ack(turns[frame.turn])
            case "rejection":
                return self._answer(frame)
        return None
