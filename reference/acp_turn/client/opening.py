"""The two ways to reach an agent: `spawn` and `connect`."""

import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Literal

import anyio
from anyio.abc import AnyByteReceiveStream, AnyByteSendStream

from acp_turn.client.agent import DEFAULT_HANDSHAKE_S, Agent
from acp_turn.client.handshake import WIRES, FallbackRefused
from acp_turn.client.requests import RequestHandler
from acp_turn.rpc.connection import Connection, Tap
from acp_turn.rpc.framing import Json
from acp_turn.rpc.process import open_process
from acp_turn.rpc.stderr import StderrCallback
from acp_turn.tracing.live_trace import LiveTrace
from acp_turn.wire.v1_services import capabilities_for


@asynccontextmanager
async def connect(
    receive: AnyByteReceiveStream,
    send: AnyByteSendStream,
    *,
    protocol: int = 1,
    handshake: float = DEFAULT_HANDSHAKE_S,
    handlers: Mapping[str, RequestHandler] | None = None,
    capabilities: Json | None = None,
    trace: str | os.PathLike[str] | None = None,
    keep_content: bool = False,
    tap: Tap | None = None,
) -> AsyncIterator[Agent]:
    """Speak to an agent over a pair of byte streams, and close both on leaving."""
    capabilities = _check_offer(protocol, handlers or {}, capabilities or {})
    async with _tracing(trace, keep_content, tap) as (trace_path, tap):
        connection = Connection(receive, send, peer="agent", tap=tap)
        agent = Agent(connection, handshake, handlers or {}, trace_path)
        async with agent._open(capabilities, protocol):
            yield agent


@asynccontextmanager
async def spawn(
    argv: Sequence[str | os.PathLike[str]],
    *,
    cwd: str | os.PathLike[str] | None = None,
    env: Mapping[str, str] | None = None,
    protocol: int = 1,
    handshake: float = DEFAULT_HANDSHAKE_S,
    handlers: Mapping[str, RequestHandler] | None = None,
    capabilities: Json | None = None,
    on_stderr: StderrCallback | None = None,
    trace: str | os.PathLike[str] | None = None,
    keep_content: bool = False,
    tap: Tap | None = None,
) -> AsyncIterator[Agent]:
    """Start an agent and speak to it on its stdio. On leaving, end it and its process group."""
    capabilities = _check_offer(protocol, handlers or {}, capabilities or {})

    @asynccontextmanager
    async def start(protocol: int) -> AsyncIterator[Agent]:
        async with open_process(argv, cwd, env, on_stderr) as process:
            connection = Connection(process, process, peer="agent", tap=tap)
            agent = Agent(connection, handshake, handlers or {}, trace_path, process)
            async with agent._open(capabilities, protocol):
                yield agent

    async with (
        _tracing(trace, keep_content, tap, argv, env) as (trace_path, tap),
        AsyncExitStack() as stack,
    ):
        try:
            agent = await stack.enter_async_context(start(protocol))
        except FallbackRefused:
            agent = await stack.enter_async_context(start(1))
        yield agent


def _check_offer(protocol: int, handlers: Mapping[str, RequestHandler], more: Json) -> Json:
    """The capabilities to offer. Raises `ValueError`, before anything is started."""
    if protocol not in WIRES:
        raise ValueError(f"protocol must be 1 or 2, not {protocol!r}")
    return capabilities_for(handlers, more, protocol)


@asynccontextmanager
async def _tracing(
    path: str | os.PathLike[str] | None,
    keep_content: bool,
    tap: Tap | None,
    argv: Sequence[str | os.PathLike[str]] = (),
    env: Mapping[str, str] | None = None,
) -> AsyncIterator[tuple[Path | None, Tap | None]]:
    """Gives where the trace goes, and a tap that feeds both it and the caller's own tap."""
    if path is None:
        yield None, tap
        return
    trace = LiveTrace(path, keep_content=keep_content, argv=[*map(os.fsdecode, argv)], env=env)

    def both(direction: Literal["received", "sent"], line: bytes) -> None:
        trace.tap(direction, line)
        if tap:
            tap(direction, line)

    try:
        yield trace.path, both
    finally:
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(trace.close)
