"""What goes into an outcome."""

import gc
import json
import weakref

import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from acp_turn import Outcome, Usage
from acp_turn.client.evidence import Evidence
from acp_turn.client.late import MAX_LATE_BYTES
from acp_turn.wire.common import USAGE_FIELDS, decode_answer
from support.scene import KEPT_USAGE, USAGE, outcome_of, scene, settle

pytestmark = pytest.mark.anyio


async def test_the_answers_usage_replaces_the_updates_and_is_never_added_to_them():
    async with scene() as agent:
        turn = await agent.start()
        agent.update("token_usage", usage={"totalTokens": 7})
        agent.answer(usage=USAGE)
        outcome = await outcome_of(turn)
    assert (outcome.usage, outcome.usage_source) == (KEPT_USAGE, "response")


async def test_updates_are_summed_and_a_count_that_one_lacks_is_absent():
    async with scene() as agent:
        turn = await agent.start(wall=1)
        agent.update("token_usage", usage=USAGE)
        agent.update("token_usage", usage={"totalTokens": "many"})
        agent.update("token_usage", usage={"totalTokens": 5, "outputTokens": 2, "thoughtTokens": 1})
        outcome = await outcome_of(turn)
    assert outcome.usage == Usage(total_tokens=35, output_tokens=12)
    assert outcome.usage_source == "token_usage"


async def test_each_turn_reports_its_usage_as_sent_whether_cumulative_or_zero():
    async with scene() as agent:
        for total in 100, 250, 0:
            turn = await agent.start()
            agent.answer(usage={"totalTokens": total})
            assert (await outcome_of(turn)).usage == Usage(total_tokens=total)


@pytest.mark.parametrize(
    "usage", [None, {}, [], "5", *({"totalTokens": n} for n in (-1, 1.5, True, "5", None, 2**53))]
)
async def test_a_malformed_usage_costs_only_the_usage(usage):
    async with scene() as agent:
        turn = await agent.start()
        agent.answer("max_tokens", usage=usage)
        outcome = await outcome_of(turn)
    assert (outcome.stop_reason, outcome.usage) == ("max_tokens", None)


async def test_an_error_carries_its_usage_and_cause_in_its_data():
    data = {"usage": USAGE, "_meta": {"a": 1, "b": {"last_stop_reason": "error"}}}
    async with scene() as agent:
        turn = await agent.start()
        agent.respond(error={"code": -32603, "message": "The model failed", "data": data})
        outcome = await outcome_of(turn)
    assert (outcome.verdict, outcome.usage, outcome.cause) == ("failed", KEPT_USAGE, "error")
    assert dict(outcome.error) == {"code": -32603, "message": "The model failed", "data": data}


async def test_tool_calls_are_patched_and_never_reopened_or_closed_by_us():
    async with scene() as agent:
        turn = await agent.start()
        agent.tool("unannounced", "in_progress", title="Read", kind="read")
        agent.tool("unannounced")
        agent.tool("final", "completed")
        agent.tool("final", "in_progress")
        agent.tool("bare")
        agent.answer()
        first = await outcome_of(turn)
        turn = await agent.start()
        agent.tool("final", "pending")
        agent.answer()
        second = await outcome_of(turn)
    assert [(call.id, call.title, call.display_status) for call in first.tool_calls] == [
        ("unannounced", "Read", "in_progress"),
        ("final", None, "completed"),
        ("bare", None, "pending"),
    ]
    assert (first.verdict, first.terminal_trajectory_complete) == ("completed", False)
    assert first.pending_tool_call_ids == ("unannounced", "bare")
    assert second.pending_tool_call_ids == ("final",)


async def test_the_text_is_the_message_alone_with_split_characters_rejoined():
    async with scene() as agent:
        turn = await agent.start()
        agent.update("agent_thought_chunk", content={"type": "text", "text": "Hmm."})
        agent.update("agent_message_chunk", content={"type": "image", "data": ""})
        agent.say("Another session's.", session="s2")
        for chunk in "Hi \ud83d", "\ude00 \ud83d":
            agent.say(chunk)
        agent.answer()
        outcome = await outcome_of(turn)
    assert outcome.text == json.loads(outcome.to_json())["text"] == "Hi \N{GRINNING FACE} \ufffd"


async def test_updates_behind_the_answer_are_kept_apart_up_to_a_cap():
    async with scene() as agent:
        turn = await agent.start()
        agent.answer()
        agent.tool("late")
        for _ in range(3):
            agent.say("x" * (MAX_LATE_BYTES * 2 // 3))
        await settle()
    assert (turn.outcome.tool_calls, turn.outcome.text) == ((), "")
    assert (len(turn.late.frames), turn.late.dropped) == (2, 2)


KEYS = "usage _meta last_stop_reason stopReason code message data content type text toolCallId"
WORDS = st.sampled_from([*KEYS.split(), "status", "title", "completed", "\ud800", *USAGE_FIELDS])
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-9, 9) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=4),
    max_leaves=8,
)
OBJECT = st.dictionaries(WORDS, ANY_JSON, max_size=5)
OUTCOME_SCHEMA = Draft202012Validator(Outcome.model_json_schema(mode="serialization"))
NAME = st.sampled_from(["agent_message_chunk", "tool_call", "token_usage", []])


@given(st.lists(st.tuples(NAME, OBJECT), max_size=3), st.sampled_from(["result", "error"]), OBJECT)
def test_any_json_from_an_agent_gives_an_outcome_that_fits_its_schema(updates, key, body):
    evidence = Evidence()
    for name, fields in updates:
        evidence.add_update({"sessionUpdate": name, **fields})
    evidence.answer = decode_answer({key: body})
    outcome = Outcome.of(
        evidence, None, None, abandoned_tasks=0, undelivered_updates=0, elapsed_s=0
    )
    assert outcome.verdict != "completed"
    OUTCOME_SCHEMA.validate(json.loads(outcome.to_json()))


async def test_an_id_or_a_code_may_be_written_as_a_float_and_infinity_stays_json():
    async with scene() as agent:
        turn = await agent.start()
        id = agent.written[-1]["id"]
        error = '{"code": -32800.0, "message": "Infinity", "data": 1e999}'
        agent.write(f'{{"jsonrpc": "2.0", "id": {id}.0, "error": {error}}}\n'.encode())
        outcome = json.loads((await outcome_of(turn)).to_json())
    assert outcome["stop_condition"] == "agent_cancelled"
    assert outcome["error"] == {"code": -32800, "message": "Infinity", "data": None}


async def test_a_session_does_not_hold_on_to_a_turn_that_was_answered():
    async with scene() as agent:
        turn = await agent.start()
        agent.answer()
        outcome = weakref.ref(await outcome_of(turn))
        del turn
        await settle()
        gc.collect()
        assert outcome() is None
