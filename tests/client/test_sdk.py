"""Our turns on the official SDK's connection."""

import asyncio
import json
import subprocess
import sys
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import acp
import anyio
import pytest

from acp_turn import Deadlines
from acp_turn.sdk import Turns
from support.scene import KEPT_USAGE, USAGE, JumpingLoop, Wire, settle
from support.verdicts import verdicts

ADAPTER = Path(__file__).parents[2] / "examples/python/sdk_adapter.py"
HELLO = [acp.schema.TextContentBlock(type="text", text="Hello.")]


@pytest.fixture
def anyio_backend():
    return "asyncio", {"loop_factory": JumpingLoop}


class Transport(Wire):
    """The scripted agent as a transport of the SDK's, which carries messages and not bytes."""

    async def send(self, message):
        await anyio.sleep(self.write_seconds)
        await super().send(json.dumps(message))
        if message.get("method") == "session/prompt" and self.is_hasty:
            self.answer(usage=USAGE)
            await settle()

    async def receive(self):
        return json.loads(await super().receive())

    async def close(self):
        await self.aclose()

    write_seconds = 0
    is_hasty = False  # It answers a prompt before the write has ended, as over HTTP.


class Client:
    def __init__(self):
        self.updates = []

    async def session_update(self, session_id, update, **_):
        self.updates.append(update.content.text)

    async def request_permission(self, session_id, tool_call, options, **_):
        outcome = {"outcome": "selected", "optionId": options[0].option_id}
        return acp.RequestPermissionResponse(outcome=outcome, field_meta={"by": "user"})


@asynccontextmanager
async def connected(*, observed=True):
    wire = Transport()
    wire.client = Client()
    wire.turns = turns = Turns(wire.client)
    observers = [turns.observe] * observed
    async with acp.connect_to_agent(turns, wire, observers=observers) as wire.connection, turns:
        await wire.connection.initialize(protocol_version=1)
        await wire.connection.new_session(cwd="/", mcp_servers=[])
        yield wire


@pytest.mark.anyio
@pytest.mark.parametrize("is_ours", [True, False])
async def test_the_users_client_works_as_before_in_our_turn_and_in_a_plain_prompt(is_ours):
    async with connected() as agent:
        turn = agent.turns.turn("s1", HELLO)
        call = turn.run() if is_ours else agent.connection.prompt(session_id="s1", prompt=HELLO)
        task = asyncio.create_task(call)
        await settle()
        agent.say("Hi.")
        agent.ask()
        await settle()
        agent.answer()
        assert (await task).stop_reason == "end_turn"
        assert (agent.client.updates, agent.heard) == (["Hi."], ["prompt", "yes"])
        assert agent.written[-1]["result"]["_meta"] == {"by": "user"}


@pytest.mark.anyio
async def test_an_answer_that_outruns_the_write_is_not_lost():
    async with connected() as agent:
        agent.is_hasty = True
        outcome = await agent.turns.turn("s1", "Hello.", Deadlines(wall=1)).run()
    assert (outcome.verdict, outcome.usage) == ("completed", KEPT_USAGE)


@pytest.mark.anyio
async def test_an_abort_that_leaves_the_connection_still_sends_its_one_cancel():
    with anyio.move_on_after(1):
        async with connected() as agent:
            agent.write_seconds = 0.1
            await (turn := agent.turns.turn("s1", "Hello.")).run()
    assert (turn.outcome.stop_condition, agent.heard) == ("aborted", ["prompt", "cancel"])


@pytest.mark.anyio
async def test_a_forgotten_observer_is_an_error_and_not_a_turn_that_hangs():
    async with connected(observed=False) as agent:
        with pytest.raises(RuntimeError, match=r"observers=\[turns.observe\]"):
            agent.turns.turn("s1", "Hello.")


def test_the_adapter_passes_a_sample_of_test_client(acp_turn, tmp_path):
    cases = "wall-deadline-keeps-the-evidence", "withdrawal-spares-other-requests", "user-cancels"
    options = [word for case in cases for word in ("--case", case)]
    run = partial(acp_turn, "test-client", cwd=tmp_path)
    results = verdicts(run, options, [sys.executable, ADAPTER])
    assert [each["status"] for each in results.values()] == ["passed"] * 3, results


def test_the_client_needs_no_sdk():
    check = "import sys, acp_turn; acp_turn.spawn; sys.exit('acp' in sys.modules)"
    subprocess.run([sys.executable, "-c", check], check=True)
