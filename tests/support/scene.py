"""The reference client on memory streams and a virtual clock, with the test playing the agent."""

import asyncio
import json
import math
import selectors
from contextlib import asynccontextmanager

import anyio
import pytest
import trio
from anyio.lowlevel import checkpoint
from trio.testing import MockClock

import acp_turn

USAGE = {"totalTokens": 30, "inputTokens": 20, "outputTokens": 10}
KEPT_USAGE = acp_turn.Usage(total_tokens=30, input_tokens=20, output_tokens=10)
OPTIONS = [
    {"optionId": "yes", "name": "Allow", "kind": "allow_once"},
    {"optionId": "never", "name": "Never", "kind": "reject_always"},
    {"optionId": "no", "name": "Skip", "kind": "reject_once"},
]


class JumpingLoop(asyncio.SelectorEventLoop):
    """Where it would sleep, it moves its clock, a little too far so that rounding cannot spin."""

    def __init__(loop):  # noqa: N805
        class Selector(selectors.DefaultSelector):
            def select(self, timeout=None):
                if timeout:
                    loop.now += timeout + 1e-9
                return super().select(None if timeout is None else 0)

        loop.now = 0.0
        super().__init__(Selector())

    def time(self):
        return self.now


@pytest.fixture(name="anyio_backend", params=["asyncio", "trio"])
def virtual_time(request):
    if request.param == "asyncio":
        return "asyncio", {"loop_factory": JumpingLoop}
    return "trio", {"clock": MockClock(autojump_threshold=0)}


def block_the_loop(seconds):
    """Let time pass with no task running."""
    try:
        asyncio.get_running_loop().now += seconds
    except RuntimeError:
        trio.lowlevel.current_clock().jump(seconds)


async def settle():
    """Let everything happen that needs no time."""
    for _ in range(50):
        await checkpoint()


class Wire:
    """Both of the client's streams. It answers the handshake; the test writes the rest."""

    def __init__(self):
        self.greetings = [{"result": {"protocolVersion": 1}}]  # the last answers any more offers
        self.exchange = []  # (sender, message), for frames that got through
        self.failing, self.stalling = set(), set()  # methods whose writes do that
        self.release = anyio.Event()
        self.readers = set()
        self._output, self._input = anyio.create_memory_object_stream(math.inf)

    async def receive(self):
        self.readers.add(anyio.get_current_task().id)
        assert len(self.readers) == 1, "a second reader appeared"
        return await self._input.receive()

    async def send(self, data):
        message = json.loads(data)
        method = message.get("method")
        if method in self.stalling:
            await self.release.wait()
        if method in self.failing:
            raise anyio.BrokenResourceError("broken pipe")
        self.exchange.append(("client", message))
        if method == "initialize":
            self.emit(id=message["id"], **self.greetings[0])
            self.greetings = self.greetings[1:] or self.greetings
        elif method == "session/new":
            self.emit(id=message["id"], result={"sessionId": f"s{message['id']}"})

    async def aclose(self):
        self._output.close()
        self._input.close()

    def write(self, data):
        self._output.send_nowait(data)

    def end(self):
        self._output.close()

    def emit(self, **message):
        self.exchange.append(("agent", message := {"jsonrpc": "2.0", **message}))
        self.write(json.dumps(message).encode() + b"\n")

    @property
    def written(self):
        """What the client has written, the handshake apart."""
        frames = (message for sender, message in self.exchange if sender == "client")
        return [each for each in frames if each.get("method") not in ("initialize", "session/new")]

    @property
    def heard(self):
        """The same in short: a method, a permission answer, or an error code."""

        def short(message):
            if "method" in message:
                return message["method"].removeprefix("session/")
            if "error" in message:
                return message["error"]["code"]
            return message["result"]["outcome"].get("optionId", "cancelled")

        return [short(message) for message in self.written]

    def update(self, name, session="s1", **fields):
        update = {"sessionUpdate": name, **fields}
        self.emit(method="session/update", params={"sessionId": session, "update": update})

    def say(self, text, session="s1"):
        self.update("agent_message_chunk", session, content={"type": "text", "text": text})

    def tool(self, call_id, status=None, **fields):
        self.update("tool_call_update", toolCallId=call_id, status=status, **fields)

    def ask(self, request_id=0, options=OPTIONS, session="s1"):
        params = {"sessionId": session, "toolCall": {"toolCallId": "edit"}, "options": options}
        self.emit(id=request_id, method="session/request_permission", params=params)

    def respond(self, prompt=-1, **body):
        prompts = [each for each in self.written if each.get("method") == "session/prompt"]
        self.emit(id=prompts[prompt]["id"], **body)

    def answer(self, reason="end_turn", prompt=-1, **fields):
        self.respond(prompt, result={"stopReason": reason, **fields})


class Scene(Wire):
    async def start(self, session=None, on_update=None, on_phase=None, **deadlines):
        """Run a turn beside the test."""
        turn = (session or self.session).turn(
            "Work.", acp_turn.Deadlines(**deadlines), on_update=on_update, on_phase=on_phase
        )
        turn.scope, turn.returned = anyio.CancelScope(), anyio.Event()

        async def run():
            with turn.scope:
                await turn.run()
            turn.returned.set()

        self.group.start_soon(run)
        await settle()
        return turn


async def outcome_of(turn):
    with anyio.fail_after(100_000):
        await turn.returned.wait()
    return turn.outcome


@asynccontextmanager
async def scene(on_permission=None):
    wire = Scene()
    async with anyio.create_task_group() as wire.group, acp_turn.connect(wire, wire) as wire.agent:
        wire.session = await wire.agent.new_session(on_permission=on_permission)
        yield wire


V2_GREETING = {"protocolVersion": 2, "info": {"name": "test", "version": "1"}}


class SceneV2(Scene):
    """The test plays an agent of ACP v2."""

    def __init__(self):
        super().__init__()
        self.greetings = [{"result": V2_GREETING}]

    def state(self, state, session="s1", **fields):
        self.update("state_update", session, state=state, **fields)

    def idle(self, reason="end_turn", **fields):
        self.state("idle", stopReason=reason, **fields)

    def echo(self, message_id="m"):
        self.update("user_message", messageId=message_id, content=[])

    def ack(self, message_id="m"):
        self.respond(result={"messageId": message_id})

    def insert(self, message_id="m"):
        self.echo(message_id)
        self.ack(message_id)
        self.state("running")

    def say(self, text, message_id="a"):
        block = {"type": "text", "text": text}
        self.update("agent_message_chunk", messageId=message_id, content=block)

    def ask(self, request_id=0, **fields):
        params = {"sessionId": "s1", "title": "May I?", "options": OPTIONS, **fields}
        self.emit(id=request_id, method="session/request_permission", params=params)


@asynccontextmanager
async def scene_v2(on_permission=None):
    wire = SceneV2()
    connecting = acp_turn.connect(wire, wire, protocol=2)
    async with anyio.create_task_group() as wire.group, connecting as wire.agent:
        wire.session = await wire.agent.new_session(on_permission=on_permission)
        yield wire
