"""Which of a connection's sessions each of the agent's requests and notifications is for."""

from collections.abc import Mapping
from dataclasses import dataclass

from acp_turn.client.permissions import PermissionHandler, PermissionRequest
from acp_turn.client.requests import Request, RequestHandler
from acp_turn.client.router import Router
from acp_turn.client.rpc_link import RpcLink
from acp_turn.client.services import Services
from acp_turn.client.turn import WAITING
from acp_turn.client.work_link import WorkLink
from acp_turn.rpc.connection import Connection
from acp_turn.rpc.framing import SHORTEST_FRAME_BYTES, Json
from acp_turn.wire import common
from acp_turn.wire.plain_update import decode_plain_update
from acp_turn.wire.settings import SETTING_UPDATES, Settings

LINKS: dict[int, type[RpcLink]] = {1: RpcLink, 2: WorkLink}

# An agent may report a session's state ahead of the result that names the session. It also reports
# the states of its subagents, which we never take up, so only the newest of these are kept.
MAX_UNCLAIMED_SESSIONS = 1000
MAX_UNCLAIMED_ID_CHARS = 10_000


@dataclass(slots=True)
class SessionParts:
    """All that the reader needs of one session."""

    link: RpcLink
    router: Router
    settings: Settings
    on_permission: PermissionHandler | None = None


class Switchboard:
    def __init__(self, connection: Connection, handlers: Mapping[str, RequestHandler]) -> None:
        self._connection = connection
        self._link = RpcLink(connection)  # It answers the requests that name no session of ours.
        self._services = Services(self._link, handlers)
        self._sessions: dict[str | None, SessionParts] = {}
        self._unclaimed: dict[str, RpcLink] = {}
        self._new_link = RpcLink
        self._watched: tuple[str, ...] = ()  # the updates that concern more than a turn
        connection.shortcut = self._read_plain_update

    def speak(self, wire: common.Wire) -> None:
        """Take up the version that was agreed. There is no session before that."""
        self._new_link = LINKS[wire.PROTOCOL_VERSION]
        self._watched = (*SETTING_UPDATES, *self._new_link.WATCHED_UPDATES)

    def take_up(self, session_id: str) -> SessionParts:
        if session_id not in self._sessions:
            link = self._take_link(session_id)
            settings = Settings(session_id, link.wire)
            self._sessions[session_id] = SessionParts(link, Router(link, session_id), settings)
        return self._sessions[session_id]

    def read_call(self, message: Json, size: int) -> None:
        if addressed := common.decode_update(message):
            session_id, update = addressed
            if session := self._sessions.get(session_id):  # P-sessions
                session.router.read_update(update, message, size, self._connection.read_at)
            if update.get("sessionUpdate") in self._watched:
                self._observe(session_id, update, message)
        elif "id" in message:
            self._read_request(message, size)
        elif common.call_kind(message) == "withdrawal":
            self._read_withdrawal(common.decode_withdrawal(message))

    def output_ended(self, reason: str) -> None:
        self._services.outside_turns.cancel_all()
        for session in self._sessions.values():
            session.router.output_ended(reason)

    def _read_plain_update(self, line: bytes) -> bool:
        """Does what `read_call` does with an update that concerns only an open turn, but faster."""
        if len(line) < SHORTEST_FRAME_BYTES:
            return False
        try:
            params = decode_plain_update(line).params
        except (ValueError, RecursionError):
            return False
        session, update = self._sessions.get(params.session_id), params.update
        turn = session.router.turn if session else None
        if not turn or turn.phase not in WAITING or update.get("sessionUpdate") in self._watched:
            return False
        turn.read_update(update, len(line), self._connection.read_at)
        return True

    def _observe(self, session_id: str, update: Json, message: Json) -> None:
        session = self._sessions.get(session_id)
        if update["sessionUpdate"] in SETTING_UPDATES:
            if session:
                session.settings.read_change(update)
        elif session:
            session.link.observe(update, message, is_replayed=session.router.is_loading)
        elif len(session_id) <= MAX_UNCLAIMED_ID_CHARS:
            link = self._unclaimed[session_id] = self._take_link(session_id)
            link.observe(update, message, is_replayed=False)
            if len(self._unclaimed) > MAX_UNCLAIMED_SESSIONS:
                del self._unclaimed[next(iter(self._unclaimed))]

    def _take_link(self, session_id: str) -> RpcLink:
        return self._unclaimed.pop(session_id, None) or self._new_link(self._connection)

    def _read_request(self, message: Json, size: int) -> None:
        session_id, params = common.session_of(message), common.object_at(message, "params")
        if session := self._sessions.get(session_id):
            session.router.read_request(message, self._connection.read_at)
        if common.call_kind(message) != "permission_request":
            request = Request(message["method"], params, session_id)
            self._services.read(message["id"], size, request, session.router if session else None)
        elif session:
            question = PermissionRequest.decode(params, session.link.wire)
            session.router.ask(message["id"], size, question, session.on_permission)
        else:
            self._link.answer_permission(message["id"], None)

    def _read_withdrawal(self, request_id: int | str | None) -> None:
        if request_id is not None:  # It names a request, but no session.
            self._services.outside_turns.withdraw(request_id)
            for session in self._sessions.values():
                session.router.read_withdrawal(request_id)
