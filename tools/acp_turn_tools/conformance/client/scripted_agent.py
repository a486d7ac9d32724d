"""The agent that the client under test talks to. It shakes hands, and then does as it is told."""

import json
import os
import sys
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import anyio
from anyio.abc import SocketListener, UNIXSocketStream

from acp_turn.errors import CapExceeded
from acp_turn.rpc.framing import METHOD_NOT_FOUND, Json, LineSplitter, parse
from acp_turn.rpc.pipes import PipeReceiver, PipeSender
from acp_turn.rpc.tasks import open_background
from acp_turn.wire.v1 import PROTOCOL_VERSION, object_at, string_at
from acp_turn_model.timed import frames
from acp_turn_tools.conformance.client.cases import Quirk
from acp_turn_tools.conformance.results import Frame

HANDSHAKE: dict[str, Json] = {
    "initialize": {"protocolVersion": PROTOCOL_VERSION, "agentCapabilities": {}, "authMethods": []},
    "session/new": {"sessionId": frames.SESSION},
}
TURN_METHODS = ("session/prompt", "session/cancel")
LOG_FLOOD = b"The agent is logging.\n" * 400_000  # more than a stream buffers unread
MOST_FRAMES = 1000  # A case has about ten, so a client that writes more has long since failed.


class Heard(NamedTuple):
    time: float
    line: int  # in the trace
    frame: Json | str  # with a prompt's id as the vectors have it; a string if it is no frame


class ScriptedAgent:
    def __init__(self, socket: Path, quirk: Quirk, on_change: Callable[[], None]) -> None:
        stand_in = Path(__file__).with_name("stand_in.py")
        self.command = [sys.executable, "-I", "-S", str(stand_in), str(socket), quirk]
        self.traffic: list[Frame] = []  # with the event loop's times
        self.heard: list[Heard] = []  # what the client wrote that bears on a turn
        self.has_session = False
        self.is_gone = False  # every process of it
        self.quirk, self._on_change = quirk, on_change
        self._prompt_ids: dict[str, object] = {}
        self._reading = anyio.CancelScope()
        self._hanging_up = anyio.CancelScope()

    async def write(self, lines: Sequence[Json | str], patience: float) -> None:
        """Write these frames of the script in one piece, unless the client blocks the agent."""
        with anyio.move_on_after(patience):
            if self.quirk == "loud_stderr":
                await _send_if_open(self._stderr, LOG_FLOOD)
            await self._send(*lines, are_rough=self.quirk == "rough_lines")

    async def end_output(self) -> None:
        if self.quirk == "held_pipe":
            with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                await self._stand_in.send(b"\0")
        else:
            self._stdout.close()

    def stop_reading(self) -> None:
        self._reading.cancel()

    def close_input(self) -> None:
        self.stop_reading()
        self._stdin.close()

    def exit_if_not_reading(self) -> None:
        """One that reads exits at the end of its input, as any agent does."""
        if self._reading.cancel_called:
            self._hanging_up.cancel()

    async def serve(self, listener: SocketListener) -> None:
        async with await listener.accept() as stand_in, AsyncExitStack() as pipes:
            assert isinstance(stand_in, UNIXSocketStream)
            self._stand_in = stand_in
            with self._hanging_up, suppress(anyio.EndOfStream, anyio.BrokenResourceError):
                _, (stdin, stdout, stderr) = await stand_in.receive_fds(1, 3)
                self._stdin = await pipes.enter_async_context(PipeReceiver(stdin))
                self._stdout = await pipes.enter_async_context(PipeSender(stdout))
                if self.quirk == "loud_stderr":
                    self._stderr = await pipes.enter_async_context(PipeSender(stderr))
                else:  # It may be the adapter's own, which must not be made non-blocking.
                    os.close(stderr)
                async with open_background() as background:
                    background.start(self._read)
                    await anext(stand_in, None)  # It says no more, so this waits for its death.
                    if self.quirk == "held_pipe":
                        await anyio.sleep_forever()
        self.is_gone = True
        self._on_change()

    async def _send(self, *lines: Json | str, are_rough: bool = False) -> None:
        data = [self._encode(line) for line in lines]
        self.traffic += [(anyio.current_time(), "agent", each) for each in data]
        joined = b"\r\n".join(data) if are_rough else b"\n".join([*data, b""])
        await _send_if_open(self._stdout, joined)

    async def _read(self) -> None:
        splitter = LineSplitter()
        with self._reading:
            with suppress(CapExceeded, OSError, anyio.ClosedResourceError):
                async for chunk in self._stdin:
                    for line in splitter.feed(chunk):
                        if line.strip() and len(self.traffic) < MOST_FRAMES:
                            await self._hear(line)
                    self._on_change()
            if not self._reading.cancel_called and self.quirk != "stubborn":
                self._hanging_up.cancel()

    async def _hear(self, line: bytes) -> None:
        self.traffic.append((anyio.current_time(), "client", line))
        frame = parse(line)
        if frame is None or "method" not in frame or frame["method"] in TURN_METHODS:
            heard = self._with_vector_id(frame) if frame else line.decode(errors="replace")
            self.heard.append(Heard(anyio.current_time(), len(self.traffic), heard))
        elif "id" in frame and frame["method"] in HANDSHAKE:
            self.has_session |= frame["method"] == "session/new"
            await self._send(frames.result(frame["id"], **HANDSHAKE[frame["method"]]))
        elif "id" in frame:
            await self._send(frames.error(frame["id"], code=METHOD_NOT_FOUND, message="Not found"))

    def _with_vector_id(self, frame: Json) -> Json:
        match object_at(frame, "params").get("prompt"):
            case [block, *_] if "id" in frame and (text := string_at(block, "text")):
                name = text.replace("turn ", "$prompt-")
                self._prompt_ids[name] = frame["id"]
                return frame | {"id": name}
        return frame

    def _encode(self, line: Json | str) -> bytes:
        if isinstance(line, dict):
            ids = {"id": self._prompt_ids.get(line["id"], line["id"])} if "id" in line else {}
            line = json.dumps(line | ids, ensure_ascii=False)  # Real agents write raw UTF-8.
        return line.encode(errors="backslashreplace")


async def _send_if_open(pipe: PipeSender, data: bytes) -> None:
    with suppress(OSError, anyio.ClosedResourceError):  # The client need not be listening.
        await pipe.send(data)


@asynccontextmanager
async def open_agent(quirk: Quirk, on_change: Callable[[], None]) -> AsyncIterator[ScriptedAgent]:
    """On leaving, the process that the client started from `command` exits."""
    with TemporaryDirectory(prefix="acp-turn-") as private:
        socket = Path(private, "agent")
        agent = ScriptedAgent(socket, quirk, on_change)
        async with await anyio.create_unix_listener(socket) as listener, open_background() as tasks:
            tasks.start(lambda: agent.serve(listener))
            yield agent
