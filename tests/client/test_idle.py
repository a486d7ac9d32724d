"""When the idle deadline falls. In each story it is 10 s, and the wall is 100 s."""

import anyio
import pytest
from pydantic import ValidationError

from acp_turn import Deadlines
from acp_turn.client.deadlines import Timers
from acp_turn.rpc.connection import CATCH_UP_BYTES
from acp_turn_model.common.vocabulary import HOUSEKEEPING_UPDATES
from support.scene import block_the_loop, outcome_of, scene

pytestmark = pytest.mark.anyio


async def trigger_after(*story, on_permission=None, **deadlines):
    """Play the story, in which a number is a pause. Returns the trigger and its time."""
    async with scene(on_permission) as agent:
        turn = await agent.start(**{"idle": 10, "wall": 100, "cleanup": 0} | deadlines)
        for step in story:
            if callable(step):
                step(agent)
            else:
                await anyio.sleep(step)
        outcome = await outcome_of(turn)
    return outcome.trigger, outcome.elapsed_s


def tool(call_id, status=None):
    return lambda agent: agent.tool(call_id, status)


def update(name, session="s1"):
    return lambda agent: agent.update(name, session)


async def test_idle_is_off_unless_set_so_a_silent_thinker_has_until_the_wall():
    assert await trigger_after(idle=None) == ("wall", 100)


@pytest.mark.parametrize("name", ["agent_message_chunk", "agent_thought_chunk", "plan", "_new"])
async def test_an_update_is_activity(name):
    assert await trigger_after(9, update(name)) == ("idle", 19)


@pytest.mark.parametrize("method", ["session/request_permission", "fs/read_text_file"])
async def test_a_request_is_activity(method):
    def request(agent):
        agent.emit(id=0, method=method, params={"sessionId": "s1"})

    assert await trigger_after(9, request) == ("idle", 19)


@pytest.mark.parametrize("name", sorted(HOUSEKEEPING_UPDATES))
async def test_housekeeping_is_not_activity(name):
    assert await trigger_after(9, update(name)) == ("idle", 10)


async def test_log_lines_and_other_sessions_are_not_activity():
    story = 9, update("plan", "s2"), lambda agent: agent.write(b"still alive\n")
    assert await trigger_after(*story) == ("idle", 10)


async def test_an_open_tool_earns_three_periods_and_only_its_own_progress_renews_them():
    assert await trigger_after(tool("a")) == ("idle", 30)
    assert await trigger_after(tool("a"), 25, tool("a")) == ("idle", 55)
    assert await trigger_after(tool("a"), 25, tool("b"), tool("b", "completed")) == ("idle", 35)


async def test_closing_a_tool_brings_the_deadline_nearer():
    assert await trigger_after(tool("a"), 15, tool("a", "completed")) == ("idle", 25)
    assert await trigger_after(tool("a"), 5, tool("b"), 5, tool("b", "failed")) == ("idle", 30)


async def test_the_wall_holds_against_a_busy_tool():
    assert await trigger_after(*[tool("a"), 20] * 6) == ("wall", 100)


@pytest.mark.parametrize(("thinking", "expected"), [(50, ("idle", 60)), (500, ("wall", 100))])
async def test_idle_waits_for_the_user_and_the_wall_does_not(thinking, expected):
    async def think(request):
        await anyio.sleep(thinking)
        return "yes"

    assert await trigger_after(lambda agent: agent.ask(), on_permission=think) == expected


async def test_wall_wins_a_tie_and_any_stall_that_passes_both():
    assert await trigger_after(idle=100) == ("wall", 100)
    assert await trigger_after(lambda agent: block_the_loop(200)) == ("wall", 200)


def test_rounding_does_not_break_a_tie():
    timers = Timers(Deadlines(wall=0.8, idle=0.1), submitted_at=0)
    timers.active_at = 0.7  # 0.7 + 0.1 < 0.8
    assert timers.next_expiry(0.7, owing_permission=False) == (0.8, "wall")


async def test_a_callback_that_blocks_the_loop_does_not_make_a_busy_agent_idle():
    def slow(update=None):
        agent.say("x" * CATCH_UP_BYTES)
        block_the_loop(11)

    async with scene() as agent:
        turn = await agent.start(on_update=slow, idle=10, wall=300, cleanup=0)
        slow()
        assert (await outcome_of(turn)).trigger == "wall"


async def test_a_flood_does_not_hold_off_a_deadline():
    async with scene() as agent:
        turn = await agent.start(wall=1, cleanup=0)
        for _ in range(2000):
            agent.say(".")
        block_the_loop(1)
        assert 100 < len((await outcome_of(turn)).text) < 500


@pytest.mark.parametrize(
    "bad", [{"wall": -1}, {"idle": 0}, {"cleanup": float("nan")}, {"timeout": 5}]
)
def test_deadlines_that_make_no_sense_are_refused(bad):
    with pytest.raises(ValidationError, match=next(iter(bad))):
        Deadlines(**bad)
