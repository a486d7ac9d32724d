"""The agent that the client under test talks to. It shakes hands, and then does as it is told."""

import json
import os
import re
import sys
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import anyio
from anyio.abc import SocketListener, UNIXSocketStream

from acp_turn.errors import CapExceeded
from acp_turn.rpc.framing import MAX_FRAME_BYTES, METHOD_NOT_FOUND, Json, LineSplitter, parse
from acp_turn.rpc.pipes import PipeReceiver, PipeSender
from acp_turn.rpc.tasks import open_background
from acp_turn.wire.common import object_at, string_at
from acp_turn_model.timed import frames, script
from acp_turn_tools.conformance.client.case import HELLO, HELLO_V2, Quirk, Response
from acp_turn_tools.conformance.results import Frame

HANDSHAKE: dict[str, Response] = {
    "initialize": {"result": HELLO},
    "session/new": {"result": {"sessionId": frames.SESSION}},
}
PLACEHOLDER = re.compile(r'"(\$prompt-\d+|\$load)(-retyped)?"')
PADDING = " " * 2**20  # more than a pipe, a socket pair or a stream's buffer takes unread
TURN_METHODS = ("session/prompt", "session/cancel")
LOAD_METHOD = {1: "session/load", 2: "session/resume"}
LOAD_ID = "$load"  # stands for the id of the client's request with that method
LOG_FLOOD = b"The agent is logging.\n" * 400_000  # more than a stream buffers unread
MOST_FRAMES = 5000  # A case has some hundreds at most, so more come only from a client gone wrong.


class Heard(NamedTuple):
    time: float
    line: int  # in the trace
    frame: Json | str  # with a prompt's id as the vectors have it; a string if it is no frame


