"""The reference client against agents on the two official SDKs."""

import json
import sys

import anyio
import pytest

import acp_turn
from acp_turn import Deadlines
from support.acp_schema import SCHEMA, assert_valid
from support.peers import PEERS, ts_example_agent


@pytest.fixture
def tap(need):
    """After the test, every frame that the client wrote is held to the published schema."""
    need(SCHEMA)
    exchange = []
    yield lambda way, line: exchange.append(
        ("client" if way == "sent" else "agent", json.loads(line))
    )
    assert_valid(exchange, side="client")


def allow(request):
    return request.choose("allow_once")


@pytest.mark.anyio
async def test_an_agent_on_the_python_sdk(tap):
    async with acp_turn.spawn([sys.executable, PEERS / "sdk_agent.py"], tap=tap) as agent:
        session = await agent.new_session(on_permission=allow)
        late = await session.turn("wait", Deadlines(wall=0.5, cleanup=30)).run()
        finished = await session.turn("go").run()
    assert (late.verdict, late.stop_reason) == ("timed_out", "cancelled")
    assert (late.usage.total_tokens, late.terminal_trajectory_complete) == (12, True)
    assert (finished.verdict, finished.text) == ("completed", "selected")


def test_the_typescript_example_agent_finishes_or_is_cancelled_while_it_asks(need, tap):
    async def cancel_instead(request):
        turns[1].cancel()
        await anyio.sleep_forever()

    async def main():
        async with acp_turn.spawn(ts_example_agent(need), tap=tap) as agent:
            for handler in allow, cancel_instead:
                session = await agent.new_session(on_permission=handler)
                turns.append(session.turn("Hello", Deadlines(cleanup=30)))
            async with anyio.create_task_group() as group:
                for turn in turns:
                    group.start_soon(turn.run)

    turns = []
    anyio.run(main, backend="trio")
    finished, cancelled = (turn.outcome for turn in turns)
    assert (finished.verdict, finished.terminal_trajectory_complete) == ("completed", True)
    assert "successfully updated" in finished.text
    # This agent answers `end_turn` here, against ACP. The verdict is ours, and the reason its own.
    assert (cancelled.verdict, cancelled.stop_reason) == ("cancelled", "end_turn")
    assert cancelled.pending_tool_call_ids == ("call_2",)


def test_the_run_command_times_out_the_typescript_example_agent(need, acp_turn):
    done = acp_turn("run", "--wall=0.5", "--cleanup=60", "--json", "--", *ts_example_agent(need))
    outcome = json.loads(done.stdout)
    assert (done.returncode, outcome["verdict"]) == (1, "timed_out")
    assert (outcome["stop_reason"], outcome["usage_source"]) == ("cancelled", "unavailable")
    assert outcome["text"].startswith("I'll help you")
