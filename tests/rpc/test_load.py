"""The connection under load, on streams in memory."""

import math

import anyio
import pytest
from anyio.lowlevel import checkpoint

from acp_turn.rpc import connection as module
from acp_turn.rpc.connection import Connection

pytestmark = pytest.mark.anyio


@pytest.fixture
async def ends():
    """Our two streams, and the peer's. The peer has no buffer, so a write waits for its read."""
    to_us, receive = anyio.create_memory_object_stream(math.inf)
    send, from_us = anyio.create_memory_object_stream(0)
    with to_us, from_us:
        yield receive, send, to_us, from_us


def ignore(*_):
    pass


async def test_our_own_requests_wait_for_room_but_responses_are_capped(ends, monkeypatch):
    monkeypatch.setattr(module, "MAX_QUEUED_BYTES", 10_000)
    receive, send, _, from_us = ends
    connection = Connection(receive, send, peer="agent")
    async with connection.open(ignore, ignore):
        for _ in range(20):
            connection.request("session/prompt", {"image": "A" * 4000}, ignore)
        assert [len(await from_us.receive()) > 4000 for _ in range(20)] == [True] * 20
        assert not connection.lost
        for _ in range(20):
            connection.respond("A" * 4000, {})
        await anyio.wait_all_tasks_blocked()
        assert "past its cap" in connection.lost


@pytest.mark.parametrize("line", [b"\n", b"x\n", b"{}\n"])
async def test_a_flood_of_short_lines_leaves_room_for_other_tasks(ends, line):
    receive, send, to_us, _ = ends
    seen = []
    connection = Connection(receive, send, peer="agent", tap=lambda _, line: seen.append(line))
    async with connection.open(ignore, ignore):
        for _ in range(4):
            to_us.send_nowait(line * 60_000)
        while not seen:
            await checkpoint()
        assert len(seen) <= 1500
        await connection.catch_up()  # A timer waits for this before it fires.
        assert len(seen) <= 10_000


async def test_a_response_that_was_forgotten_is_ignored(ends):
    receive, send, to_us, from_us = ends
    responses = []
    connection = Connection(receive, send, peer="client")
    async with connection.open(ignore, ignore):
        early, late, _ = (
            connection.request("ask", {}, lambda message, _: responses.append(message["id"]))
            for _ in range(3)
        )
        connection.forget(early)
        for _ in range(3):
            await from_us.receive()
        connection.forget(late)
        for id in range(3):
            to_us.send_nowait(b'{"jsonrpc": "2.0", "id": %d, "result": null}\n' % id)
    assert responses == [2]
