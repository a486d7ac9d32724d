"""Which idle is mine? How a turn of ACP v2 ends, with the test playing the agent."""

from itertools import permutations

import anyio
import pytest

from acp_turn import Error, PromptRefused
from acp_turn.client import work
from support.scene import KEPT_USAGE, USAGE, outcome_of, scene_v2, settle

pytestmark = pytest.mark.anyio

OTHER_USAGE = {"totalTokens": 999}
GIVEN_UP = {"code": -32800, "message": "Cancelled"}


async def is_waiting(turn):
    await settle()
    return turn.outcome is None


async def test_a_turn_needs_the_ack_the_echo_and_the_idle_in_any_order_that_acp_allows():
    steps = permutations(["ack", "echo", "running", "idle"])
    orders = [each for each in steps if [step for step in each if step != "ack"][-1] == "idle"]
    async with scene_v2() as agent:
        for number, order in enumerate(orders):
            turn = await agent.start()
            for step in order:
                assert await is_waiting(turn), order
                if step in ("ack", "echo"):
                    getattr(agent, step)(f"m{number}")
                else:
                    agent.state(step, stopReason="end_turn", usage=USAGE)
            outcome = await outcome_of(turn)
            assert (outcome.verdict, outcome.usage) == ("completed", KEPT_USAGE), order
    assert len(orders) == 8


@pytest.mark.parametrize(
    ("idle", "verdict", "error"),
    [
        ({"stopReason": "max_tokens"}, "truncated", None),
        ({"stopReason": "cancelled"}, "cancelled", None),
        ({"stopReason": "error"}, "failed", None),
        ({"stopReason": "error", "error": GIVEN_UP}, "failed", Error(**GIVEN_UP)),
        ({"stopReason": "end_turn", "error": GIVEN_UP}, "completed", None),
        ({"stopReason": "end_turn", "_meta": {"x": {"last_stop_reason": "error"}}}, "failed", None),
        ({"stopReason": "_paused"}, "unknown", None),
        ({}, "unknown", None),
    ],
)
async def test_the_idle_gives_the_verdict(idle, verdict, error):
    async with scene_v2() as agent:
        turn = await agent.start()
        agent.insert()
        agent.state("idle", **idle)
        outcome = await outcome_of(turn)
    assert (outcome.verdict, outcome.error, outcome.meta) == (verdict, error, idle.get("_meta"))


async def test_neither_a_repeated_idle_nor_a_strange_state_ends_the_turn():
    async with scene_v2() as agent:
        turn = await agent.start()
        agent.echo()
        agent.ack()
        agent.state(None)
        agent.idle("refusal", usage=OTHER_USAGE)
        agent.state("_thinking")
        assert await is_waiting(turn)
        agent.idle()
        outcome = await outcome_of(turn)
    assert (outcome.verdict, outcome.usage) == ("completed", None)


@pytest.mark.parametrize("ack_first", [True, False])
async def test_the_endings_of_other_work_are_passed_over(ack_first):
    async with scene_v2() as agent:
        turn = await agent.start()
        if ack_first:
            agent.ack("ours")
        for message_id, reason in ("theirs", "refusal"), ("ours", "end_turn"), ("next", "error"):
            agent.echo(message_id)
            agent.state("running")
            agent.idle(reason, usage=None if message_id == "ours" else OTHER_USAGE)
        agent.ack("ours")
        outcome = await outcome_of(turn)
    assert (outcome.verdict, outcome.usage) == ("completed", None)


async def test_an_idle_straight_behind_unknown_is_doubted():
    async with scene_v2() as agent:
        turn = await agent.start()
        agent.insert()
        agent.state("unknown")
        agent.idle(usage=USAGE)
        outcome = await outcome_of(turn)
    assert (outcome.verdict, outcome.stop_reason, outcome.usage) == ("unknown", None, None)


@pytest.mark.parametrize("sign", [None, "echo", "work", "rejection", "resume"])
async def test_the_echo_may_be_left_out_only_where_no_other_work_has_shown_itself(sign):
    async with scene_v2() as agent:
        if sign == "echo":
            agent.echo("earlier")
        elif sign == "work":
            agent.state("running")
            agent.idle()
        elif sign == "rejection":
            await agent.start()
            agent.respond(error=GIVEN_UP)
        elif sign == "resume":
            agent.group.start_soon(agent.agent.load_session, "s1")
            await settle()
            agent.emit(id=agent.written[-1]["id"], result={})
        await settle()
        turn = await agent.start(wall=1)
        agent.ack()
        agent.state("running")
        agent.idle()
        assert (await outcome_of(turn)).verdict == ("timed_out" if sign else "completed")


async def test_an_ack_with_no_id_matches_any_echo():
    async with scene_v2() as agent:
        turn = await agent.start()
        agent.echo()
        agent.state("running")
        agent.idle()
        agent.respond(result={})
        assert (await outcome_of(turn)).verdict == "completed"


