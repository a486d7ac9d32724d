"""Two sentences of SPEC.md that no script can show, since each port has its own caps and waits."""

import sys

import anyio
import pytest

from acp_turn.client import late
from acp_turn.rpc import process
from acp_turn.wire.v1 import decode_answer
from acp_turn_model.timed import frames


def test_a_late_answer_is_kept_past_the_cap():
    evidence, answer = late.LateEvidence(), frames.answer(1, "cancelled", usage=frames.usage(5, 1))
    assert not evidence.keep_update(frames.say("Late."), late.MAX_LATE_BYTES)
    evidence.keep_answer(decode_answer(answer), answer)
    assert (evidence.frames, evidence.usage.total_tokens) == ([answer], 6)


@pytest.mark.anyio
async def test_the_close_waits_no_longer_than_the_agent_lives(monkeypatch):
    monkeypatch.setattr(process, "WAIT_BEFORE_SIGTERM_S", 40)
    monkeypatch.setattr(process, "WAIT_BEFORE_SIGKILL_S", 40)
    async with process.open_process([sys.executable, "-c", "open(0).read()"], None, None):
        began = anyio.current_time()
    assert anyio.current_time() - began < 40
