"""JSON-RPC over two byte streams, for either side: one reader, one ordered writer.

Every callback here is a plain function that the reader or the writer calls. It cannot wait, so the
reader never does (P-one-reader), and it has finished before the next frame is looked at.
"""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from itertools import count
from typing import Any, Literal

import anyio
from anyio.abc import AnyByteReceiveStream, AnyByteSendStream
from anyio.lowlevel import checkpoint

from acp_turn.errors import CapExceeded, ConnectionLost, RpcError
from acp_turn.rpc.framing import INVALID_REQUEST, Json, LineSplitter, encode, is_batch, parse
from acp_turn.rpc.tasks import Background, Bell, open_background
from acp_turn.rpc.writer import MAX_QUEUED_BYTES, STREAM_ERRORS, Outgoing, Watcher, Writer
from acp_turn.wire.common import decode_error

# Sees every line, without its line feed: as it is read, JSON-RPC or not, or as its write starts.
Tap = Callable[[Literal["received", "sent"], bytes], None]

# Takes a message that was read, and the size of its frame in bytes.
Handler = Callable[[Json, int], None]

CLOSING_FLUSH_S = 0.25

# `catch_up` ends once the reader has found nothing for a few rounds of the event loop. Against a
# flood, it ends once the reader has taken more than a pipe or a socket could have held.
QUIET_ROUNDS = 6
CATCH_UP_BYTES = 256 * 2**10
CHUNK_OVERHEAD_BYTES = 2**10
NOISE_OVERHEAD_BYTES = 64  # A line that is no message can be one byte long, and still takes time.

# One read can hold tens of thousands of short lines. Timers and signals get a turn after this many.
LINES_AT_ONCE = 500


