"""A plain update callback holds the loop for one slice at a time, and no longer."""

import pytest
from anyio.lowlevel import checkpoint

from acp_turn.client.callbacks import LONGEST_SLICE_S
from acp_turn_model.timed import frames as f
from acp_turn_model.timed.reading import bytes_of
from support.scene import block_the_loop, outcome_of, scene

pytestmark = pytest.mark.anyio


async def test_other_tasks_run_between_slices_and_not_within_one():
    calls, seen_by_another_task = [], set()

    def slow(update):
        calls.append(update)
        block_the_loop(0.4 * LONGEST_SLICE_S)  # so that the third call ends a slice

    async with scene() as agent:
        turn = await agent.start(on_update=slow, wall=100, cleanup=0)
        agent.write(9 * bytes_of(f.say(".", "s1"), "utf-8"))  # in one read
        for _ in range(100):
            seen_by_another_task.add(len(calls))
            await checkpoint()
        await outcome_of(turn)
    assert len(calls) == 9
    assert seen_by_another_task - {0, 9}
    assert seen_by_another_task <= {0, 3, 6, 9}
