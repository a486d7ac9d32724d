"""asyncio's own cancellation goes through anyio's shields. An abort must hold all the same."""

import asyncio

import pytest

from support.scene import JumpingLoop, outcome_of, scene, settle

pytestmark = pytest.mark.anyio


@pytest.fixture
def anyio_backend():
    return "asyncio", {"loop_factory": JumpingLoop}


async def by_timeout(work):
    async with asyncio.timeout(1):
        await work


async def by_wait_for(work):
    await asyncio.wait_for(work, 1)


async def by_task_cancel(work):
    task = asyncio.ensure_future(work)
    await asyncio.sleep(1)
    task.cancel()
    await asyncio.wait([task])
    if task.cancelled():
        raise TimeoutError


@pytest.mark.parametrize("abort", [by_timeout, by_wait_for, by_task_cancel])
async def test_an_aborted_turn_sends_its_cancel_and_the_connection_lives_on(abort):
    async with scene() as agent:
        turn = agent.session.turn("Work.")
        with pytest.raises(TimeoutError):
            await abort(turn.run())
        assert (turn.phase, turn.outcome.stop_condition) == ("done", "aborted")
        agent.answer("cancelled")
        await settle()
        second = await agent.start()
        agent.answer()
        assert (await outcome_of(second)).verdict == "completed"
    assert agent.heard == ["prompt", "cancel", "prompt"]


@pytest.mark.parametrize("abort", [by_timeout, by_wait_for, by_task_cancel])
async def test_an_abort_around_the_whole_connection_still_sends_the_cancel(abort):
    seen = {}

    async def work():
        async with scene() as seen["agent"]:
            await seen["agent"].session.turn("Work.").run()

    with pytest.raises(TimeoutError):
        await abort(work())
    assert seen["agent"].heard == ["prompt", "cancel"]


async def test_a_second_cancel_cuts_the_drain_short_but_leaves_an_outcome():
    async with scene() as agent:
        turn = agent.session.turn("Work.", on_update=lambda update: asyncio.sleep(100))
        task = asyncio.create_task(turn.run())
        await settle()
        agent.say("so far")
        for _ in range(2):
            await asyncio.sleep(0.1)
            task.cancel()
        await asyncio.wait([task])
    assert (task.cancelled(), turn.outcome.text, turn.outcome.elapsed_s) == (True, "so far", 0.2)


async def test_a_callback_that_awaits_a_cancelled_future_has_only_raised():
    dialog = asyncio.Future()
    dialog.cancel()
    async with scene(on_permission=lambda request: dialog) as agent:
        turn = await agent.start(on_update=lambda update: dialog)
        agent.say("Hello")
        agent.ask()
        await settle()
        agent.answer()
        assert (await outcome_of(turn)).verdict == "completed"
    assert agent.heard == ["prompt", "no"]