class Connection:
    """Use as `async with connection.open(on_call, on_end):`. It then owns both streams."""

    background: Background  # for tasks that must be able to outlive the call that started them

    def __init__(
        self,
        receive: AnyByteReceiveStream,
        send: AnyByteSendStream,
        *,
        peer: Literal["agent", "client"],
        tap: Tap | None = None,
    ) -> None:
        self.writer = Writer(send, partial(tap, "sent") if tap else None)
        self.lost: str | None = None  # why the connection has ended, or is closing
        self.skipped_lines = 0
        self.refuses_batches = False  # If set, an array is answered with an error, as v2 asks.
        # Is offered each line before it is parsed, and returns True if it has dealt with it.
        self.shortcut: Callable[[bytes], bool] | None = None
        self.read_at = 0.0  # when the frame being handled was read
        self._receive, self._send, self._peer, self._tap = receive, send, peer, tap
        self._ids = count()
        self._awaited: dict[int | str | None, Handler] = {}
        self._callers: set[Bell] = set()
        self._stopped_by = "the reader was stopped"
        self._intake = 0
        self._catch_up: anyio.Event | None = None

    @asynccontextmanager
    async def open(self, on_call: Handler, on_end: Callable[[str], None]) -> AsyncIterator[None]:
        """Run the reader and the writer for the length of the block.

        `on_call` gets each request and notification. `on_end` is called once, with the reason, when
        the peer's output ends, a cap is passed or the block is left. The writer outlives it.
        So does the reader, until the close is done: it hands on responses and notifications, since
        an answer to a last cancel carries the usage, and drops requests.
        """
        self._on_call, self._on_end = on_call, on_end
        async with open_background() as self.background:
            self._reading = self.background.start(self._read)
            writing = self.background.start(self.writer.run)
            try:
                yield
            finally:
                await self._close(writing)

    async def _close(self, writing: anyio.CancelScope) -> None:  # P-close
        try:
            self._end("the connection was closed")
            with anyio.move_on_after(CLOSING_FLUSH_S, shield=True):
                await self.writer.flush()
                await self._read_what_waits()  # One stream may serve both ways, and close next.
        finally:  # No shield holds against asyncio's own `Task.cancel`.
            writing.cancel()
            try:
                await anyio.aclose_forcefully(self._send)  # A process ends here.
                with anyio.CancelScope(shield=True):
                    await self._read_what_waits()
            finally:
                self._reading.cancel()
                await anyio.aclose_forcefully(self._receive)

    # Writing

    def request(
        self, method: str, params: Json, on_response: Handler, on_change: Watcher | None = None
    ) -> Outgoing:
        """Queue a request. `on_response` gets its first response, if one comes."""
        request_id = next(self._ids)

        def watch(frame: Outgoing) -> None:
            if frame.state == "writing" and frame.wants_response:
                self._awaited[request_id] = on_response
            if on_change:
                on_change(frame)

        message = {"id": request_id, "method": method, "params": params}
        return self._queue(message, watch, request_id)

    def forget(self, frame: Outgoing) -> None:
        """Ignore any response to this request, which is still written."""
        frame.wants_response = False
        self._awaited.pop(frame.request_id, None)

    async def call(
        self, method: str, params: Json, on_result: Callable[[Any], object] | None = None
    ) -> Any:
        """Send a request and return its result. A cancelled call withdraws an unsent request."""
        if self.lost:
            raise ConnectionLost(f"{method} was not sent: {self.lost}")
        frame, result = self.start_call(method, params, on_result)
        try:
            return await result()
        finally:
            self.writer.withdraw(frame)

    def start_call(
        self,
        method: str,
        params: Json,
        on_result: Callable[[Any], object] | None = None,
        on_error: Callable[[], object] | None = None,
    ) -> tuple[Outgoing, Callable[[], Awaitable[Any]]]:
        """Queue a request. Gives its frame, and a wait that raises `RpcError` or `ConnectionLost`.

        `on_result` and `on_error` are told sooner: before the frames behind it are handled.
        """
        response: Json = {}
        news = Bell()

        def on_response(message: Json, size: int) -> None:
            response.update(message)
            if decode_error(message):
                if on_error:
                    on_error()
            elif on_result:
                on_result(message.get("result"))
            news.ring()

        async def result() -> Any:
            self._callers.add(news)
            try:
                while not (response or self.lost or frame.failure):
                    await news.wait()
            finally:
                self._callers.discard(news)
            if not response:
                await checkpoint()  # so that a caller who retries can still be cancelled
                raise ConnectionLost(f"{method} got no response: {self.lost or frame.failure}")
            if error := decode_error(response):
                raise RpcError(*error)
            return response.get("result")

        frame = self.request(method, params, on_response, lambda _: news.ring())
        return frame, result

    def notify(self, method: str, params: Json, on_change: Watcher | None = None) -> Outgoing:
        return self._queue({"method": method, "params": params}, on_change)

    def respond(self, request_id: int | str | None, result: Json) -> Outgoing:
        return self._queue({"id": request_id, "result": result})

    def respond_error(
        self, request_id: int | str | None, code: int, message: str, data: Any = None
    ) -> Outgoing:
        error = {"code": code, "message": message} | ({} if data is None else {"data": data})
        return self._queue({"id": request_id, "error": error})

    def _queue(
        self, message: Json, on_change: Watcher | None = None, request_id: int | None = None
    ) -> Outgoing:
        if self.writer.capped_bytes > MAX_QUEUED_BYTES:  # P-caps
            self._reading.cancel()  # The reader reports it, so `on_end` never interrupts a caller.
            self._stopped_by = (
                f"the {self._peer} is not reading, and the writer's queue is past its cap of "
                f"{MAX_QUEUED_BYTES >> 20} MiB"
            )
        return self.writer.queue(encode(message), on_change, request_id)

    # Reading

    async def _read(self) -> None:
        splitter = LineSplitter()
        try:
            while True:
                chunk = await self._receive.receive()
                self._intake += len(chunk) + CHUNK_OVERHEAD_BYTES
                lines = splitter.feed(chunk)
                for start in range(0, len(lines), LINES_AT_ONCE):
                    if start:
                        await checkpoint()
                    self._dispatch(lines[start : start + LINES_AT_ONCE])
        except (anyio.EndOfStream, CapExceeded, *STREAM_ERRORS) as error:
            self._stopped_by = str(error) or f"the {self._peer}'s output ended"
            if last_line := splitter.unfinished:
                self._dispatch([last_line])
        finally:
            self._end(self._stopped_by)

    def _dispatch(self, lines: list[bytes]) -> None:
        self.read_at = anyio.current_time()
        self._intake += len(lines)  # so that `catch_up` sees the reader at work between reads
        for line in lines:
            if self._tap:
                self._tap("received", line)
            if self.shortcut and self.shortcut(line):
                continue
            message = parse(line)
            if message is None:
                self._intake += NOISE_OVERHEAD_BYTES
                self.skipped_lines += bool(line.strip())
                if self.refuses_batches and not self.lost and is_batch(line):
                    self.respond_error(None, INVALID_REQUEST, "Batches are not allowed")
            elif "method" in message:
                if not (self.lost and "id" in message):
                    self._on_call(message, len(line))
            elif on_response := self._awaited.pop(message["id"], None):  # P-second-answer
                on_response(message, len(line))

    def _end(self, reason: str) -> None:
        if not self.lost:
            self.lost = reason
            for caller in self._callers:
                caller.ring()
            self._on_end(reason)

    async def catch_up(self) -> None:
        """Let the reader handle what is already waiting for it. This needs no time on the clock."""
        if self.lost:
            return
        if self._catch_up is None:  # Timers that fire together share one wait.
            self._catch_up = anyio.Event()
            self.background.start(partial(self._watch_reader, self._catch_up))
        await self._catch_up.wait()

    async def _watch_reader(self, caught_up: anyio.Event) -> None:
        self._catch_up = None
        try:
            await self._read_what_waits()
        finally:
            caught_up.set()

    async def _read_what_waits(self) -> None:
        await until_quiet(lambda: self._intake)


async def until_quiet(intake: Callable[[], int]) -> None:
    """Let a reader take what is waiting for it. `intake` gives the bytes that it has taken."""
    enough = intake() + CATCH_UP_BYTES
    quiet = 0
    while quiet < QUIET_ROUNDS and intake() < enough:
        before = intake()
        await checkpoint()
        quiet = quiet + 1 if intake() == before else 0
