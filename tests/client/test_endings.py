"""How turns end, through real frames, with literal expected values."""

import anyio
import pytest
from pytest import approx  # noqa: PT013

from acp_turn import PromptRefused, Usage
from support.acp_schema import SCHEMA, assert_valid
from support.scene import KEPT_USAGE, USAGE, outcome_of, scene, settle

pytestmark = pytest.mark.anyio


@pytest.mark.parametrize(("deadline", "due"), [("wall", 1), ("idle", 3)])
async def test_a_cooperative_agent_keeps_its_evidence_and_is_still_timed_out(deadline, due):
    phases = []
    async with scene() as agent:
        turn = await agent.start(on_phase=phases.append, **{deadline: 1})
        agent.tool("t", "in_progress")
        await anyio.sleep(due - 0.01)
        assert agent.heard == ["prompt"]
        await anyio.sleep(0.11)
        assert agent.written[1] == {
            "jsonrpc": "2.0",
            "method": "session/cancel",
            "params": {"sessionId": "s1"},
        }
        agent.tool("t", "failed")
        agent.answer("cancelled", usage=USAGE)
        outcome = await outcome_of(turn)
    assert phases == ["prompting", "cancel_sent", "grace", "draining"]
    assert outcome.model_dump(mode="json") == {
        "verdict": "timed_out",
        "stop_condition": f"{deadline}_timeout",
        "trigger": deadline,
        "stop_reason": "cancelled",
        "cause": None,
        "error": None,
        "usage": {
            "total_tokens": 30,
            "input_tokens": 20,
            "output_tokens": 10,
            "thought_tokens": None,
            "cached_read_tokens": None,
            "cached_write_tokens": None,
        },
        "usage_source": "response",
        "text": "",
        "tool_calls": [
            {"id": "t", "title": None, "kind": None, "status": "failed", "display_status": "failed"}
        ],
        "pending_tool_call_ids": [],
        "terminal_trajectory_complete": True,
        "abandoned_tasks": 0,
        "undelivered_updates": 0,
        "cost": None,
        "meta": None,
        "dropped_text_chars": 0,
        "dropped_tool_updates": 0,
        "elapsed_s": approx(due + 0.1),
    }


async def test_a_cancel_write_that_fails_at_once_does_not_end_the_grace():
    async with scene() as agent:
        agent.failing.add("session/cancel")
        turn = await agent.start(wall=1, cleanup=0.5)
        await anyio.sleep(1.2)
        assert turn.phase == "grace"
        agent.answer("end_turn", usage=USAGE)
        outcome = await outcome_of(turn)
    assert (outcome.verdict, outcome.usage, outcome.elapsed_s) == ("timed_out", KEPT_USAGE, 1.2)


async def test_an_answer_counts_while_the_cancel_write_is_stalled():
    async with scene() as agent:
        agent.stalling.add("session/cancel")
        turn = await agent.start(wall=1)
        await anyio.sleep(2)
        assert turn.phase == "cancel_sent"
        agent.answer("end_turn", usage=USAGE)
        outcome = await outcome_of(turn)
        assert (outcome.verdict, outcome.usage, outcome.elapsed_s) == ("timed_out", KEPT_USAGE, 2)

        second = await agent.start()
        agent.release.set()
        await settle()
        assert (agent.heard, second.phase) == (["prompt", "cancel", "prompt"], "prompting")


async def test_a_stalled_write_and_a_deaf_agent_cost_only_the_grace():
    async with scene() as agent:
        agent.stalling.add("session/cancel")
        outcome = await outcome_of(await agent.start(wall=1))
        closing = anyio.current_time()
    assert (outcome.verdict, outcome.stop_reason, outcome.elapsed_s) == ("timed_out", None, 5.75)
    assert (outcome.usage, outcome.terminal_trajectory_complete) == (None, False)
    assert anyio.current_time() - closing == approx(0.25)


async def test_a_task_that_resists_cancellation_is_left_behind_within_the_budget():
    release, ended = anyio.Event(), anyio.Event()

    async def resist(request):
        with anyio.CancelScope(shield=True):
            await release.wait()
        ended.set()
        return "yes"

    async with scene(on_permission=resist) as agent:
        turn = await agent.start(wall=1, cleanup=5)
        agent.ask()
        outcome = await outcome_of(turn)
        assert (outcome.abandoned_tasks, outcome.elapsed_s, ended.is_set()) == (1, 6, False)
        release.set()
        await ended.wait()
        await settle()
        assert agent.heard == ["prompt", "cancel", "cancelled"]


