"""Frames that came outside a turn. They are kept apart, because an outcome never changes."""

from acp_turn.client.outcome import Usage
from acp_turn.rpc.framing import Json
from acp_turn.rpc.writer import FRAME_OVERHEAD_BYTES
from acp_turn.wire.common import AnswerFacts

MAX_LATE_BYTES = 4 * 2**20  # Some agents report a whole command's output behind the answer.
MAX_HISTORY_BYTES = 256 * 2**20


class LateEvidence:
    def __init__(self) -> None:
        self.frames: list[Json] = []
        self.dropped = 0  # frames past the cap (P-caps)
        self.usage: Usage | None = None  # of an answer that came after the seal (P-late-usage)
        self._room = MAX_LATE_BYTES

    def keep_update(self, message: Json, size: int) -> bool:
        """False if the update is past the cap, and so only counted."""
        self._room -= size + FRAME_OVERHEAD_BYTES
        if self._room < 0:
            self.dropped += 1
            return False
        self.frames.append(message)
        return True

    def keep_answer(self, answer: AnswerFacts, message: Json) -> None:
        """A turn has one answer, so it is kept whatever the cap."""
        if not (self.frames and self.frames[-1] is message):  # An idle is an update too.
            self.frames.append(message)
        if answer.usage:
            self.usage = Usage(**answer.usage)

    def make_room_for_history(self) -> None:
        self._room = MAX_HISTORY_BYTES
