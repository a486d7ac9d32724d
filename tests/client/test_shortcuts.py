"""The quick ways of the client give what the plain ways give."""

import json
import pickle

import pytest

from acp_turn import ToolCall
from support.scene import outcome_of, scene

pytestmark = pytest.mark.anyio

UPDATE = {"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": "Hi"}}
FRAME = {
    "jsonrpc": "2.0",
    "method": "session/update",
    "params": {"sessionId": "s1", "update": UPDATE},
}


@pytest.mark.parametrize(
    ("change", "text"),
    [
        ({}, "Hi"),
        ({"trace": "\ud800"}, "Hi"),
        ({"params": FRAME["params"] | {"_meta": {"a": "\ud800", "b": float("nan")}}}, "Hi"),
        ({"id": 5}, ""),
        ({"id": None}, ""),
        ({"jsonrpc": "1.0"}, ""),
        ({"method": "session/other"}, ""),
        ({"params": FRAME["params"] | {"sessionId": "another"}}, ""),
    ],
)
async def test_an_update_counts_by_what_it_is_whichever_way_it_is_read(change, text):
    async with scene() as agent:
        turn = await agent.start()
        agent.write(json.dumps(FRAME | change).encode() + b"\n")
        agent.answer()
        assert (await outcome_of(turn)).text == text


async def test_an_outcomes_tool_call_is_like_one_that_pydantic_made():
    async with scene() as agent:
        turn = await agent.start()
        agent.tool("a", "failed", title="Read")
        agent.answer()
        [call] = (await outcome_of(turn)).tool_calls
    made = ToolCall(id="a", title="Read", kind=None, status="failed", display_status="failed")
    assert call.__getstate__() == made.__getstate__()
    assert pickle.loads(pickle.dumps(call)) == call.model_copy() == made
