"""The client's end of a connection: its sessions, and which frame goes to which."""

import os
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from acp_turn.client.handshake import Handshake
from acp_turn.client.permissions import PermissionHandler, PermissionRequest
from acp_turn.client.requests import Request, RequestHandler
from acp_turn.client.router import Router
from acp_turn.client.rpc_link import RpcLink
from acp_turn.client.services import Services
from acp_turn.client.session import Session
from acp_turn.client.turn import WAITING
from acp_turn.client.work_link import WorkLink
from acp_turn.errors import HandshakeFailed
from acp_turn.rpc.connection import Connection
from acp_turn.rpc.framing import SHORTEST_FRAME_BYTES, Json
from acp_turn.rpc.process import AgentProcess
from acp_turn.wire import common
from acp_turn.wire.plain_update import decode_plain_update
from acp_turn.wire.settings import SETTING_UPDATES, Settings

DEFAULT_HANDSHAKE_S = 60.0  # A launcher such as npx may download the agent first.

LINKS: dict[int, type[RpcLink]] = {1: RpcLink, 2: WorkLink}

# An agent may report a session's state ahead of the result that names the session. It also reports
# the states of its subagents, which we never take up, so only the newest of these are kept.
MAX_UNCLAIMED_SESSIONS = 1000
MAX_UNCLAIMED_ID_CHARS = 10_000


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
        self._link = RpcLink(connection)
        self._handshake = Handshake(connection, handshake, process.with_stderr if process else str)
        self._services = Services(self._link, dict(handlers))
        self._sessions: dict[str | None, Session] = {}
        self._links: dict[str, RpcLink] = {}
        self._unclaimed: dict[str, RpcLink] = {}
        self._watched: tuple[str, ...] = ()  # the updates that concern more than a turn
        self._on_permission: dict[str, PermissionHandler] = {}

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
                session = self.session(session_id, on_permission=on_permission)
                session._settings.read_opening(result)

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
        if on_permission:
            self._on_permission[session_id] = on_permission
        if session_id not in self._sessions:
            link = self._unclaimed.pop(session_id, None) or LINKS[self.protocol](self._connection)
            self._links[session_id] = link
            router, settings = Router(link, session_id), Settings(session_id, link.wire)
            self._sessions[session_id] = Session(router, settings, self._handshake)
        return self._sessions[session_id]

    async def request(self, method: str, params: Json | None = None) -> Any:
        """Send any other ACP request, with no deadline. Raises `RpcError` or `ConnectionLost`."""
        call = common.Call(method, params or {})
        session_id = common.string_at(params, "sessionId")
        if method == self._handshake.wire.LOAD_SESSION and session_id is not None:
            session = self.session(session_id)
            self._links[session_id].note_load()
            return await session._router.load(
                self._connection, call, session._settings.read_opening
            )
        return await self._connection.call(*call)

    @asynccontextmanager
    async def _open(self, capabilities: Json, protocol: int) -> AsyncIterator[None]:
        async with self._connection.open(self._read_call, self._output_ended):
            await self._handshake.initialize(capabilities, protocol, self._take_up_version)
            yield

    def _take_up_version(self) -> None:
        self._watched = (*SETTING_UPDATES, *LINKS[self.protocol].WATCHED_UPDATES)
        self._connection.shortcut = self._read_plain_update

    def _read_plain_update(self, line: bytes) -> bool:
        """What `_read_call` does with an update that concerns only an open turn, but faster."""
        if len(line) < SHORTEST_FRAME_BYTES:
            return False
        try:
            params = decode_plain_update(line).params
        except (ValueError, RecursionError):
            return False
        session, update = self._sessions.get(params.session_id), params.update
        turn = session._router.turn if session else None
        if (
            turn is None
            or turn.phase not in WAITING
            or update.get("sessionUpdate") in self._watched
        ):
            return False
        turn.read_update(update, len(line), self._connection.read_at)
        return True

    def _read_call(self, message: Json, size: int) -> None:
        if addressed := common.decode_update(message):
            session_id, update = addressed
            if session := self._sessions.get(session_id):  # P-sessions
                session._router.read_update(update, message, size, self._connection.read_at)
            if update.get("sessionUpdate") in self._watched:
                self._observe(session_id, update, message)
        elif "id" in message:
            self._read_request(message, size)
        elif common.call_kind(message) == "withdrawal":
            self._read_withdrawal(common.decode_withdrawal(message))

    def _observe(self, session_id: str, update: Json, message: Json) -> None:
        session = self._sessions.get(session_id)
        if update["sessionUpdate"] in SETTING_UPDATES:
            if session:
                session._settings.read_change(update)
        elif session:
            self._links[session_id].observe(update, message, is_replayed=session._router.is_loading)
        elif len(session_id) <= MAX_UNCLAIMED_ID_CHARS:
            link = self._unclaimed.pop(session_id, None) or LINKS[self.protocol](self._connection)
            link.observe(update, message, is_replayed=False)
            self._unclaimed[session_id] = link
            if len(self._unclaimed) > MAX_UNCLAIMED_SESSIONS:
                del self._unclaimed[next(iter(self._unclaimed))]

    def _read_request(self, message: Json, size: int) -> None:
        session_id, params = common.session_of(message), common.object_at(message, "params")
        router = self._sessions[session_id]._router if session_id in self._sessions else None
        if router:
            router.read_request(message, self._connection.read_at)
        if common.call_kind(message) != "permission_request":
            request = Request(message["method"], params, session_id)
            self._services.read(message["id"], size, request, router)
        elif router:
            handler = self._on_permission.get(router.session_id)
            question = PermissionRequest.decode(params, router.link.wire)
            router.ask(message["id"], size, question, handler)
        else:
            self._link.answer_permission(message["id"], None)

    def _read_withdrawal(self, request_id: int | str | None) -> None:
        if request_id is not None:  # It names a request, but no session.
            self._services.outside_turns.withdraw(request_id)
            for session in self._sessions.values():
                session._router.read_withdrawal(request_id)

    def _output_ended(self, reason: str) -> None:
        self._services.outside_turns.cancel_all()
        for session in self._sessions.values():
            session._router.output_ended(reason)


def _absolute(cwd: str | os.PathLike[str]) -> str:
    return str(Path(cwd).absolute())
