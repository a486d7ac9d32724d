"""An agent as a process: the protocol on stdin and stdout, and nothing else there (ACP-stdout)."""

import io
import os
import select
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import anyio

from acp_turn.agent.server import LAST_WRITES_S, Agent
from acp_turn.rpc.pipes import PipeReceiver, PipeSender

WATCH_INTERVAL_S = 0.25
WIND_UP_S = 1.0  # after the last writes, for the process to end by itself


async def serve_stdio(agent: Agent) -> None:
    """Serve until stdin or stdout closes, or SIGTERM or SIGINT comes. A second signal kills.

    From here on, the process and its children read an empty stdin, and their stdout is stderr.
    If an engine or a thread then holds the process up, it is ended with status 1.
    """
    with _take_stdio() as (stdin, stdout), _exit_if_stuck(agent, stdin):
        async with anyio.create_task_group() as group:
            group.start_soon(_stop_on_signal, agent)
            await agent.serve(PipeReceiver(os.dup(stdin)), _Stdout(os.dup(stdout), agent))
            group.cancel_scope.cancel()


class _Stdout(PipeSender):
    """Stops the agent once no answer can arrive, so that it spends no tokens for nobody."""

    def __init__(self, fd: int, agent: Agent) -> None:
        super().__init__(fd)
        self._agent = agent

    async def send(self, item: bytes) -> None:
        try:
            await super().send(item)
        except OSError:
            self._agent.stop()
            raise


async def _stop_on_signal(agent: Agent) -> None:
    with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as signals:
        await anext(signals)
    agent.stop()


@contextmanager
def _exit_if_stuck(agent: Agent, stdin: int) -> Iterator[None]:  # P-agent-exits
    """Python cannot stop a thread or a shielded task, and waits for both before it exits.

    The watch has a thread of its own, so that it also works if an engine blocks the event loop.
    """
    earlier_threads = set(threading.enumerate())
    left_running: list[threading.Thread] = []
    served = threading.Event()
    hang_up = select.poll()
    hang_up.register(stdin, select.POLLHUP)

    def watch() -> None:
        while not (agent._stop_called.wait(WATCH_INTERVAL_S) or served.is_set()):
            if any(events & select.POLLHUP for _, events in hang_up.poll(0)):
                break
        time.sleep(agent._program.grace + LAST_WRITES_S + WIND_UP_S)
        if not served.is_set() or any(thread.is_alive() for thread in left_running):
            try:
                os.write(2, b"acp-turn: exiting, though an engine or its thread still runs\n")
            finally:
                os._exit(1)

    threading.Thread(target=watch, name="acp-turn exit watch", daemon=True).start()
    try:
        yield
    finally:
        new_threads = set(threading.enumerate()) - earlier_threads
        left_running += [thread for thread in new_threads if not thread.daemon]
        served.set()


@contextmanager
def _take_stdio() -> Iterator[tuple[int, int]]:
    """Move the protocol to descriptors that `print` does not use and no child inherits."""
    stdin, stdout = os.dup(0), os.dup(1)
    was_blocking = {fd: os.get_blocking(fd) for fd in (stdin, stdout)}
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    os.dup2(2, 1)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)
    try:
        yield stdin, stdout
    finally:
        for fd, blocking in was_blocking.items():
            os.set_blocking(fd, blocking)  # A terminal shares this flag with the shell.
            os.close(fd)
