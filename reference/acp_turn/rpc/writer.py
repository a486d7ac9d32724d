"""The one ordered writer (P-one-writer). Queueing never waits, so the reader may queue too."""

from collections import deque
from collections.abc import Callable
from typing import Literal

import anyio
from anyio.abc import AnyByteSendStream

from acp_turn.rpc.tasks import Bell

MAX_QUEUED_BYTES = 64 * 2**20
FRAME_OVERHEAD_BYTES = 256  # what a queued frame costs beyond its text

STREAM_ERRORS = (anyio.BrokenResourceError, anyio.ClosedResourceError, OSError)


class Outgoing:
    """A frame on its way out: `queued`, then `withdrawn`, or `writing` and how that ended."""

    __slots__ = (
        "_on_change",
        "_passed",
        "data",
        "failure",
        "request_id",
        "state",
        "wants_response",
    )

    def __init__(self, data: bytes, on_change: "Watcher | None", request_id: int | None) -> None:
        self.data = data
        self.request_id = request_id  # None for a notification or a response
        self.wants_response = request_id is not None
        self.state: Literal["queued", "withdrawn", "writing", "written", "failed"] = "queued"
        self.failure = ""
        self._on_change = on_change
        self._passed: Bell | None = Bell()

    async def wait(self) -> None:
        """Wait until the writer is past this frame, and so past every frame queued before it."""
        while self._passed is not None:
            await self._passed.wait()

    def _move_to(self, state: Literal["writing", "written", "failed"]) -> None:
        self.state = state
        if self._on_change:
            self._on_change(self)

    def _pass(self) -> None:
        if self._passed is not None:
            self._passed.ring()
        self.data, self._on_change, self._passed = b"", None, None


# Called by the writer as a frame's write starts, and again as it ends. It must not raise.
Watcher = Callable[[Outgoing], None]


class Writer:
    def __init__(self, stream: AnyByteSendStream, on_write: Callable[[bytes], None] | None) -> None:
        self._stream = stream
        self._on_write = on_write
        self._queue: deque[Outgoing] = deque()
        self._queued = Bell()
        self._last: Outgoing | None = None
        self.queued_bytes = 0
        self._request_bytes = 0

    @property
    def capped_bytes(self) -> int:
        """What counts towards the cap (P-caps).

        The text of our own requests does not. A peer cannot make us send one, so however large
        they are, they wait here until the peer has room for them.
        """
        return self.queued_bytes - self._request_bytes

    def queue(
        self, data: bytes, on_change: Watcher | None = None, request_id: int | None = None
    ) -> Outgoing:
        self._last = frame = Outgoing(data, on_change, request_id)
        self._queue.append(frame)
        self._count(frame, len(data), FRAME_OVERHEAD_BYTES)
        self._queued.ring()
        return frame

    def withdraw(self, frame: Outgoing) -> None:
        """Take a frame back, unless its write has begun."""
        if frame.state == "queued":
            self._count(frame, -len(frame.data), 0)
            frame.state, frame.data = "withdrawn", b""

    async def flush(self) -> None:
        """Wait until the write of everything queued so far has ended, well or badly."""
        if self._last:
            await self._last.wait()

    async def run(self) -> None:
        while True:
            while not self._queue:
                await self._queued.wait()
            frame = self._queue.popleft()
            self._count(frame, -len(frame.data), -FRAME_OVERHEAD_BYTES)
            if frame.state == "queued":
                await self._write(frame)
            frame._pass()

    def _count(self, frame: Outgoing, text: int, overhead: int) -> None:
        self.queued_bytes += text + overhead
        if frame.request_id is not None:
            self._request_bytes += text

    async def _write(self, frame: Outgoing) -> None:
        frame._move_to("writing")
        if self._on_write:
            self._on_write(frame.data[:-1])
        try:
            await self._stream.send(frame.data)
        except STREAM_ERRORS as error:  # The peer may still be writing, so the connection stays up.
            frame.failure = str(error) or "the stream is closed"
            frame._move_to("failed")
        else:
            frame._move_to("written")
