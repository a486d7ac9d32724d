"""The client's end of a connection, as the caller holds it."""

import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from acp_turn.client.handshake import Handshake
from acp_turn.client.permissions import PermissionHandler
from acp_turn.client.requests import RequestHandler
from acp_turn.client.session import Session
from acp_turn.client.switchboard import Switchboard
from acp_turn.errors import HandshakeFailed
from acp_turn.rpc.connection import Connection
from acp_turn.rpc.framing import Json
from acp_turn.rpc.process import AgentProcess
from acp_turn.wire import common

DEFAULT_HANDSHAKE_S = 60.0  # A launcher such as npx may download the agent first.


class Agent:
    """An agent that has answered `initialize`. `spawn` and `connect` make one."""

    def __init__(
        self,
        connection: Connection,
        handshake: float,
        handlers: Mapping[str, RequestHandler],
        trace_path: Path | None,
        process: AgentProcess | None = None,
    ) -> None:
        self.trace_path = trace_path
        self._connection, self._process = connection, process
        self._handshake = Handshake(connection, handshake, process.with_stderr if process else str)
        self._switchboard = Switchboard(connection, dict(handlers))
        self._sessions: dict[str | None, Session] = {}

    @property
    def stderr(self) -> str:
        """The end of what a spawned agent has written to its stderr, less any credentials."""
        return self._process.stderr_tail if self._process else ""

    @property
    def info(self) -> Json:
        """Its answer to `initialize`: capabilities, authentication methods and name."""
        return self._handshake.info

    @property
    def protocol(self) -> int:
        """The version of ACP that was agreed."""
        return self._handshake.wire.PROTOCOL_VERSION

    @property
    def skipped_lines(self) -> int:
        """How many lines of the agent's output were not JSON-RPC."""
        return self._connection.skipped_lines

    async def authenticate(self, method_id: str) -> None:
        """Authenticate by one of `info["authMethods"]`, within the handshake's deadline."""
        await self._handshake.call(*self._handshake.wire.authenticate(method_id))

    async def new_session(
        self,
        cwd: str | os.PathLike[str] = ".",
        *,
        on_permission: PermissionHandler | None = None,
        mcp_servers: Sequence[Json] = (),
    ) -> Session:
        """Open a session. With no `on_permission`, every permission request is rejected."""

        def take_up(result: Any) -> None:
            if (session_id := common.decode_new_session(result)) is not None:
                self.session(session_id, on_permission=on_permission)
                self._switchboard.take_up(session_id).settings.read_opening(result)

        # The reader takes it up, because updates often come right behind the answer.
        call = self._handshake.wire.new_session(_absolute(cwd), mcp_servers)
        result = await self._handshake.call(*call, take_up)
        if session := self._sessions.get(common.decode_new_session(result)):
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
        call = self._handshake.wire.load_session(session_id, _absolute(cwd), mcp_servers)
        await self.request(*call)
        return self.session(session_id, on_permission=on_permission)

    def session(
        self, session_id: str, *, on_permission: PermissionHandler | None = None
    ) -> Session:
        """Take up a session that was opened with `request`."""
        parts = self._switchboard.take_up(session_id)
        parts.on_permission = on_permission or parts.on_permission
        if session_id not in self._sessions:
            self._sessions[session_id] = Session(parts.router, parts.settings, self._handshake)
        return self._sessions[session_id]

    async def request(self, method: str, params: Json | None = None) -> Any:
        """Send any other ACP request, with no deadline. Raises `RpcError` or `ConnectionLost`."""
        call = common.Call(method, params or {})
        session_id = common.string_at(params, "sessionId")
        if method == self._handshake.wire.LOAD_SESSION and session_id is not None:
            parts = self._switchboard.take_up(session_id)
            parts.link.note_load()
            return await parts.router.load(self._connection, call, parts.settings.read_opening)
        return await self._connection.call(*call)

    @asynccontextmanager
    async def _open(self, capabilities: Json, protocol: int) -> AsyncIterator[None]:
        switchboard = self._switchboard
        async with self._connection.open(switchboard.read_call, switchboard.output_ended):
            await self._handshake.initialize(capabilities, protocol, switchboard.speak)
            yield


def _absolute(cwd: str | os.PathLike[str]) -> str:
    return str(Path(cwd).absolute())
