"""The agent's side of a connection: the handshake, and what each of the client's frames starts."""

import math
import threading
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any
from uuid import uuid4

import anyio
from anyio.abc import AnyByteReceiveStream, AnyByteSendStream

from acp_turn.agent import caps
from acp_turn.agent.handlers import Handler, HandlerCall, Request, refuse
from acp_turn.agent.limits import Limits
from acp_turn.agent.output import Output
from acp_turn.agent.run import Engine, Session
from acp_turn.agent.sessions import Sessions, Work, session_id_in
from acp_turn.agent.turn import AgentTurn
from acp_turn.errors import RpcError
from acp_turn.rpc.connection import Connection
from acp_turn.rpc.framing import (
    INVALID_PARAMS,
    INVALID_REQUEST,
    METHOD_NOT_FOUND,
    Json,
    encode,
    whole_number,
)
from acp_turn.wire.v1 import PROTOCOL_VERSION, object_at, string_at
from acp_turn_model.common.vocabulary import AGENT_GRACE_MS, AgentPhase

OUR_METHODS = ("initialize", "session/prompt", "session/close")
REOPENING_METHODS = ("session/load", "session/resume")
SESSION_METHODS = ("session/set_mode", "session/set_config_option", "session/set_model")

LAST_WRITES_S = 1.0  # beyond the grace, for a client that is slow to read the last answers


