"""What really happened in one turn, as the scripted model and the scratch directory show it."""

from contextlib import suppress
from pathlib import Path

from acp_turn_tools.scripted_model.model import Call, ScriptedModel
from acp_turn_tools.scripted_model.scripts import Cue


class Truth:
    def __init__(self, model: ScriptedModel, cue: Cue, scratch: str) -> None:
        self.model, self.cue = model, cue
        self.calls_at_answer: list[Call] = []
        self._heartbeat = Path(scratch, cue.heartbeat_file)

    @property
    def calls(self) -> list[Call]:
        return self.model.calls_for(self.cue)

    @property
    def failures(self) -> list[Call]:
        """The replies that neither finished the work nor moved it on."""
        sent = (call for call in self.calls if call.state in ("ended", "dropped"))
        return [call for call in sent if call.ending not in ("done", "tool")]

    @property
    def finished(self) -> bool:
        """Whether the model got to the end of its work before the agent answered."""
        return any(call.ending == "done" and call.is_billed for call in self.calls_at_answer)

    @property
    def stalled(self) -> bool:
        return any(call.state == "stalled" for call in self.calls)

    @property
    def heartbeats(self) -> int:
        """The long command adds a byte for each."""
        with suppress(OSError):
            return self._heartbeat.stat().st_size
        return 0

    @property
    def holds(self) -> bool:
        """Whether the turn waits on something that does not end by itself."""
        return self.stalled or self.heartbeats > 0

    def end_command(self) -> None:
        """The command ends once it cannot write to its file, wherever its process is."""
        with suppress(OSError):
            blocker = self._heartbeat.with_suffix(".end")
            blocker.symlink_to(".")
            blocker.replace(self._heartbeat)
