"""The agent answers, whatever its engine does."""

import asyncio
import sys
import threading

import anyio
import pytest

from acp_turn.agent import Agent, Limits, Stop
from support.raw_client import serving

pytestmark = pytest.mark.anyio

SPENT = {"inputTokens": 10, "outputTokens": 2, "totalTokens": 12}
ABANDONED = {
    "stopReason": "cancelled",
    "usage": SPENT,
    "_meta": {"acp-turn/session-v1": {"last_stop_reason": "cancelled", "engine_running": True}},
}


async def in_a_thread(release):
    await anyio.to_thread.run_sync(release.wait, 60)


async def in_a_shield(release):
    with anyio.CancelScope(shield=True):
        await anyio.to_thread.run_sync(release.wait, 60, abandon_on_cancel=True)


def stuck_once(wait, release):
    async def engine(run):
        if run.session.memory.setdefault("first", run) is run:
            run.spend(input_tokens=10, output_tokens=2)
            async with run.tool("Count"):
                await wait(release)

    return engine


async def abandon(client):
    prompt = client.prompt()
    await client.read()
    await anyio.wait_all_tasks_blocked()
    client.cancel()
    assert await client.answer(prompt) == ABANDONED


@pytest.mark.parametrize("wait", [in_a_thread, in_a_shield])
async def test_a_stuck_engine_is_answered_for_and_its_session_waits_until_it_stops(wait):
    release = threading.Event()
    async with serving(stuck_once(wait, release), grace=0.01) as client:
        await abandon(client)
        assert "has not yet stopped" in (await client.turn())["message"]
        release.set()
        await client.reaches("answered")
        assert (await client.turn())["stopReason"] == "end_turn"
        assert [status for _, status in client.tool_statuses] == ["in_progress", "failed"]


async def test_closing_and_loading_a_session_starts_no_second_engine_beside_a_stuck_one():
    async def load(request):
        pass

    release = threading.Event()
    engine = stuck_once(in_a_thread, release)
    async with serving(engine, grace=0.01, handlers={"session/load": load}) as client:
        await abandon(client)
        where = {"sessionId": client.session, "cwd": "/"}
        assert await client.answer(client.request("session/close", **where)) == {}
        assert (await client.answer(client.request("session/load", **where)))["code"] == -32600
        release.set()
        await client.reaches("idle")
        assert await client.answer(client.request("session/load", **where)) == {}


@pytest.mark.parametrize("grace", [0, -1, float("nan"), float("inf")])
def test_the_grace_must_be_a_time(grace):
    with pytest.raises(ValueError, match="grace must be"):
        Agent(in_a_thread, grace=grace)


async def leave():
    sys.exit(3)


async def exits_in_a_task_group(run):
    async with anyio.create_task_group() as group:
        group.start_soon(leave)
        group.start_soon(anyio.sleep_forever)


async def exits_in_a_thread(run):
    await anyio.to_thread.run_sync(sys.exit, 3)


async def exits_in_a_native_group(run):
    async with asyncio.TaskGroup() as group:
        group.create_task(leave())


async def exits_in_a_gather(run):
    await asyncio.gather(leave())


async def raises_no_exception(run):
    raise GeneratorExit(3)


async def assert_fails_twice(fail):
    async def engine(run):
        run.spend(input_tokens=10, output_tokens=2)
        await fail(run)

    async with serving(engine) as client:
        for _ in range(2):
            error = await client.turn()
            assert (error["code"], error["data"]["usage"]) == (-32603, SPENT)
            assert error["message"].endswith("Exit: 3")


@pytest.mark.parametrize("fail", [exits_in_a_task_group, exits_in_a_thread, raises_no_exception])
async def test_an_exit_is_an_error_answer_and_the_agent_lives_on(fail):
    await assert_fails_twice(fail)


@pytest.mark.parametrize("anyio_backend", ["asyncio"])
@pytest.mark.parametrize("fail", [exits_in_a_native_group, exits_in_a_gather])
async def test_so_is_an_exit_in_one_of_asyncios_own_tasks(fail):
    await assert_fails_twice(fail)


async def test_a_limit_outranks_an_exit():
    async def engine(run):
        try:
            run.begin_model_call()
        except Stop:
            sys.exit("out of turns")

    async with serving(engine, Limits(max_total_turns=0)) as client:
        assert (await client.turn())["stopReason"] == "max_turn_requests"


async def test_an_interrupt_is_answered_and_then_stops_the_agent():
    async def engine(run):
        raise KeyboardInterrupt

    async with serving(engine) as client:
        assert (await client.turn())["message"] == "KeyboardInterrupt"
        with pytest.raises(anyio.EndOfStream):
            await client.read()
