"""What widely used agents say in `_meta`. The frames are written out, to check the table."""

import pytest

from acp_turn import Cost, Usage
from support.scene import KEPT_USAGE, USAGE, outcome_of, scene

pytestmark = pytest.mark.anyio


def thread_status(agent, status):
    agent.update("session_info_update", _meta={"codex": {"threadStatus": {"type": status}}})


@pytest.mark.parametrize(
    ("statuses", "reason", "verdict"),
    [
        (["active", "systemError"], "end_turn", "failed"),
        (["active", "idle"], "end_turn", "completed"),
        (["systemError", "active", "idle"], "end_turn", "completed"),
        (["active", "systemError"], "cancelled", "cancelled"),
    ],
)
async def test_codex_hides_a_failure_behind_end_turn(statuses, reason, verdict):
    async with scene() as agent:
        turn = await agent.start()
        for status in statuses:
            thread_status(agent, status)
        agent.update("session_info_update", _meta={"codex": {"archived": False}})
        agent.answer(reason, usage=USAGE)
        outcome = await outcome_of(turn)
    assert (outcome.verdict, outcome.stop_reason, outcome.usage) == (verdict, reason, KEPT_USAGE)


async def test_a_session_failure_in_the_answer_is_a_failure_and_its_details_are_kept():
    meta = {"jetbrains": {"air": {"sessionFailure": {"severity": "error", "title": "HTTP 400"}}}}
    async with scene() as agent:
        turn = await agent.start()
        agent.answer(_meta=meta)
        outcome = await outcome_of(turn)
    assert (outcome.stop_condition, outcome.cause, outcome.meta) == ("agent_error", "error", meta)


async def test_qwen_reports_each_model_request_in_an_empty_chunk():
    async with scene() as agent:
        turn = await agent.start()
        for _ in range(2):
            empty = {"type": "text", "text": ""}
            agent.update("agent_message_chunk", content=empty, _meta={"usage": USAGE})
        agent.answer()
        outcome = await outcome_of(turn)
    assert outcome.usage == Usage(total_tokens=60, input_tokens=40, output_tokens=20)
    assert outcome.usage_source == "update_meta"


async def test_the_latest_valid_cost_is_kept_and_never_summed():
    async with scene() as agent:
        turn = await agent.start()
        for amount in 0.25, 2, "3", True, 10**400:
            agent.update("usage_update", used=1, size=9, cost={"amount": amount, "currency": "USD"})
        agent.update("usage_update", used=2, size=9)
        agent.answer()
        outcome = await outcome_of(turn)
    assert (outcome.cost, outcome.usage) == (Cost(amount=2, currency="USD"), None)


@pytest.mark.parametrize("meta", [None, 3, [], {"codex": 3, "usage": []}, {"\ud83d": "\ud83d"}])
async def test_an_odd_meta_costs_nothing(meta):
    async with scene() as agent:
        turn = await agent.start()
        agent.update("plan", _meta=meta)
        agent.answer(_meta=meta)
        outcome = await outcome_of(turn)
    assert '"verdict": "completed"' in outcome.to_json()
    assert outcome.meta == (meta if isinstance(meta, dict) else None)
