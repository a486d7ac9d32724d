"""Past a cap on a turn, the rest is counted or refused, and the outcome so far is kept."""

import anyio
import pytest

from acp_turn.client import evidence, open_requests
from support.scene import KEPT_USAGE, USAGE, outcome_of, scene, settle

pytestmark = pytest.mark.anyio


async def test_text_past_the_cap_is_counted_and_still_delivered(monkeypatch):
    monkeypatch.setattr(evidence, "MAX_TEXT_CHARS", 6)
    async with scene() as agent:
        turn = await agent.start(on_update=(updates := []).append)
        for text in "a\r\nb", "cdef", "gh":
            agent.say(text)
        agent.answer(usage=USAGE)
        outcome = await outcome_of(turn)
    assert (outcome.text, outcome.dropped_text_chars, len(updates)) == ("a\r\nbcd", 4, 3)
    assert (outcome.verdict, outcome.usage) == ("completed", KEPT_USAGE)


@pytest.mark.parametrize(("cap", "size"), [("MAX_TOOL_CALLS", 1), ("MAX_TOOL_CHARS", 50)])
async def test_a_new_call_past_a_cap_is_counted_and_a_known_one_can_end(monkeypatch, cap, size):
    monkeypatch.setattr(evidence, cap, size)
    async with scene() as agent:
        turn = await agent.start()
        agent.tool("known", title="x" * 50)
        agent.tool("new")
        agent.tool("known", "completed")
        agent.answer()
        outcome = await outcome_of(turn)
    assert [(call.id, call.status) for call in outcome.tool_calls] == [("known", "completed")]
    assert (outcome.dropped_tool_updates, outcome.terminal_trajectory_complete) == (1, False)


async def test_a_title_that_is_sent_again_takes_no_more_room(monkeypatch):
    monkeypatch.setattr(evidence, "MAX_TOOL_CHARS", 100)
    async with scene() as agent:
        turn = await agent.start()
        for _ in range(10):
            agent.tool("t1", title="x" * 50)
        agent.answer()
        assert (await outcome_of(turn)).dropped_tool_updates == 0


@pytest.mark.parametrize("cap", ["MAX_OPEN_REQUESTS", "MAX_OPEN_REQUEST_BYTES"])
async def test_a_permission_request_past_a_cap_is_rejected_until_there_is_room(monkeypatch, cap):
    monkeypatch.setattr(open_requests, cap, 1)
    async with scene(lambda _: anyio.sleep_forever()) as agent:
        turn = await agent.start()
        agent.ask("open")
        agent.ask("one too many")
        agent.emit(method="$/cancel_request", params={"requestId": "open"})
        agent.ask("fits again")
        await settle()
        assert (agent.heard, turn.phase) == (["prompt", "no", -32800], "prompting")
