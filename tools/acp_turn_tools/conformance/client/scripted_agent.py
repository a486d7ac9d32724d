"""The agent that the client under test talks to. It shakes hands, and then does as it is told."""

import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import anyio
from anyio.abc import SocketListener, UNIXSocketStream

from acp_turn.decoding import PROTOCOL_VERSION, object_at, string_at
from acp_turn.errors import CapExceeded
from acp_turn.framing import METHOD_NOT_FOUND, Json, LineSplitter, encode, parse
from acp_turn.pipes import PipeReceiver, PipeSender
from acp_turn.tasks import open_background
from acp_turn_model.timed import frames
from acp_turn_tools.conformance.results import Frame

HANDSHAKE: dict[str, Json] = {
    "initialize": {"protocolVersion": PROTOCOL_VERSION, "agentCapabilities": {}, "authMethods": []},
    "session/new": {"sessionId": frames.SESSION},
}
TURN_METHODS = ("session/prompt", "session/cancel")
MOST_FRAMES = 1000  # A case has about ten, so a client that writes more has long since failed.


class Heard(NamedTuple):
    time: float
    line: int  # in the trace
    frame: Json | str  # with a prompt's id as the vectors have it; a string if it is no frame


class ScriptedAgent:
    def __init__(self, socket: Path, on_change: Callable[[], None]) -> None:
        stand_in = Path(__file__).with_name("stand_in.py")
        self.command = [sys.executable, "-I", "-S", str(stand_in), str(socket)]
        self.traffic: list[Frame] = []  # with the event loop's times
        self.heard: list[Heard] = []  # what the client wrote that bears on a turn
        self.has_session = False
        self._on_change = on_change
        self._prompt_ids: dict[str, object] = {}
        self._reading = anyio.CancelScope()
        self._hanging_up = anyio.CancelScope()

    async def write(self, *lines: Json | str) -> None:
        """Write these frames in one piece."""
        data = [self._encode(line) for line in lines]
        self.traffic += [(anyio.current_time(), "agent", each) for each in data]
        with suppress(OSError, anyio.ClosedResourceError):  # The client need not be listening.
            await self._stdout.send(b"".join(data))

    def close_output(self) -> None:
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
        async with await listener.accept() as stand_in:
            assert isinstance(stand_in, UNIXSocketStream)
            with self._hanging_up, suppress(anyio.EndOfStream, anyio.BrokenResourceError):
                _, (stdin, stdout) = await stand_in.receive_fds(1, 2)
                self._stdin, self._stdout = PipeReceiver(stdin), PipeSender(stdout)
                async with self._stdin, self._stdout, open_background() as background:
                    background.start(self._read)
                    await stand_in.receive()  # It says no more, so this ends if it is killed.

    async def _read(self) -> None:
        splitter = LineSplitter()
        with self._reading:
            with suppress(CapExceeded, OSError, anyio.ClosedResourceError):
                async for chunk in self._stdin:
                    for line in splitter.feed(chunk):
                        if line.strip() and len(self.traffic) < MOST_FRAMES:
                            await self._hear(line)
                    self._on_change()
            if not self._reading.cancel_called:
                self._hanging_up.cancel()

    async def _hear(self, line: bytes) -> None:
        self.traffic.append((anyio.current_time(), "client", line))
        frame = parse(line)
        if frame is None or "method" not in frame or frame["method"] in TURN_METHODS:
            heard = self._with_vector_id(frame) if frame else line.decode(errors="replace")
            self.heard.append(Heard(anyio.current_time(), len(self.traffic), heard))
        elif "id" in frame and frame["method"] in HANDSHAKE:
            self.has_session |= frame["method"] == "session/new"
            await self.write(frames.result(frame["id"], **HANDSHAKE[frame["method"]]))
        elif "id" in frame:
            await self.write(frames.error(frame["id"], code=METHOD_NOT_FOUND, message="Not found"))

    def _with_vector_id(self, frame: Json) -> Json:
        match object_at(frame, "params").get("prompt"):
            case [block, *_] if "id" in frame and (text := string_at(block, "text")):
                name = text.replace("turn ", "$prompt-")
                self._prompt_ids[name] = frame["id"]
                return frame | {"id": name}
        return frame

    def _encode(self, line: Json | str) -> bytes:
        if isinstance(line, str):
            return f"{line}\n".encode()
        if line.get("id") in self._prompt_ids:
            return encode(line | {"id": self._prompt_ids[line["id"]]})
        return encode(line)


@asynccontextmanager
async def open_agent(on_change: Callable[[], None]) -> AsyncIterator[ScriptedAgent]:
    """On leaving, the process that the client started from `command` exits."""
    with TemporaryDirectory(prefix="acp-turn-") as private:
        socket = Path(private, "agent")
        agent = ScriptedAgent(socket, on_change)
        async with await anyio.create_unix_listener(socket) as listener, open_background() as tasks:
            tasks.start(lambda: agent.serve(listener))
            yield agent
