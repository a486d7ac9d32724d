"""The reference client against the reference agent: every row of both stop-reason tables."""

import json
from contextlib import asynccontextmanager, suppress

import anyio
import pytest

import acp_turn
from acp_turn.agent import Agent, Stop
from acp_turn_model.common.stop_reasons import ANSWER_FOR_CAUSE
from acp_turn_tools.run.bundled_engine import SCENARIOS, ScriptedEngine
from support.raw_client import check_agent_frames
from support.scene import virtual_time  # noqa: F401

pytestmark = pytest.mark.anyio


@asynccontextmanager
async def session_with(agent, rewrite=lambda line: line):
    """`rewrite` changes the agent's lines on their way, for rows that ours never causes."""
    to_agent, agent_reads = anyio.create_memory_object_stream(100)
    agent_writes, written = anyio.create_memory_object_stream(100)
    relayed, from_agent = anyio.create_memory_object_stream(100)
    exchange = []

    async def relay():
        with written, relayed, suppress(anyio.BrokenResourceError):
            async for line in written:
                exchange.append(("agent", json.loads(line)))
                if not (line := rewrite(line)):
                    return
                await relayed.send(line)

    def tap(direction, line):
        if direction == "sent":
            exchange.append(("client", json.loads(line)))

    async with anyio.create_task_group() as group:
        group.start_soon(agent.serve, agent_reads, agent_writes)
        group.start_soon(relay)
        async with acp_turn.connect(from_agent, to_agent, tap=tap) as connected:
            yield await connected.new_session()
    check_agent_frames(exchange)


def stopping_with(cause):
    async def engine(run):
        run.spend(input_tokens=10, output_tokens=2)
        raise Stop(cause)

    return Agent(engine)


async def working(run):
    run.spend(input_tokens=10, output_tokens=2)
    async with run.tool("Wait"):
        await anyio.sleep_forever()


# The cause, the stop reason, the verdict, and the stop condition with a snapshot and without.
ROWS = [
    ("done", "end_turn", "completed", None, None),
    ("max_total_turns", "max_turn_requests", "truncated", "max_turns", "max_turns"),
    ("max_total_tokens", "max_tokens", "truncated", "max_total_tokens", "max_output_tokens"),
    ("token_budget", "max_tokens", "truncated", "max_output_tokens", "max_output_tokens"),
    ("compaction_failed", "max_tokens", "truncated", "compaction_failed", "max_output_tokens"),
    ("depth_limit", "end_turn", "completed", None, None),
    ("refusal", "refusal", "refused", "refusal", "refusal"),
    ("cancelled", "cancelled", "cancelled", "agent_cancelled", "agent_cancelled"),
    ("error", None, "failed", "agent_error", "agent_error"),
]


def test_the_rows_cover_every_cause():
    assert [row[0] for row in ROWS] == list(ANSWER_FOR_CAUSE)


@pytest.mark.parametrize(("cause", "stop_reason", "verdict", "exact", "generic"), ROWS)
async def test_each_cause_reaches_its_stop_condition(cause, stop_reason, verdict, exact, generic):
    async with session_with(stopping_with(cause)) as session:
        outcome = await session.turn("Go").run()
    assert (outcome.cause, outcome.stop_reason) == (cause, stop_reason)
    assert (outcome.verdict, outcome.stop_condition) == (verdict, exact)
    assert outcome.usage.total_tokens == 12

    async with session_with(stopping_with(cause), replacing(b"last_stop", b"other")) as session:
        outcome = await session.turn("Go").run()
    assert (outcome.cause, outcome.verdict, outcome.stop_condition) == (None, verdict, generic)


def replacing(old, new):
    return lambda line: line.replace(old, new)


@pytest.mark.parametrize(
    ("cause", "rewrite", "expected"),
    [
        (
            "max_total_turns",
            replacing(b"max_turn_requests", b"end_turn"),
            ("end_turn", "truncated", "max_turns"),
        ),
        (
            "compaction_failed",
            replacing(b"max_tokens", b"end_turn"),
            ("end_turn", "truncated", "compaction_failed"),
        ),
        ("error", replacing(b"-32603", b"-32800"), (None, "cancelled", "agent_cancelled")),
        ("done", replacing(b"end_turn", b"tired"), ("tired", "unknown", "unknown_stop_reason")),
        ("done", replacing(b"stopReason", b"other"), (None, "unknown", "unknown_stop_reason")),
        (
            "done",
            lambda line: b"stopReason" not in line and line,
            (None, "failed", "connection_lost"),
        ),
    ],
)
async def test_the_rows_that_only_another_agent_causes(cause, rewrite, expected):
    async with session_with(stopping_with(cause), rewrite) as session:
        outcome = await session.turn("Go").run()
    assert (outcome.stop_reason, outcome.verdict, outcome.stop_condition) == expected


@pytest.mark.parametrize(
    ("deadline", "verdict", "stop_condition"),
    [
        ({"wall": 0.2}, "timed_out", "wall_timeout"),
        ({"idle": 0.1}, "timed_out", "idle_timeout"),
        ({}, "cancelled", "user_cancelled"),
    ],
)
async def test_a_trigger_outranks_the_answer_and_keeps_it(deadline, verdict, stop_condition):
    async with session_with(Agent(working)) as session:
        on_update = None if deadline else lambda _: turn.cancel()
        turn = session.turn("Go", acp_turn.Deadlines(**deadline, cleanup=60), on_update=on_update)
        outcome = await turn.run()
    assert (outcome.verdict, outcome.stop_condition) == (verdict, stop_condition)
    assert (outcome.stop_reason, outcome.usage.total_tokens) == ("cancelled", 12)
    assert outcome.terminal_trajectory_complete


async def test_an_abort_is_the_trigger():
    async with session_with(Agent(working)) as session:
        with anyio.CancelScope() as caller:
            turn = session.turn("Go", on_update=lambda _: caller.cancel())
            await turn.run()
    assert (turn.outcome.verdict, turn.outcome.stop_condition) == ("cancelled", "aborted")


@pytest.mark.parametrize(
    ("name", "cause", "tools", "output_tokens"),
    [
        ("long-tool", "done", ["completed"], 16),
        ("finish", "done", ["completed"], 16),
        ("permission", "done", ["failed"], 16),
        ("max-total-turns", "max_total_turns", ["completed"] * 3, 18),
        ("max-total-tokens", "max_total_tokens", ["completed"] * 5, 30),
        ("token-budget", "token_budget", ["completed"] * 3, 20),
        ("compaction-failed", "compaction_failed", ["completed"] * 3, 30),
        ("depth-limit", "done", ["completed"] * 2, 14),
        ("refusal", "refusal", [], 2),
        ("error", "error", ["completed"], 6),
    ],
)
async def test_each_bundled_scenario_works_its_way_to_its_end(name, cause, tools, output_tokens):
    agent = Agent(ScriptedEngine(SCENARIOS[name], tool_seconds=0), SCENARIOS[name].limits)
    updates = []
    async with session_with(agent) as session:
        outcome = await session.turn("Go", on_update=updates.append).run()
    assert (outcome.cause, outcome.usage.output_tokens) == (cause, output_tokens)
    assert [call.status for call in outcome.tool_calls] == tools
    assert ("The child stopped: depth_limit" in str(updates)) == (name == "depth-limit")
