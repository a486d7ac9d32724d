"""Real turns of ACP v2 with peers on both official SDKs, in both roles.

Every frame that our side writes is held to the published schema.
"""

import json
import sys

import anyio
import pytest

import acp_turn
from acp_turn import Deadlines
from acp_turn.agent import Agent
from support.acp_schema import assert_valid
from support.peers import PEERS, TS_SDK_V2

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio"  # Each peer is slow to start, and the tests on a virtual clock cover trio.


@pytest.fixture
def peer(need):
    need(TS_SDK_V2)
    return lambda file: [sys.executable if file.endswith(".py") else need("node"), PEERS / file]


class Exchange(list):
    def tap(self, way, line):
        self.append(("client" if way == "sent" else "agent", json.loads(line)))


@pytest.mark.parametrize(
    ("file", "carrier"), [("sdk_agent_v2.py", "token_usage"), ("sdk_agent_v2.mjs", "response")]
)
async def test_our_client_ends_each_kind_of_turn(peer, file, carrier):
    exchange = Exchange()
    async with acp_turn.spawn(peer(file), protocol=2, tap=exchange.tap) as agent:
        session = await agent.new_session(on_permission=acp_turn.PermissionRequest.allow)
        stopped = session.turn("wait", Deadlines(cleanup=60), on_update=lambda _: stopped.cancel())
        late = session.turn("wait", Deadlines(wall=0.2, cleanup=60))
        turns = session.turn("go"), stopped, late, session.turn("fail"), session.turn("ask")
        outcomes = [await turn.run() for turn in turns]
    assert [(each.verdict, each.stop_reason, each.text) for each in outcomes] == [
        ("completed", "end_turn", "done"),
        ("cancelled", "cancelled", "done"),
        ("timed_out", "cancelled", "done"),
        ("failed", "error", "done"),
        ("completed", "end_turn", "selected"),
    ]
    assert outcomes[3].error == acp_turn.Error(code=-32603, message="No model")
    assert {(each.usage.total_tokens, each.usage_source) for each in outcomes} == {(12, carrier)}
    assert_valid(exchange, side="client")


async def test_an_agent_of_v1_on_the_python_sdk_gets_our_opt_in_to_usage(peer):
    exchange = Exchange()
    async with acp_turn.spawn(peer("sdk_agent.py"), protocol=2, tap=exchange.tap) as agent:
        outcome = await (await agent.new_session()).turn("go").run()
    assert (agent.protocol, outcome.verdict, outcome.usage.total_tokens) == (1, "completed", 12)
    assert_valid(exchange, side="client")


async def test_an_agent_of_v1_on_the_typescript_sdk_gets_our_capabilities(peer):
    more = {"_meta": {"example": True}}
    async with acp_turn.spawn(peer("sdk_router_v1.mjs"), protocol=2, capabilities=more) as agent:
        outcome = await (await agent.new_session()).turn("go").run()
    assert (agent.protocol, outcome.verdict, outcome.meta) == (1, "completed", more["_meta"])


async def engine(run):
    run.spend(input_tokens=10, output_tokens=2)
    if run.text in ("ask", "leave-open"):
        async with run.tool("Edit") as tool:
            await run.say("allowed" if await tool.permitted() else "refused")
    elif run.text == "fail":
        raise ConnectionError("no model")
    elif run.text != "time-out":
        await run.say("hello")
    if run.text in ("wait", "time-out"):
        await anyio.sleep_forever()


class Overheard:
    """A client's stdio, as one stream for our agent."""

    def __init__(self, process):
        self.process, self.exchange, self.unended = process, [], b""

    async def receive(self):
        chunk = await self.process.stdout.receive()
        *lines, self.unended = (self.unended + chunk).split(b"\n")
        self.exchange += [("client", json.loads(line)) for line in lines]
        return chunk

    async def send(self, frame):
        self.exchange.append(("agent", json.loads(frame)))
        await self.process.stdin.send(frame)

    async def aclose(self):
        await self.process.stdin.aclose()


@pytest.mark.parametrize("file", ["sdk_client_v2.py", "sdk_client_v2.mjs"])
async def test_our_agent_ends_each_kind_of_turn(peer, file):
    endings = {
        "go": "end_turn hello",
        "wait": "cancelled hello",
        "time-out": "cancelled ",
        "leave-open": "cancelled ",
        "fail": "error ",
        "ask": "end_turn allowed",
    }
    async with await anyio.open_process([*peer(file), *endings]) as process:
        stdio = Overheard(process)
        await Agent(engine).serve(stdio, stdio)
        printed = b"".join([chunk async for chunk in process.stderr])
    assert printed.decode().splitlines() == list(endings.values())
    assert_valid(stdio.exchange, side="agent")
