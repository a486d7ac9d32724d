"""The reference client against real processes that misbehave, on real pipes and real time."""

import asyncio
import json
import os
import resource
import socket
import subprocess
import sys
import threading
import time
from contextlib import asynccontextmanager

import anyio
import pytest
from anyio.abc import UNIXSocketStream
from trio.testing import MockClock

import acp_turn
from acp_turn import AuthenticationRequired, Deadlines, HandshakeFailed, SpawnFailed
from support.processes import survivors
from support.unruly_agent import command

pytestmark = pytest.mark.anyio

SLACK_S = 30  # for a loaded machine


def descriptors():
    return set(os.listdir("/dev/fd"))  # noqa: PTH208


@pytest.fixture
def session_with(tmp_path, monkeypatch):
    """Every use also checks that no process and no descriptor is left behind."""
    monkeypatch.setattr("acp_turn.rpc.process.WAIT_BEFORE_SIGTERM_S", 0.1)
    monkeypatch.setattr("acp_turn.rpc.process.WAIT_BEFORE_SIGKILL_S", 0.1)

    @asynccontextmanager
    async def session_with(fault, **options):
        before = descriptors()
        try:
            async with acp_turn.spawn(command(fault, tmp_path), **options) as agent:
                yield await agent.new_session()
        finally:
            assert (survivors(tmp_path), descriptors() - before) == ([], set())

    return session_with


@pytest.mark.parametrize(
    "fault",
    [
        "floods stderr",
        "logs to stdout",
        "exits without a line feed",
        "ignores SIGTERM",
        "leaves a child",
    ],
)
async def test_a_turn_completes_although_the_agent(session_with, fault):
    async with session_with(fault) as session:
        outcome = await session.turn("Work.", Deadlines(wall=30)).run()
    assert (outcome.verdict, outcome.text, outcome.usage.total_tokens) == (
        "completed",
        "so far",
        30,
    )


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("closes stdout", "the agent closed its output"),
        ("dies mid-frame", "Its stderr ends:\nOut of memory"),
        ("dies while a child holds its pipe", "the agent exited with status 3"),
        ("sends an endless line", "the frame cap of 64 MiB"),
        ("asks and never reads", "the writer's queue is past its cap of 64 MiB"),
    ],
)
async def test_a_lost_connection_keeps_the_evidence_and_names_its_cause(session_with, fault, cause):
    async with session_with(fault) as session:
        outcome = await session.turn("Work.", Deadlines(wall=60)).run()
    assert (outcome.stop_condition, outcome.text) == ("connection_lost", "so far")
    assert (outcome.usage.total_tokens, outcome.usage_source) == (7, "token_usage")
    assert cause in outcome.error.message


async def test_frames_of_many_megabytes_pass_both_ways(session_with):
    prompt = "é\n" * 1_000_000
    async with session_with("sends large frames") as session:
        assert (await session.turn(prompt).run()).text == "so far" + prompt


async def test_a_stdin_closed_before_the_prompt_fails_the_turn(session_with):
    async with session_with("closes stdin at once") as session:
        outcome = await session.turn("Work.").run()
    assert outcome.error.message == "the prompt could not be written: the agent closed its input"


async def test_a_stdin_closed_before_the_cancel_still_leaves_the_grace(session_with, tmp_path):
    def tell_the_agent(phase):  # It answers once the grace has begun.
        (tmp_path / phase).touch()

    async with session_with("closes stdin") as session:
        turn = session.turn("Work.", Deadlines(wall=0.3, cleanup=30), on_phase=tell_the_agent)
        outcome = await turn.run()
    assert (outcome.verdict, outcome.usage.total_tokens) == ("timed_out", 30)


@pytest.mark.parametrize("fault", ["never reads", "deaf", "floods"])
async def test_the_budget_holds_against_an_agent_that(session_with, fault):
    async with session_with(fault) as session:
        turn = session.turn("x" * 1_000_000, Deadlines(wall=0.2, cleanup=0.4), on_update=len)
        outcome = await turn.run()
    assert (outcome.verdict, outcome.stop_reason) == ("timed_out", None)
    assert 0.4 <= outcome.elapsed_s < 0.6 + SLACK_S


async def test_an_answer_within_a_flood_is_found_and_the_rest_only_counted(session_with):
    async with session_with("floods and answers") as session:
        turn = session.turn("Work.", Deadlines(wall=0.1, cleanup=30))
        outcome = await turn.run()
        while not turn.late.dropped:  # noqa: ASYNC110
            await anyio.sleep(0.01)
    assert (outcome.stop_reason, outcome.usage.total_tokens) == ("cancelled", 30)
    assert 0 < len(turn.late.frames) < 10_000