async def test_an_echo_past_the_cap_costs_the_answer_but_gives_no_wrong_one(monkeypatch):
    monkeypatch.setattr(work, "MAX_NOTED_ECHOES", 2)
    async with scene_v2() as agent:
        for noise, verdict in (1, "completed"), (2, "timed_out"):
            turn = await agent.start(wall=1)
            for message_id in *range(noise), "ours":
                agent.echo(str(message_id))
            agent.state("running")
            agent.idle()
            agent.ack("ours")
            assert (await outcome_of(turn)).verdict == verdict


# A cancel that crosses the ack


async def test_a_prompt_that_is_given_up_with_no_work_running_ends_at_once():
    async with scene_v2() as agent:
        turn = await agent.start(wall=1)
        await anyio.sleep(1.5)
        agent.respond(error=GIVEN_UP)
        outcome = await outcome_of(turn)
    assert (outcome.verdict, outcome.elapsed_s) == ("timed_out", pytest.approx(1.5))


@pytest.mark.parametrize("idle_first", [True, False])
async def test_a_prompt_that_is_given_up_amid_work_keeps_the_usage_of_that_work(idle_first):
    async with scene_v2() as agent:
        turn = await agent.start()
        agent.state("running")
        steps = [lambda: agent.respond(error=GIVEN_UP), lambda: agent.idle(None, usage=USAGE)]
        for step in reversed(steps) if idle_first else steps:
            assert await is_waiting(turn)
            step()
        outcome = await outcome_of(turn)
    assert (outcome.stop_condition, outcome.usage) == ("agent_cancelled", KEPT_USAGE)


async def test_no_prompt_follows_a_cancel_until_its_idle_has_come():
    async with scene_v2() as agent:
        turn = await agent.start(wall=1)
        agent.insert()
        outcome = await outcome_of(turn)
        with pytest.raises(PromptRefused, match="has not answered"):
            await agent.session.turn("Again.").run()
        agent.idle("cancelled", usage=USAGE)
        await settle()
        assert (outcome.usage, turn.late.usage, len(turn.late.frames)) == (None, KEPT_USAGE, 1)
        await agent.start()
    assert agent.heard[:3] == ["prompt", "cancel", "prompt"]


async def test_an_idle_whose_ack_never_comes_still_gives_its_usage():
    async with scene_v2() as agent:
        turn = await agent.start()
        agent.echo()
        agent.state("running")
        agent.idle(usage=USAGE)
        agent.state("running")
        agent.idle()
        agent.end()
        outcome = await outcome_of(turn)
    assert (outcome.stop_condition, outcome.usage) == ("connection_lost", KEPT_USAGE)


# Work that is not ours


async def test_a_prompt_is_kept_back_until_the_agents_own_work_has_ended():
    async with scene_v2() as agent:
        agent.state("running")
        await settle()
        turn = await agent.start()
        assert agent.heard == []
        agent.idle("refusal", usage=OTHER_USAGE)
        await settle()
        agent.insert()
        agent.idle()
        outcome = await outcome_of(turn)
    assert (outcome.verdict, outcome.usage) == ("completed", None)


async def test_a_prompt_that_could_not_be_written_does_not_hold_back_the_next():
    async with scene_v2() as agent:
        agent.failing.add("session/prompt")
        await outcome_of(await agent.start())
        agent.failing.clear()
        agent.state("running")
        await settle()
        await agent.start()
        agent.idle()
        await settle()
        assert agent.heard == ["prompt"]


async def test_a_deadline_takes_back_a_prompt_that_is_kept_back_and_cancels_nothing():
    async with scene_v2() as agent:
        agent.state("running", "s2")  # ahead of the result that names the session
        turn = await agent.start(await agent.agent.new_session(), wall=1)
        outcome = await outcome_of(turn)
        agent.state("idle", "s2")
        await settle()
    assert (outcome.verdict, outcome.elapsed_s, agent.heard) == ("timed_out", pytest.approx(1), [])


async def test_states_and_the_ack_do_not_put_off_the_idle_deadline():
    async with scene_v2() as agent:
        turn = await agent.start(idle=2, cleanup=0)
        await anyio.sleep(1)
        agent.ack()
        agent.state("running")
        agent.update("cursor_update")
        assert (await outcome_of(turn)).elapsed_s == pytest.approx(2)


async def test_the_state_that_a_resume_reports_lifts_the_fence_and_counts_nothing():
    async with scene_v2() as agent:
        turn = await agent.start(wall=1)
        agent.insert()
        await outcome_of(turn)
        agent.group.start_soon(agent.agent.load_session, "s1")
        await settle()
        agent.say("Earlier.")
        agent.idle(usage=OTHER_USAGE)
        agent.emit(id=agent.written[-1]["id"], result={})
        await settle()
        assert agent.session.history[0]["content"]["text"] == "Earlier."
        assert turn.late.usage is None
        await agent.start()
    assert agent.heard[:4] == ["prompt", "cancel", "resume", "prompt"]


async def test_a_call_that_a_cancel_leaves_open_is_shown_as_cancelled():
    async with scene_v2() as agent:
        turn = await agent.start(wall=1)
        agent.insert()
        agent.tool("t", "in_progress")
        [call] = (await outcome_of(turn)).tool_calls
    assert (call.status, call.display_status) == ("in_progress", "cancelled")
