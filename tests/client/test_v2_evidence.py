"""What a turn of ACP v2 keeps of messages, tool calls, usage and permission requests."""

import anyio
import pytest

from acp_turn.client import evidence, text
from support.scene import KEPT_USAGE, USAGE, outcome_of, scene_v2, settle

pytestmark = pytest.mark.anyio


async def outcome_after(play, **idle):
    async with scene_v2() as agent:
        turn = await agent.start()
        agent.insert()
        play(agent)
        agent.idle(**idle)
        return await outcome_of(turn)


def whole(agent, message_id, *texts):
    blocks = [{"type": "text", "text": each} for each in texts]
    agent.update("agent_message", messageId=message_id, content=blocks)


async def test_messages_keep_the_order_of_first_mention_and_may_be_replaced():
    def play(agent):
        agent.update("agent_message", messageId="first")
        agent.say("A draft.", "second")
        agent.say("Withdrawn.", "third")
        agent.say("One ", "first")
        whole(agent, "second", "two", " ")
        agent.say("three", "second")
        agent.update("agent_message", messageId="second")
        agent.update("agent_message", messageId="third", content=None)
        agent.update("agent_thought", messageId="first", content=[])
        agent.say(".", ["no", "id"])

    assert (await outcome_after(play)).text == "One two three."


async def test_a_replaced_message_gives_its_room_back_and_messages_are_capped(monkeypatch):
    def play(agent):
        agent.say("123456", "a")
        whole(agent, "a", "abc")
        agent.say("de", "b")
        agent.say("lost", "c")
        whole(agent, "c", "lost")
        agent.say("fg", "b")

    monkeypatch.setattr(evidence, "MAX_TEXT_CHARS", 6)
    monkeypatch.setattr(text, "MAX_MESSAGES", 2)
    outcome = await outcome_after(play)
    assert (outcome.text, outcome.dropped_text_chars) == ("abcdef", 9)


async def test_null_resets_a_tool_calls_field_and_any_mention_creates_a_call():
    def play(agent):
        agent.tool("reset", "in_progress", title="Read", kind="read")
        agent.tool("reset", None, title=None, kind=None)
        agent.tool("kept", "paused", title="Edit", kind="edit")
        agent.update("tool_call_update", toolCallId="kept")
        agent.update("tool_call_content_chunk", toolCallId="new", status="completed")
        agent.update("tool_call", toolCallId="only-in-v1")

    calls = (await outcome_after(play)).tool_calls
    assert [(each.id, each.status, each.title, each.kind) for each in calls] == [
        ("reset", "pending", None, "other"),
        ("kept", "paused", "Edit", "edit"),
        ("new", "pending", None, None),
    ]


async def test_the_two_carriers_of_usage_are_never_added():
    def play(agent):
        agent.update("token_usage", usage={"totalTokens": 5})
        agent.update("token_usage", usage={"totalTokens": 6})
        agent.update("usage_update", cumulativeUsage={"totalTokens": 500})

    summed, reported = await outcome_after(play), await outcome_after(play, usage=USAGE)
    assert (summed.usage.total_tokens, summed.usage_source) == (11, "token_usage")
    assert (reported.usage, reported.usage_source) == (KEPT_USAGE, "response")


@pytest.mark.parametrize(("patch", "is_kept"), [({"used": 1}, True), ({"cost": None}, False)])
async def test_a_cost_stays_until_it_is_cleared(patch, is_kept):
    def play(agent):
        agent.update("usage_update", cost={"amount": 2, "currency": "credits"})
        agent.update("usage_update", **patch)

    assert bool((await outcome_after(play)).cost) == is_kept


async def test_a_permission_request_updates_its_tool_call_and_if_withdrawn_is_cancelled():
    async def ponder(request):
        asked.append(request)
        await anyio.sleep_forever()

    asked, seen, call = [], [], {"toolCallId": "edit", "title": "Edit"}
    async with scene_v2(ponder) as agent:
        turn = await agent.start(on_update=lambda update: seen.append(update["sessionUpdate"]))
        agent.insert()
        agent.ask(7, subject={"type": "tool_call", "toolCall": call}, description="It is risky.")
        await settle()
        agent.emit(method="$/cancel_request", params={"requestId": 7})
        agent.idle()
        outcome = await outcome_of(turn)
    assert [(each.title, each.description, each.tool_call) for each in asked] == [
        ("May I?", "It is risky.", call)
    ]
    assert (agent.heard, outcome.tool_calls[0].title) == (["prompt", "cancelled"], "Edit")
    assert seen == ["user_message", "state_update", "state_update"]
