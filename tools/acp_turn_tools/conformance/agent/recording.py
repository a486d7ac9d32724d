"""The traffic of one case, kept for the judge and for the trace."""

from dataclasses import dataclass
from typing import Literal

import anyio

from acp_turn_tools.conformance.results import Frame

MOST_RECORDED_BYTES = 32 * 2**20
RECORD_OVERHEAD_BYTES = 128


@dataclass(frozen=True)
class Mark:
    """A point in the traffic."""

    line: int
    time: float
    bytes_read: int


class Recording:
    def __init__(self) -> None:
        self.frames: list[Frame] = []
        self._started = anyio.current_time()
        self._bytes_read = 0

    def tap(self, direction: Literal["received", "sent"], line: bytes) -> None:
        if direction == "received":
            self._bytes_read += len(line) + RECORD_OVERHEAD_BYTES
        if line.strip() and not self.is_full:
            sender: Literal["agent", "client"] = "agent" if direction == "received" else "client"
            self.frames.append((anyio.current_time() - self._started, sender, line))

    @property
    def is_full(self) -> bool:
        return self._bytes_read > MOST_RECORDED_BYTES

    def mark(self) -> Mark:
        return Mark(len(self.frames), anyio.current_time(), self._bytes_read)