async def test_usage_is_still_there_after_the_disconnect():
    async with scene() as agent:
        turn = await agent.start(wall=1)
        await anyio.sleep(2)
        agent.answer("cancelled", usage=USAGE)
        agent.end()
        await outcome_of(turn)
    assert (turn.outcome.usage, turn.outcome.error) == (KEPT_USAGE, None)


async def test_no_usage_is_unavailable_and_occupancy_is_not_spend():
    async with scene() as agent:
        turn = await agent.start()
        agent.update("usage_update", used=53_000, size=200_000, usage=USAGE)
        agent.answer()
        outcome = await outcome_of(turn)
    assert (outcome.usage, outcome.usage_source) == (None, "unavailable")


async def test_a_cancelled_answer_with_usage_and_a_tool_left_open():
    usage = {
        "inputTokens": 3,
        "outputTokens": 182,
        "cachedReadTokens": 13_340,
        "cachedWriteTokens": 6_404,
    }
    async with scene() as agent:
        turn = await agent.start(wall=1)
        agent.update("tool_call", toolCallId="toolu_1", title="sleep 600", status="in_progress")
        await anyio.sleep(1.5)
        agent.answer("cancelled", usage=usage)
        outcome = await outcome_of(turn)
    assert outcome.usage == Usage(
        input_tokens=3, output_tokens=182, cached_read_tokens=13_340, cached_write_tokens=6_404
    )
    assert outcome.pending_tool_call_ids == ("toolu_1",)
    assert (outcome.verdict, outcome.terminal_trajectory_complete) == ("timed_out", False)
    [call] = outcome.tool_calls
    assert (call.status, call.display_status) == ("in_progress", "cancelled")


async def test_an_answered_turn_gets_no_cancel_and_its_timers_spare_the_next():
    async with scene() as agent:
        first = await agent.start(wall=1, idle=1)
        agent.answer()
        assert (await outcome_of(first)).verdict == "completed"
        second = await agent.start()
        first.cancel()
        await anyio.sleep(1000)
        assert (agent.heard, second.phase) == (["prompt", "prompt"], "prompting")


async def test_no_second_reader_ever_appears():
    async with scene() as agent:
        for _ in range(2):
            turn = await agent.start(wall=1)
            await outcome_of(turn)
            agent.answer("cancelled")
            await settle()
    assert len(agent.readers) == 1


def result(reason, cause=None):
    meta = {"_meta": {"ai.prime.rlm/session-v1": {"last_stop_reason": cause}}} if cause else {}
    return {"result": {"stopReason": reason, **meta}}


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        (result("end_turn"), ("completed", None, "end_turn")),
        (result("max_tokens"), ("truncated", "max_output_tokens", "max_tokens")),
        (result("max_turn_requests"), ("truncated", "max_turns", "max_turn_requests")),
        (result("refusal"), ("refused", "refusal", "refusal")),
        (result("cancelled"), ("cancelled", "agent_cancelled", "cancelled")),
        (result("end_turn", "max_total_turns"), ("truncated", "max_turns", "end_turn")),
        (result("end_turn", "max_total_tokens"), ("truncated", "max_total_tokens", "end_turn")),
        (result("end_turn", "token_budget"), ("truncated", "max_output_tokens", "end_turn")),
        (result("end_turn", "compaction_failed"), ("truncated", "compaction_failed", "end_turn")),
        (result("end_turn", "format_violation"), ("completed", None, "end_turn")),
        (result("error"), ("unknown", "unknown_stop_reason", "error")),
        (result(["end_turn"]), ("unknown", "unknown_stop_reason", ["end_turn"])),
        ({"result": None}, ("unknown", "unknown_stop_reason", None)),
        ({}, ("unknown", "unknown_stop_reason", None)),
        ({"error": None, **result("end_turn")}, ("completed", None, "end_turn")),
        ({"error": {"code": -32800, "message": "No"}}, ("cancelled", "agent_cancelled", None)),
        ({"error": {"code": 429, "message": "No"}}, ("failed", "agent_error", None)),
        ({"error": "No"}, ("failed", "agent_error", None)),
    ],
)
async def test_each_answer_has_its_own_verdict_and_the_raw_reason_is_kept(response, expected):
    async with scene() as agent:
        turn = await agent.start()
        agent.respond(**response)
        outcome = await outcome_of(turn)
    assert (outcome.verdict, outcome.stop_condition, outcome.stop_reason) == expected