class ScriptedAgent:
    def __init__(
        self, socket: Path, quirk: Quirk, protocol: int, on_change: Callable[[], None]
    ) -> None:
        stand_in = Path(__file__).with_name("stand_in.py")
        self.command = [sys.executable, "-I", "-S", str(stand_in), str(socket), quirk]
        if quirk == "missing":
            self.command = [str(socket.with_name("no-such-agent"))]
        self.client_pid = 0
        self.traffic: list[Frame] = []  # with the event loop's times
        self.heard: list[Heard] = []  # what the client wrote that bears on a turn
        self.responses: Mapping[str, Response] = HANDSHAKE
        # How it takes an offer of v2, if not as it takes any other.
        self.response_to_v2: Response | None = {"result": HELLO_V2} if protocol == 2 else None
        self.early_frames: tuple[Json | str, ...] = ()  # ahead of the result of `session/new`
        self.offers: list[Json] = []  # the params of each `initialize`
        self.handshake: dict[str, Json] = {}  # the client's params, by method
        self.farewells: dict[str, float] = {}  # when each step of the close reached it, in order
        self.is_gone, self.gone_at = False, 0.0  # every process of it
        self.quirk, self.protocol, self._on_change = quirk, protocol, on_change
        self._prompt_ids: dict[str, object] = {}
        self._borrowed_ids: dict[object, str] = {}  # prompts' ids that its own requests have used
        self._last_id: object = None  # of the handshake's requests
        self._held = b""  # the end of the last line, while it is on the way
        self._splitter = LineSplitter()
        self._reading = anyio.CancelScope()
        self._hanging_up = anyio.CancelScope()

    @property
    def agreed(self) -> int:
        """It is 1 for an agent that declines v2."""
        return self.protocol if self.response_to_v2 in (None, {"result": HELLO_V2}) else 1

    async def write(self, step: script.Receive, patience: float) -> bool:
        """Write these frames of the script in one piece. False if the client blocks the agent."""
        if self.quirk == "flood":
            self._background.start(lambda: self._flood(step))
            return True
        with anyio.move_on_after(patience) as writing:
            if self.quirk == "loud_stderr":
                await _send_if_open(self._stderr, LOG_FLOOD)
            await self._send(step)
        return not writing.cancelled_caught

    async def _flood(self, step: script.Receive) -> None:
        """It ends at the client's next frame."""
        heard, block = (
            len(self.heard),
            b"".join(self._encode(f, "utf-8") + b"\n" for f in step.frames),
        )
        with suppress(OSError, anyio.ClosedResourceError):
            while len(self.heard) == heard:
                await self._stdout.send(block)

    async def end_output(self, patience: float) -> None:
        if self.quirk == "held_pipe":
            await self._exit()
        elif self.quirk == "endless_line":
            with anyio.move_on_after(patience):
                await _send_if_open(self._stdout, b"x" * (MAX_FRAME_BYTES + 1))
        else:
            self._stdout.close()

    async def _exit(self) -> None:
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
            await self._stand_in.send(b"\0")

    def resume_reading(self) -> None:
        self._reading = anyio.CancelScope()
        with suppress(RuntimeError):  # The client has ended the agent already.
            self._background.start(self._read)

    def stop_reading(self) -> None:
        self._reading.cancel()

    def close_input(self) -> None:
        self.stop_reading()
        self._stdin.close()

    def exit_if_not_reading(self) -> None:
        """One that reads exits at the end of its input, as any agent does."""
        if self._reading.cancel_called or self.quirk == "last_words":
            self._hanging_up.cancel()

    async def serve(self, listener: SocketListener) -> None:
        async with await listener.accept() as stand_in, AsyncExitStack() as pipes:
            assert isinstance(stand_in, UNIXSocketStream)
            self._stand_in = stand_in
            with self._hanging_up, suppress(anyio.EndOfStream, anyio.BrokenResourceError):
                pid, (stdin, stdout, stderr) = await stand_in.receive_fds(10, 3)
                self.client_pid = int(pid)
                self._stdin = await pipes.enter_async_context(PipeReceiver(stdin))
                self._stdout = await pipes.enter_async_context(PipeSender(stdout))
                if self.quirk == "loud_stderr":
                    self._stderr = await pipes.enter_async_context(PipeSender(stderr))
                elif self.quirk == "held_pipe":
                    pipes.callback(os.close, stderr)
                else:  # It may be the adapter's own, which must not be made non-blocking.
                    os.close(stderr)
                async with open_background() as self._background:
                    self._background.start(self._read)
                    async for _ in stand_in:  # This ends when its last process dies.
                        self._note_farewell("SIGTERM")
                    if self.quirk == "held_pipe":
                        await anyio.sleep_forever()
        self.is_gone, self.gone_at = True, anyio.current_time()
        self._on_change()

    def _note_farewell(self, step: str) -> None:
        if step not in self.farewells:
            self.farewells[step] = anyio.current_time()
            self._on_change()

    async def _send(self, step: script.Receive) -> None:
        lines = [self._encode(line, step.encoding) for line in step.frames]
        self.traffic += [(anyio.current_time(), "agent", each) for each in lines]
        is_rough = self.quirk == "rough_lines" and bool(self._prompt_ids)
        data = self._held + (b"\r\n".join(lines) if is_rough else b"\n".join([*lines, b""]))
        cut = max(0, len(data) - step.held)
        self._held = data[cut:]
        await _send_if_open(self._stdout, data[:cut])

    async def _read(self) -> None:
        with self._reading as reading:
            with suppress(CapExceeded, OSError, anyio.ClosedResourceError):
                async for chunk in self._stdin:
                    for line in self._splitter.feed(chunk):
                        if line.strip() and len(self.traffic) < MOST_FRAMES:
                            await self._hear(line.replace(PADDING.encode(), b""))
                    self._on_change()
            if not reading.cancel_called:
                self._note_farewell("the end of stdin")
                if self.quirk == "orphan":
                    await self._exit()
                # Node ends a child's input when it exits, and a held pipe must outlast that.
                elif self.quirk not in ("stubborn", "lingers", "last_words", "held_pipe"):
                    self._hanging_up.cancel()

    async def _hear(self, line: bytes) -> None:
        self.traffic.append((anyio.current_time(), "client", line))
        frame = parse(line)
        of_a_turn = (*TURN_METHODS, LOAD_METHOD[self.protocol])
        if frame is None or "method" not in frame or frame["method"] in of_a_turn:
            heard = self._with_vector_id(frame) if frame else line.decode(errors="replace")
            self.heard.append(Heard(anyio.current_time(), len(self.traffic), heard))
        elif "id" in frame:
            await self._shake_hands(frame["id"], frame["method"], object_at(frame, "params"))

    async def _shake_hands(self, id: object, method: str, params: Json) -> None:
        self.handshake[method], self._last_id = params, id
        unknown = {"error": {"code": METHOD_NOT_FOUND, "message": "Not found"}}
        body = self.responses.get(method, unknown)
        if method == "initialize":
            self.offers.append(params)
            if params.get("protocolVersion") == 2:
                body = self.response_to_v2 or body
        if isinstance(body, dict):
            early = self.early_frames if method == "session/new" else ()
            await self._send(script.Receive(0, (*early, {"jsonrpc": "2.0", "id": id, **body})))
        elif body == "exit":
            self._hanging_up.cancel()

    def _with_vector_id(self, frame: Json) -> Json:
        if "method" not in frame:
            return frame | {"id": self._borrowed_ids.pop(frame["id"], frame["id"])}
        if frame["method"] == LOAD_METHOD[self.protocol] and "id" in frame:
            self._prompt_ids[LOAD_ID] = frame["id"]
            return frame | {"id": LOAD_ID}
        match object_at(frame, "params").get("prompt"):
            case [block, *_] if "id" in frame and (text := string_at(block, "text")):
                name = text.replace("turn ", "$prompt-")
                self._prompt_ids[name] = frame["id"]
                return frame | {"id": name}
        return frame

    def _encode(self, line: Json | str, encoding: str) -> bytes:
        if isinstance(line, dict):
            if line.get("id") == frames.NEXT_ID and isinstance(self._last_id, int):
                line = line | {"id": self._last_id + 1}
            if "method" in line and line.get("id") in self._prompt_ids:
                self._borrowed_ids[self._prompt_ids[line["id"]]] = line["id"]
            # Real agents write raw UTF-8.
            line = json.dumps(line, ensure_ascii=encoding != "utf-8")
        return PLACEHOLDER.sub(self._real_id, line).encode(encoding)

    def _real_id(self, placeholder: re.Match[str]) -> str:
        id = self._prompt_ids.get(placeholder[1])
        if id is None:
            return placeholder[0]
        if not placeholder[2]:
            return f"{id}.0" if self.quirk == "float_ids" and type(id) is int else json.dumps(id)
        if isinstance(id, str):  # One that is no number has no twin of the other type.
            return str(int(id)) if id.isdecimal() else placeholder[0]
        return json.dumps(str(id))


async def _send_if_open(pipe: PipeSender, data: bytes) -> None:
    with suppress(OSError, anyio.ClosedResourceError):  # The client need not be listening.
        await pipe.send(data)


@asynccontextmanager
async def open_agent(
    quirk: Quirk, protocol: int, on_change: Callable[[], None]
) -> AsyncIterator[ScriptedAgent]:
    """On leaving, the process that the client started from `command` exits."""
    with TemporaryDirectory(prefix="acp-turn-") as private:
        socket = Path(private, "agent")
        agent = ScriptedAgent(socket, quirk, protocol, on_change)
        async with await anyio.create_unix_listener(socket) as listener, open_background() as tasks:
            tasks.start(lambda: agent.serve(listener))
            yield agent