class Agent:
    """Serves one client, running `engine` once for each prompt.

    `info`, `capabilities` and `auth_methods` go into the response to `initialize`. `handlers` serve
    other requests, by method. `grace` is the seconds that a cancelled engine has to stop.
    """

    def __init__(
        self,
        engine: Engine,
        limits: Limits | None = None,
        *,
        info: dict[str, str] | None = None,
        capabilities: dict[str, Any] | None = None,
        auth_methods: Sequence[dict[str, Any]] = (),
        handlers: Mapping[str, Handler] | None = None,
        grace: float = AGENT_GRACE_MS / 1000,
    ) -> None:
        self._handlers = dict(handlers or {})
        if taken := [method for method in OUR_METHODS if method in self._handlers]:
            raise ValueError(f"The library serves {taken[0]} itself, so it takes no handler")
        if not 0 < grace < math.inf:
            raise ValueError(f"grace must be a number of seconds above zero, not {grace!r}")
        self._engine = engine
        self._limits = limits or Limits()
        self._grace = grace
        self._introduction = {
            "protocolVersion": PROTOCOL_VERSION,
            "agentCapabilities": _with_what_is_served(capabilities or {}, self._handlers),
            **({"agentInfo": info} if info else {}),
            **({"authMethods": list(auth_methods)} if auth_methods else {}),
        }
        encode(self._introduction)  # A value that is not JSON fails here, in the caller's code.
        self._client_capabilities: Json | None = None
        self._initialize_size = 0
        self._sessions = Sessions()
        self._work: dict[object, list[Work]] = {}  # by request id, which a client may repeat
        self._allowance = caps.Allowance("requests in progress", caps.MAX_REQUESTS)
        self._stop_called = threading.Event()  # for the thread that ends a stuck process

    async def serve(self, receive: AnyByteReceiveStream, send: AnyByteSendStream) -> None:
        """Serve until the client's output ends or `stop` is called. Then cancel and answer.

        It closes both streams in bounded time, but returns only once every engine has stopped.
        """
        self._stopping = anyio.Event()
        self._connection = Connection(receive, send, peer="client")
        async with self._connection.open(self._on_call, lambda _: self.stop()):  # A-output-ended
            await self._stopping.wait()
            with anyio.move_on_after(self._grace + LAST_WRITES_S):  # P-agent-exits
                for work in self._all_work():
                    await work.answered.wait()
                await self._connection.writer.flush()

    def stop(self) -> None:
        """Cancel every turn, and have `serve` return once they are answered."""
        self._stopping.set()
        self._stop_called.set()
        for work in self._all_work():
            work.cancel()

    def phase(self, session_id: str) -> AgentPhase:
        return self._sessions.phase(session_id)

    def _all_work(self) -> list[Work]:
        return [work for same_id in self._work.values() for work in same_id]

    # The client's frames

    def _on_call(self, message: Json, size: int) -> None:
        if "id" not in message:
            self._on_notification(message["method"], object_at(message, "params"))
            return
        try:
            self._on_request(message, size)
        except RpcError as error:
            refuse(self._connection, message["id"], error)

    def _on_notification(self, method: str, params: Json) -> None:  # P-agent-stray-cancel
        if method == "session/cancel":
            if (session_id := string_at(params, "sessionId")) is not None:
                self._sessions.cancel(session_id)
        elif method == "$/cancel_request":
            named = params.get("requestId")
            if (request_id := named if type(named) is str else whole_number(named)) is not None:
                for work in self._work.get(request_id, ()):  # else A-idle-cancel-request
                    work.cancel()  # A-cancel-request

    def _on_request(self, message: Json, size: int) -> None:
        method, params = message["method"], object_at(message, "params")
        respond = partial(self._connection.respond, message["id"])
        if method == "initialize":
            self._client_capabilities = object_at(params, "clientCapabilities")
            self._initialize_size = size
            respond(self._introduction)
        elif self._client_capabilities is None:  # ACP-initialize-first
            raise RpcError(INVALID_REQUEST, "The first request must be `initialize`")
        elif method == "session/prompt":
            self._prompt(message, size)
        elif method == "session/close":
            self._sessions.close(session_id_in(params), partial(respond, {}))
        elif method in self._handlers:
            self._call_handler(message, size)
        elif method == "session/new":
            respond(self._open(self._describe_session(str(uuid4()), params), size, method, {}))
        else:  # ACP-unknown-method
            raise RpcError(METHOD_NOT_FOUND, f"This agent serves no request {method[:200]!r}")

    def _prompt(self, message: Json, size: int) -> None:
        session = self._sessions.named_in(object_at(message, "params"))
        self._sessions.require_free(session.id)
        prompt = message["params"].get("prompt")
        if not isinstance(prompt, list) or not all(map(_is_content_block, prompt)):
            raise RpcError(INVALID_PARAMS, "`prompt` must be a list of content blocks")
        turn = AgentTurn(
            self._connection, message, session, self._engine, self._limits, self._grace
        )
        self._start(turn, size, occupies=session.id)

    def _call_handler(self, message: Json, size: int) -> None:
        method, params = message["method"], object_at(message, "params")
        session, opens = self._session_for(method, params)
        output = Output(self._connection, session.id) if session else None
        request = Request(method, params, session, output)
        call = partial(
            HandlerCall, self._connection, message["id"], self._handlers[method], request
        )
        if session and opens:
            self._start(call(partial(self._open, session, size, method)), size, session.id)
        else:
            self._start(call(), size)

    def _start(self, work: Work, size: int, occupies: str | None = None) -> None:
        if self._stopping.is_set():
            raise RpcError(INVALID_REQUEST, "The agent is shutting down")
        self._allowance.take(work, size)
        self._work.setdefault(work.request_id, []).append(work)
        if occupies is not None:
            self._sessions.occupy(occupies, work)
        self._connection.background.start(partial(self._see_through, work, occupies))

    async def _see_through(self, work: Work, occupies: str | None) -> None:
        await work.run()
        self._allowance.release(work)
        self._work[work.request_id].remove(work)
        if not self._work[work.request_id]:
            del self._work[work.request_id]
        if occupies is not None:
            self._sessions.vacate(occupies)
        if isinstance(
            work.failure, KeyboardInterrupt
        ):  # trio raises Ctrl-C in whichever task runs.
            self.stop()

    # Opening sessions

    def _session_for(self, method: str, params: Json) -> tuple[Session | None, bool]:
        """The session that a handler is given, and whether the handler's success opens it."""
        if method == "session/new":
            return self._describe_session(str(uuid4()), params), True
        if method in REOPENING_METHODS:
            session_id = session_id_in(params)
            self._sessions.require_free(session_id)
            return self._describe_session(session_id, params), True
        if method in SESSION_METHODS:
            return self._sessions.named_in(params), False
        return self._sessions.active.get(string_at(params, "sessionId") or ""), False

    def _describe_session(self, session_id: str, params: Json) -> Session:
        cwd, mcp_servers = string_at(params, "cwd"), params.get("mcpServers", [])
        if cwd is None or not isinstance(mcp_servers, list):
            raise RpcError(INVALID_PARAMS, "`cwd` must be a string, and `mcpServers` a list")
        earlier = self._sessions.active.get(session_id)
        memory = earlier.memory if earlier else {}
        return Session(session_id, cwd, mcp_servers, self._client_capabilities or {}, memory)

    def _open(self, session: Session, size: int, method: str, result: Json) -> Json:
        # A session keeps the client's capabilities alive, so their frame counts too.
        self._sessions.open(session, size + self._initialize_size)
        return {**result, "sessionId": session.id} if method == "session/new" else result


def _with_what_is_served(capabilities: Json, handlers: Mapping[str, Handler]) -> Json:
    served: Json = {"close": {}} | ({"resume": {}} if "session/resume" in handlers else {})
    return {
        **({"loadSession": True} if "session/load" in handlers else {}),
        **capabilities,
        "sessionCapabilities": served | object_at(capabilities, "sessionCapabilities"),
    }


def _is_content_block(block: object) -> bool:  # P-agent-bad-params
    kind = string_at(block, "type")
    return kind is not None and (kind != "text" or string_at(block, "text") is not None)
