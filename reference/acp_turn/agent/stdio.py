"""An agent as a process: the protocol on stdin and stdout, and nothing else there (ACP-stdout)."""

import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import anyio

from acp_turn.agent.server import Agent
from acp_turn.rpc.pipes import PipeReceiver, PipeSender


async def serve_stdio(agent: Agent) -> None:
    """Serve until stdin or stdout closes, or SIGTERM or SIGINT comes. A second signal kills.

    From here on, the process and its children read an empty stdin, and their stdout is stderr.
    """
    with _take_stdio() as (stdin, stdout):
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
