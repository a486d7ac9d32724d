"""The byte streams between a script and the reference."""

from collections import deque
from collections.abc import Callable

import anyio
from anyio.abc import ByteReceiveStream, ByteSendStream
from anyio.lowlevel import checkpoint

from acp_turn.rpc.tasks import Bell

# Bytes in a real pipe take a few rounds of the event loop to reach the task that waits for them.
DELIVERY_ROUNDS = 2


class OneUser:
    """Fails as soon as a second task uses a stream, even if the first has finished with it."""

    def __init__(self, clause: str) -> None:
        self._clause = clause
        self._task: int | None = None

    def check(self) -> None:
        self._task = self._task or anyio.get_current_task().id
        if self._task != anyio.get_current_task().id:
            raise AssertionError(f"{self._clause}: a second task used the stream")


class ScriptedInput(ByteReceiveStream):
    """What the peer writes. An empty chunk is the end of its output."""

    def __init__(self) -> None:
        self._chunks: deque[bytes] = deque()
        self._news = Bell()
        self._reader = OneUser("P-one-reader")

    def put(self, chunk: bytes) -> None:
        self._chunks.append(chunk)
        self._news.ring()

    async def receive(self, max_bytes: int = 65536) -> bytes:
        self._reader.check()
        while not self._chunks:
            await self._news.wait()
        for _ in range(DELIVERY_ROUNDS):
            await checkpoint()
        if not self._chunks[0]:
            raise anyio.EndOfStream
        return self._chunks.popleft()

    async def aclose(self) -> None:
        pass


class ScriptedOutput(ByteSendStream):
    """What the reference writes. `begin` gets the bytes, and returns what to call on success."""

    def __init__(self, begin: Callable[[bytes], Callable[[], None]]) -> None:
        self._begin = begin
        self._mode = "flow"
        self._this_write: str | None = None
        self._news = Bell()
        self._writer = OneUser("P-one-writer")

    def set_mode(self, mode: str) -> None:
        if mode in ("finish_one", "fail_one"):
            self._this_write = mode
        else:
            self._mode = mode
        self._news.ring()

    async def send(self, item: bytes) -> None:
        self._writer.check()
        succeed, self._this_write = self._begin(item), None
        await checkpoint()
        while (mode := self._this_write or self._mode) == "stall":
            await self._news.wait()
        if mode in ("fail", "fail_one"):
            raise anyio.BrokenResourceError
        succeed()

    async def aclose(self) -> None:
        pass
