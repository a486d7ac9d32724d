"""The client's end of a connection: the handshake, sessions, and which frame goes to which."""

import os
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Self

import anyio
from anyio.abc import AnyByteReceiveStream, AnyByteSendStream

from acp_turn.client.permissions import PermissionHandler
from acp_turn.client.turn import Session, decline
from acp_turn.errors import AuthenticationRequired, ConnectionLost, HandshakeFailed, RpcError
from acp_turn.rpc.connection import Connection, Tap
from acp_turn.rpc.framing import Json
from acp_turn.rpc.process import open_process
from acp_turn.wire.v1 import PROTOCOL_VERSION, string_at

DEFAULT_HANDSHAKE_S = 60.0  # A launcher such as npx may download the agent first.

AUTHENTICATION_REQUIRED = -32000
UNSUPPORTED_VERSION = -32022

INITIALIZE = {
    "protocolVersion": PROTOCOL_VERSION,
    "clientCapabilities": {"session": {"tokenUsage": {}}},  # P-handshake: no files, no terminals
}


class Agent:
    """An agent that has answered `initialize`. `spawn` and `connect` make one."""

    def __init__(
        self, connection: Connection, handshake: float, with_stderr: Callable[[str], str] = str
    ) -> None:
        self.info: Json = {}  # its answer: capabilities, authentication methods, name
        self._connection, self._handshake, self._with_stderr = connection, handshake, with_stderr
        self._sessions: dict[str | None, Session] = {}

    @property
    def skipped_lines(self) -> int:
        """How many lines of the agent's output were not JSON-RPC."""
        return self._connection.skipped_lines

    async def authenticate(self, method_id: str) -> None:
        """Authenticate by one of `info["authMethods"]`, within the handshake's deadline."""
        await self._shake_hands("authenticate", {"methodId": method_id})

    async def new_session(
        self,
        cwd: str | os.PathLike[str] = ".",
        *,
        on_permission: PermissionHandler | None = None,
        mcp_servers: Sequence[Json] = (),
    ) -> Session:
        """Open a session. With no `on_permission`, every permission request is rejected."""
        params = {"cwd": str(Path(cwd).absolute()), "mcpServers": list(mcp_servers)}  # noqa: ASYNC240

        def take_up(result: Any) -> Session | None:
            session_id = string_at(result, "sessionId")
            if session_id is None:
                return None
            return self.session(session_id, on_permission=on_permission)

        # The reader takes it up first, because updates often come right behind the answer.
        if session := take_up(await self._shake_hands("session/new", params, take_up)):
            return session
        raise HandshakeFailed("the agent's answer to session/new has no sessionId")

    def session(
        self, session_id: str, *, on_permission: PermissionHandler | None = None
    ) -> Session:
        """Take up a session that was opened with `request`, as by `session/load`."""
        session = self._sessions.setdefault(session_id, Session(self._connection, session_id))
        session._on_permission = on_permission or session._on_permission
        return session

    async def request(self, method: str, params: Json | None = None) -> Any:
        """Send any other ACP request, with no deadline. Raises `RpcError` or `ConnectionLost`."""
        return await self._connection.call(method, params or {})

    @asynccontextmanager
    async def _open(self) -> AsyncIterator[Self]:
        async with self._connection.open(self._read_call, self._output_ended):
            await self._initialize()
            yield self

    async def _initialize(self) -> None:
        info = await self._shake_hands("initialize", INITIALIZE)
        version = info.get("protocolVersion") if type(info) is dict else None
        if version != PROTOCOL_VERSION:  # ACP-version
            raise HandshakeFailed(f"the agent speaks ACP version {version}; we speak only 1")
        self.info = info

    async def _shake_hands(
        self, method: str, params: Json, on_result: Callable[[Any], object] | None = None
    ) -> Any:
        try:
            with anyio.move_on_after(self._handshake):  # P-handshake
                return await self._connection.call(method, params, on_result)
        except ConnectionLost as error:
            raise HandshakeFailed(str(error)) from error
        except RpcError as error:
            raise self._explain(method, error) from error
        silence = f"the agent did not answer {method} in {self._handshake:g} s"
        raise HandshakeFailed(self._with_stderr(silence))

    def _explain(self, method: str, error: RpcError) -> HandshakeFailed:
        if error.code == AUTHENTICATION_REQUIRED:
            offered = self.info.get("authMethods")
            ids = [string_at(each, "id") for each in offered] if type(offered) is list else []
            methods = ", ".join(filter(None, ids)) or "none named"
            return AuthenticationRequired(
                f"the agent wants authentication: {error}. Its methods: {methods}"
            )
        if error.code == UNSUPPORTED_VERSION:
            return HandshakeFailed(f"the agent refuses ACP version 1, the one we speak: {error}")
        return HandshakeFailed(self._with_stderr(f"the agent refused {method}: {error}"))

    def _read_call(self, message: Json, size: int) -> None:
        session = self._sessions.get(string_at(message.get("params"), "sessionId"))  # P-sessions
        if "id" not in message:
            if session and message["method"] == "session/update":
                session._read_update(message, size)
        elif session:
            session._read_request(message)
        else:
            decline(self._connection, message)

    def _output_ended(self, reason: str) -> None:
        for session in self._sessions.values():
            session._output_ended(reason)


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
