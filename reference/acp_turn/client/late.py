"""Frames that came outside a turn. They are kept apart, because an outcome never changes."""

from acp_turn.rpc.framing import Json

MAX_LATE_BYTES = 2**20


class LateEvidence:
    def __init__(self) -> None:
        self.frames: list[Json] = []
        self.dropped = 0  # frames past the cap (P-caps)
        self._bytes = 0

    def keep(self, message: Json, size: int) -> None:
        self._bytes += size
        if self._bytes <= MAX_LATE_BYTES or "method" not in message:  # The one answer always fits.
            self.frames.append(message)
        else:
            self.dropped += 1
