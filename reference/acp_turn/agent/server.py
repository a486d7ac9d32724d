"""The agent's side of a connection: the handshake, the sessions, and which turn a frame is for."""

from functools import partial
from uuid import uuid4

import anyio
from anyio.abc import AnyByteReceiveStream, AnyByteSendStream

from acp_turn.agent.limits import Limits
from acp_turn.agent.run import Engine, Session
from acp_turn.agent.turn import Turn
from acp_turn.rpc.connection import Connection
from acp_turn.rpc.framing import INVALID_PARAMS, INVALID_REQUEST, METHOD_NOT_FOUND, Json
from acp_turn.wire.v1 import PROTOCOL_VERSION, object_at, string_at
from acp_turn_model.common.vocabulary import DEFAULT_CLEANUP_MS, AgentPhase

RESOURCE_NOT_FOUND = -32002


class _Refused(Exception):
    """The code and the message of an error response."""


class Agent:
    """Serves one client, running `engine` once for each prompt. `info` is ACP's `agentInfo`."""

    def __init__(
        self, engine: Engine, limits: Limits | None = None, *, info: dict[str, str] | None = None
    ) -> None:
        self._engine = engine
        self._limits = limits or Limits()
        self._info = info
        self._client_capabilities: Json = {}
        self._sessions: dict[str, Session] = {}
        self._turns: dict[str, Turn] = {}  # the latest of each session

    async def serve(self, receive: AnyByteReceiveStream, send: AnyByteSendStream) -> None:
        """Serve until the client's output ends or `stop` is called. Then cancel and answer."""
        self._stopping = anyio.Event()
        self._connection = Connection(receive, send, peer="client")
        async with self._connection.open(self._on_call, lambda _: self.stop()):
            await self._stopping.wait()
            with anyio.move_on_after(DEFAULT_CLEANUP_MS / 1000):  # The client may never read.
                for turn in list(self._turns.values()):
                    await turn.answered.wait()
                await self._connection.writer.flush()

    def stop(self) -> None:
        """Cancel every turn, and have `serve` return once they are answered."""
        self._stopping.set()
        for turn in self._turns.values():
            turn.cancel()

    def phase(self, session_id: str) -> AgentPhase:
        turn = self._turns.get(session_id)
        return turn.phase if turn else "idle"

    def _on_call(self, message: Json, size: int) -> None:
        method, params = message["method"], object_at(message, "params")
        if "id" not in message:
            self._on_notification(method, params)
            return
        try:
            match method:
                case "initialize":
                    self._connection.respond(message["id"], self._initialize(params))
                case "session/new":
                    self._connection.respond(message["id"], self._new_session(params))
                case "session/prompt":
                    self._prompt(message, self._session(params))
                case "session/close":
                    self._close(message, self._session(params))
                case _:
                    raise _Refused(METHOD_NOT_FOUND, f"This agent serves no request {method!r}")
        except _Refused as refusal:
            self._connection.respond_error(message["id"], *refusal.args)

    def _on_notification(self, method: str, params: Json) -> None:
        if method == "session/cancel":
            if turn := self._turns.get(string_at(params, "sessionId") or ""):  # else A-idle-cancel
                turn.cancel()
        elif method == "$/cancel_request" and type(params.get("requestId")) in (int, str):
            for turn in self._turns.values():  # ACP-cancel-request
                if turn.request_id == params["requestId"]:
                    turn.cancel()

    def _initialize(self, params: Json) -> Json:
        self._client_capabilities = object_at(params, "clientCapabilities")
        return {
            "protocolVersion": PROTOCOL_VERSION,
            "agentCapabilities": {"sessionCapabilities": {"close": {}}},
            **({"agentInfo": self._info} if self._info else {}),
        }

    def _new_session(self, params: Json) -> Json:
        cwd, mcp_servers = string_at(params, "cwd"), params.get("mcpServers", [])
        if cwd is None or not isinstance(mcp_servers, list):
            raise _Refused(INVALID_PARAMS, "`cwd` must be a string, and `mcpServers` a list")
        session = Session(str(uuid4()), cwd, mcp_servers, self._client_capabilities)
        self._sessions[session.id] = session
        return {"sessionId": session.id}

    def _session(self, params: Json) -> Session:
        if session := self._sessions.get(string_at(params, "sessionId") or ""):
            return session
        raise _Refused(RESOURCE_NOT_FOUND, f"There is no session {params.get('sessionId')!r}")

    def _prompt(self, request: Json, session: Session) -> None:
        if self.phase(session.id) not in ("idle", "answered"):  # A-busy
            raise _Refused(INVALID_REQUEST, "The session is busy with an earlier prompt")
        prompt = request["params"].get("prompt")
        if not isinstance(prompt, list) or not all(map(_is_content_block, prompt)):
            raise _Refused(INVALID_PARAMS, "`prompt` must be a list of content blocks")
        if self._stopping.is_set():
            raise _Refused(INVALID_REQUEST, "The agent is shutting down")
        turn = self._turns[session.id] = Turn(self._connection, request, session, self._limits)
        self._connection.background.start(partial(turn.run, self._engine))

    def _close(self, request: Json, session: Session) -> None:  # ACP-close
        del self._sessions[session.id]
        if turn := self._turns.get(session.id):
            turn.cancel()

        async def respond_behind_the_answer() -> None:
            if turn:
                await turn.answered.wait()
                del self._turns[session.id]
            self._connection.respond(request["id"], {})

        self._connection.background.start(respond_behind_the_answer)


def _is_content_block(block: object) -> bool:
    kind = string_at(block, "type")
    return kind is not None and (kind != "text" or string_at(block, "text") is not None)