@pytest.mark.parametrize("deadline", ["wall", "idle"])
async def test_an_answer_that_came_while_the_loop_was_blocked_is_in_time(
    session_with, tmp_path, deadline
):
    def block_the_loop(direction, line):
        if direction == "sent" and b"session/prompt" in line:
            group.start_soon(block)

    async def block():
        while not (tmp_path / "answered").exists():
            time.sleep(0.01)  # noqa: ASYNC251
        time.sleep(0.2)  # noqa: ASYNC251

    async with (
        anyio.create_task_group() as group,
        session_with("answers a little later", tap=block_the_loop) as session,
    ):
        outcome = await session.turn("Work.", Deadlines(**{deadline: 0.2})).run()
    assert (outcome.verdict, outcome.elapsed_s > 0.2) == ("completed", True)


async def test_an_abort_reaches_the_agent_before_the_teardown(session_with, tmp_path, monkeypatch):
    monkeypatch.setattr("acp_turn.rpc.process.WAIT_BEFORE_SIGTERM_S", 30)
    with anyio.CancelScope() as caller:
        async with session_with("waits") as session:
            await session.turn("Work.", on_update=lambda update: caller.cancel()).run()
    assert (caller.cancelled_caught, (tmp_path / "cancelled").exists()) == (True, True)


@pytest.mark.parametrize("anyio_backend", ["asyncio"])
async def test_native_cancels_all_through_the_close_leave_nothing(session_with, anyio_backend):
    answered = asyncio.Event()

    async def work():
        async with session_with("ignores SIGTERM") as session:
            await session.turn("Work.").run()
            answered.set()
            await asyncio.sleep(300)

    task = asyncio.create_task(work())
    await answered.wait()
    while task.cancel():  # noqa: ASYNC110
        await asyncio.sleep(0.02)
    # A cancel can cut short the wait for the killed agent. The loop must live until it is reaped.
    while any("waitpid" in each.name for each in threading.enumerate()):  # noqa: ASYNC110
        await asyncio.sleep(0.02)
    await asyncio.sleep(0.02)
    assert task.cancelled()


@pytest.mark.parametrize(
    ("fault", "error", "cause"),
    [
        ("crashes at start", HandshakeFailed, "Its stderr ends:\nImportError: no module"),
        ("answers v2", HandshakeFailed, "the agent speaks ACP version 2"),
        ("refuses v1", HandshakeFailed, "the agent refuses ACP version 1"),
        ("wants authentication", AuthenticationRequired, "Its methods: api-key"),
    ],
)
async def test_a_failed_handshake_names_its_cause(session_with, fault, error, cause):
    with pytest.raises(error, match=cause):
        async with session_with(fault):
            pass


def test_a_silent_handshake_times_out_and_shows_the_agents_log(session_with):
    clock = MockClock()  # It stands still until the agent has logged.

    def start_the_clock(line):
        clock.jump(1.5)
        clock.rate = 1

    async def shake_hands():
        async with session_with("silent", handshake=1.5, on_stderr=start_the_clock):
            pass

    with pytest.raises(HandshakeFailed, match=r"(?s)not answer initialize in 1.5 s.*a browser"):
        anyio.run(shake_hands, backend="trio", backend_options={"clock": clock})


@pytest.mark.parametrize(
    ("argv", "cause"),
    [
        (["no-such-agent"], "no-such-agent: No such file"),
        ([os.devnull], "Permission denied"),
        ("agent --acp", "must be a list"),
    ],
)
async def test_a_command_that_cannot_start_is_named(argv, cause):
    before = descriptors()
    with pytest.raises(SpawnFailed, match=cause):
        async with acp_turn.spawn(argv):
            pass
    assert descriptors() <= before


@pytest.mark.parametrize("fault", ["sends an endless line", "asks and never reads"])
def test_the_caps_hold_under_a_memory_limit(tmp_path, fault):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (300 * 2**20, 300 * 2**20))

    run = [sys.executable, "-m", "acp_turn_tools", "run", "--json", *command(fault, tmp_path)]
    done = subprocess.run(run, capture_output=True, preexec_fn=limit_memory)
    assert "cap of 64 MiB" in json.loads(done.stdout)["error"]["message"]


async def test_one_socket_serves_as_both_streams(tmp_path):
    ours, theirs = socket.socketpair()
    with subprocess.Popen(command("waits", tmp_path), stdin=theirs, stdout=theirs):  # noqa: ASYNC220
        theirs.close()
        stream = await UNIXSocketStream.from_socket(ours)
        async with acp_turn.connect(stream, stream) as agent:
            session = await agent.new_session()
            outcome = await session.turn("Work.", Deadlines(wall=0.1, cleanup=30)).run()
    assert (outcome.verdict, outcome.usage.total_tokens) == ("timed_out", 30)