@pytest.mark.parametrize(
    "response", [result("end_turn"), {"error": {"code": -32603, "message": "Aborted"}}]
)
async def test_the_client_remembers_its_cancel_whatever_the_answer(response):
    async with scene() as agent:
        turn = await agent.start()
        turn.cancel()
        await anyio.sleep(0.026)
        agent.respond(**response)
        outcome = await outcome_of(turn)
    assert (outcome.verdict, outcome.stop_condition) == ("cancelled", "user_cancelled")


async def test_a_later_trigger_sends_nothing_and_restarts_nothing():
    async with scene() as agent:
        turn = await agent.start(wall=2)
        turn.cancel()
        await anyio.sleep(3)
        turn.cancel()
        outcome = await outcome_of(turn)
    assert (agent.heard, outcome.trigger, outcome.elapsed_s) == (["prompt", "cancel"], "user", 4.75)


async def test_an_agent_that_ignores_the_cancel_is_fenced_off_until_it_answers():
    async with scene() as agent:
        turn = await agent.start(wall=1)
        await anyio.sleep(2)
        agent.say("in time")
        with pytest.raises(PromptRefused, match="its turn is in phase grace"):
            await agent.session.turn("Too soon.").run()
        outcome = await outcome_of(turn)
        with pytest.raises(PromptRefused, match="has not answered the last prompt"):
            await agent.session.turn("Too soon.").run()

        other = await agent.start(await agent.agent.new_session())
        agent.say("too late")
        agent.answer("end_turn", prompt=0, usage=USAGE)
        await settle()
        assert turn.outcome is outcome
        assert (outcome.text, outcome.usage, other.phase) == ("in time", None, "prompting")
        assert turn.late.frames[-1]["result"]["usage"] == USAGE

        second = await agent.start()
        agent.answer("refusal", prompt=0)  # a second answer to the first prompt
        agent.answer("end_turn")
        assert (await outcome_of(second)).verdict == "completed"
        assert second.outcome.text == ""


async def test_a_prompt_that_is_still_queued_is_withdrawn():
    async with scene() as agent:
        other = await agent.agent.new_session()
        agent.stalling.add("session/prompt")
        await agent.start(other)
        outcome = await outcome_of(await agent.start(wall=1))
        agent.release.set()
        await agent.start()
    assert (outcome.verdict, outcome.elapsed_s) == ("timed_out", 1)
    assert [each["params"]["sessionId"] for each in agent.written] == ["s2", "s1"]


async def test_a_turn_that_is_cancelled_before_it_runs_sends_nothing():
    async with scene() as agent:
        turn = agent.session.turn("Work.")
        turn.cancel()
        assert (await turn.run()).stop_condition == "user_cancelled"
        with pytest.raises(PromptRefused, match="already submitted"):
            await turn.run()
    assert agent.heard == []


async def test_a_failed_prompt_write_ends_the_turn_but_not_the_connection():
    async with scene() as agent:
        agent.failing.add("session/prompt")
        outcome = await outcome_of(await agent.start())
        agent.failing.clear()
        await agent.start()
        assert agent.heard == ["prompt"]
    assert outcome.stop_condition == "connection_lost"
    assert outcome.error.message == "the prompt could not be written: broken pipe"


async def test_an_abort_writes_its_cancel_even_as_the_connection_closes():
    with anyio.move_on_after(1) as caller:
        async with scene() as agent:
            turn = agent.session.turn("Work.")
            agent.say("so far")
            await turn.run()
    assert (caller.cancelled_caught, agent.heard) == (True, ["prompt", "cancel"])
    assert (turn.outcome.stop_condition, turn.outcome.text) == ("aborted", "so far")


async def test_an_abort_in_the_grace_only_ends_the_wait():
    async with scene() as agent:
        turn = await agent.start(wall=1)
        await anyio.sleep(2)
        turn.scope.cancel()
        outcome = await outcome_of(turn)
    assert (agent.heard, outcome.trigger, outcome.elapsed_s) == (["prompt", "cancel"], "wall", 2)


async def test_every_kind_of_frame_that_we_write_fits_the_published_schema(need):
    need(SCHEMA)
    async with scene() as agent:
        with anyio.move_on_after(1):
            await agent.agent.authenticate("key")
        turn = await agent.start(wall=1)
        agent.ask(0)
        agent.emit(id=1, method="fs/read_text_file", params={"sessionId": "s1"})
        await anyio.sleep(2)
        agent.ask("late")
        await outcome_of(turn)
    assert agent.heard == ["authenticate", "prompt", "no", -32601, "cancel", "cancelled"]
    assert_valid(agent.exchange, side="client")
    with pytest.raises(Exception, match="'sessionId' is a required property"):
        assert_valid([("client", agent.written[4] | {"params": {}})], side="client")
