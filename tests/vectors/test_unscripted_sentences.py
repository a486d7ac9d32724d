"""A sentence of SPEC.md that no script can show."""

import sys

import anyio
import pytest

from acp_turn.rpc import process


@pytest.mark.anyio
async def test_the_close_waits_no_longer_than_the_agent_lives(monkeypatch):
    monkeypatch.setattr(process, "WAIT_BEFORE_SIGTERM_S", 40)
    monkeypatch.setattr(process, "WAIT_BEFORE_SIGKILL_S", 40)
    async with process.open_process([sys.executable, "-c", "open(0).read()"], None, None):
        began = anyio.current_time()
    assert anyio.current_time() - began < 40
