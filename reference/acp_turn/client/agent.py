"""The client's end of a connection: its sessions, and which frame goes to which."""

import os
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Self

from anyio.abc import AnyByteReceiveStream, AnyByteSendStream

from acp_turn.client.handshake import Handshake
from acp_turn.client.permissions import PermissionHandler
from acp_turn.client.router import Router, decline
from acp_turn.client.session import Session
from acp_turn.errors import HandshakeFailed
from acp_turn.rpc.connection import Connection, Tap
from acp_turn.rpc.framing import Json
from acp_turn.rpc.process import open_process
from acp_turn.wire import v1 as wire

DEFAULT_HANDSHAKE_S = 60.0  # A launcher such as npx may download the agent first.


class Agent:
    """An agent that has answered `initialize`. `spawn` and `connect` make one."""

    def __init__(
        self, connection: Connection, handshake: float, with_stderr: Callable[[str], str] = str
    ) -> None:
        self._connection = connection
        self._handshake = Handshake(connection, handshake, with_stderr)
        self._routers: dict[str | None, Router] = {}
        self._sessions: dict[str, Session] = {}

    @property
    def info(self) -> Json:
        """Its answer to `initialize`: capabilities, authentication methods and name."""
        return self._handshake.info

    @property
    def skipped_lines(self) -> int:
        """How many lines of the agent's output were not JSON-RPC."""
        return self._connection.skipped_lines

    async def authenticate(self, method_id: str) -> None:
        """Authenticate by one of `info["authMethods"]`, within the handshake's deadline."""
        await self._handshake.call(*wire.authenticate(method_id))

    async def new_session(
        self,
        cwd: str | os.PathLike[str] = ".",
        *,
        on_permission: PermissionHandler | None = None,
        mcp_servers: Sequence[Json] = (),
    ) -> Session:
        """Open a session. With no `on_permission`, every permission request is rejected."""

        def take_up(result: Any) -> Session | None:
            session_id = wire.decode_new_session(result)
            if session_id is None:
                return None
            return self.session(session_id, on_permission=on_permission)

        # The reader takes it up first, because updates often come right behind the answer.
        call = wire.new_session(_absolute(cwd), mcp_servers)
        if session := take_up(await self._handshake.call(*call, take_up)):
            return session
        raise HandshakeFailed("the agent's answer to session/new has no sessionId")

    async def load_session(
        self,
        session_id: str,
        cwd: str | os.PathLike[str] = ".",
        *,
        on_permission: PermissionHandler | None = None,
        mcp_servers: Sequence[Json] = (),
    ) -> Session:
        """Open an earlier session, with what the agent replays in its `history`.

        Like `request`, it has no deadline, and raises `RpcError` or `ConnectionLost`.
        """
        await self.request(*wire.load_session(session_id, _absolute(cwd), mcp_servers))
        return self.session(session_id, on_permission=on_permission)

    def session(
        self, session_id: str, *, on_permission: PermissionHandler | None = None
    ) -> Session:
        """Take up a session that was opened with `request`."""
        router = self._router(session_id)
        router.on_permission = on_permission or router.on_permission
        return self._sessions.setdefault(session_id, Session(router))

    async def request(self, method: str, params: Json | None = None) -> Any:
        """Send any other ACP request, with no deadline. Raises `RpcError` or `ConnectionLost`."""
        call = wire.Call(method, params or {})
        if (session_id := wire.session_replayed_by(call)) is not None:
            return await self._router(session_id).load(call)
        return await self._connection.call(*call)

    @asynccontextmanager
    async def _open(self) -> AsyncIterator[Self]:
        async with self._connection.open(self._read_call, self._output_ended):
            await self._handshake.initialize()
            yield self

    def _router(self, session_id: str) -> Router:
        return self._routers.setdefault(session_id, Router(self._connection, session_id))

    def _read_call(self, message: Json, size: int) -> None:
        if addressed := wire.decode_update(message):
            session_id, update = addressed
            if router := self._routers.get(session_id):  # P-sessions
                router.read_update(update, message, size)
            return
        kind = wire.call_kind(message)
        if kind == "withdrawal":  # It names a request, but no session.
            if (request_id := wire.decode_withdrawal(message)) is not None:
                for router in self._routers.values():
                    router.read_withdrawal(request_id)
        elif kind in ("permission_request", "unserved_request"):
            if router := self._routers.get(wire.session_of(message)):
                router.read_request(message, size)
            else:
                decline(self._connection, message)

    def _output_ended(self, reason: str) -> None:
        for router in self._routers.values():
            router.output_ended(reason)


def _absolute(cwd: str | os.PathLike[str]) -> str:
    return str(Path(cwd).absolute())


@asynccontextmanager
async def connect(
    receive: AnyByteReceiveStream,
    send: AnyByteSendStream,
    *,
    handshake: float = DEFAULT_HANDSHAKE_S,
    tap: Tap | None = None,
) -> AsyncIterator[Agent]:
    """Speak to an agent over a pair of byte streams, and close both on leaving."""
    connection = Connection(receive, send, peer="agent", tap=tap)
    async with Agent(connection, handshake)._open() as agent:
        yield agent


@asynccontextmanager
async def spawn(
    argv: Sequence[str | os.PathLike[str]],
    *,
    cwd: str | os.PathLike[str] | None = None,
    env: Mapping[str, str] | None = None,
    handshake: float = DEFAULT_HANDSHAKE_S,
    tap: Tap | None = None,
) -> AsyncIterator[Agent]:
    """Start an agent and speak to it on its stdio. On leaving, end it and its process group."""
    async with open_process(argv, cwd, env) as process:
        connection = Connection(process, process, peer="agent", tap=tap)
        async with Agent(connection, handshake, process.with_stderr)._open() as agent:
            yield agent
