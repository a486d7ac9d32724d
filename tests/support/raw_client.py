"""A client that says exactly what a test tells it to, to our agent, over memory streams."""

import json
import math
from contextlib import asynccontextmanager
from itertools import count

import anyio

from acp_turn.agent import Agent
from support.acp_schema import SCHEMA, assert_valid

HELLO = [{"type": "text", "text": "Hello"}]


class RawClient:
    """It reads only when asked to, so until then the agent's write is stalled."""

    def __init__(self, agent, send, receive):
        self.agent, self.to_agent, self.from_agent = agent, send, receive
        self.exchange, self.updates, self.ids = [], [], count(1)

    def write(self, **message):
        self.exchange.append(("client", {"jsonrpc": "2.0", **message}))
        self.to_agent.send_nowait(json.dumps(self.exchange[-1][1]).encode() + b"\n")

    def request(self, method, **params):
        self.write(id=(id := next(self.ids)), method=method, params=params)
        return id

    def prompt(self, session=None, **params):
        params = {"sessionId": session or self.session, "prompt": HELLO} | params
        return self.request("session/prompt", **params)

    def cancel(self):
        self.write(method="session/cancel", params={"sessionId": self.session})

    async def read(self):
        message = json.loads(await self.from_agent.receive())
        self.exchange.append(("agent", message))
        if message.get("method") == "session/update":
            self.updates.append(message["params"]["update"])
        return message

    async def answer(self, id):
        """The result or error for a request. Only updates may come ahead of it."""
        while (message := await self.read()).get("method") == "session/update":
            pass
        assert message["id"] == id
        return message.get("result", message.get("error"))

    async def turn(self):
        return await self.answer(self.prompt())

    async def idle(self):
        """The next idle of v2."""
        while (await self.read()).get("params", {}).get("update", {}).get("state") != "idle":
            pass
        return self.updates[-1]

    async def outline(self, frames):
        """The next frames, each as a state, an update's name, a method, or an id and its fate."""
        return [outlined(await self.read()) for _ in range(frames)]

    async def new_session(self):
        opened = await self.answer(self.request("session/new", cwd="/project", mcpServers=[]))
        return opened["sessionId"]

    async def reaches(self, phase):
        while self.agent.phase(self.session) != phase:
            await anyio.lowlevel.checkpoint()

    @property
    def tool_statuses(self):
        return [(each["toolCallId"], each["status"]) for each in self.updates if "status" in each]


def outlined(message):
    if "method" not in message:
        return message["id"], message["error"]["code"] if "error" in message else "ok"
    update = message["params"].get("update", {})
    return update.get("state") or update.get("sessionUpdate") or message["method"]


@asynccontextmanager
async def serving(
    engine, limits=None, *, protocol=1, client_capabilities=None, opens_session=True, **options
):
    """On leaving, check every frame that the agent wrote against ACP's schema."""
    to_agent, agent_reads = anyio.create_memory_object_stream(math.inf)
    agent_writes, from_agent = anyio.create_memory_object_stream(0)
    client = RawClient(Agent(engine, limits, **options), to_agent, from_agent)
    async with anyio.create_task_group() as group:
        group.start_soon(client.agent.serve, agent_reads, agent_writes)
        with to_agent, from_agent, anyio.fail_after(60):
            hello = {"protocolVersion": protocol, "clientCapabilities": client_capabilities or {}}
            client.introduction = await client.answer(client.request("initialize", **hello))
            client.session = await client.new_session() if opens_session else None
            yield client
    check_agent_frames(client.exchange)


def check_agent_frames(exchange):
    if SCHEMA.exists():  # CI has it: the test under the official SDK needs it.
        assert_valid(exchange, side="agent")
