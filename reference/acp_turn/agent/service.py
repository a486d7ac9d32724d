"""What each of the client's frames starts, where the versions of ACP agree.

`v1.py` and `v2.py` add what differs: how a prompt is taken in, and which frame ends its turn.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple
from uuid import uuid4

from acp_turn.agent.handlers import Handler, HandlerCall, Request
from acp_turn.agent.limits import Ledger, Limits
from acp_turn.agent.output import Output
from acp_turn.agent.run import Engine, Run, Session
from acp_turn.agent.sessions import Sessions, session_id_in
from acp_turn.agent.turn import AgentTurn
from acp_turn.agent.workload import Work, Workload
from acp_turn.errors import RpcError
from acp_turn.rpc.connection import Connection
from acp_turn.rpc.framing import INVALID_PARAMS, METHOD_NOT_FOUND, Json
from acp_turn.wire.agent_v1 import Offer, TurnEnd, Voice, is_content_block
from acp_turn.wire.common import string_at

# The library refuses these if they name no open session.
SESSION_METHODS = (
    "session/set_mode", "session/set_config_option", "session/set_model", "session/set_title"
)  # fmt: skip


@dataclass(frozen=True)
class Program:
    """What an `Agent` was given."""

    engine: Engine
    limits: Limits
    grace: float
    handlers: Mapping[str, Handler]
    offer: Offer


class Incoming(NamedTuple):
    """A request of the client's."""

    id: Any
    method: str
    params: Json
    size: int  # of its frame, in bytes


class Service(ABC):
    protocol: ClassVar[int]
    refuses_batches: ClassVar[bool]

    def __init__(
        self, program: Program, connection: Connection, sessions: Sessions, workload: Workload
    ) -> None:
        self._program = program
        self._connection = connection
        self._sessions = sessions
        self._workload = workload
        self._client_capabilities: Json = {}
        self._initialize_size = 0

    @abstractmethod
    def initialize(self, request: Incoming) -> None: ...

    @abstractmethod
    def _prompt(self, request: Incoming, session: Session) -> None: ...

    @abstractmethod
    def _voice(self, session: Session) -> Voice: ...

    def _result(self, result: Json) -> Json:
        """A handler's result, in this version's shape."""
        return result

    # The client's frames

    def serve(self, request: Incoming) -> None:
        """Answer a request, start the work that will, or raise `RpcError` to refuse it."""
        method, params = request.method, request.params
        respond = partial(self._connection.respond, request.id)
        if method == "session/prompt":
            self._prompt(request, self._sessions.named_in(params))
        elif method == "session/close":
            self._close(session_id_in(params), partial(respond, {}))
        elif method == "session/new":
            session = self._describe_session(str(uuid4()), params)
            self._open(request, session, method, lambda result: result | {"sessionId": session.id})
        elif method not in self._program.handlers:
            raise unknown_method(method)
        elif method in SESSION_METHODS:
            self._handle(request, self._sessions.named_in(params))
        else:
            self._handle(request, self._sessions.active.get(string_at(params, "sessionId") or ""))

    def cancel(self, session_id: str) -> None:
        self._sessions.cancel(session_id)

    def cancel_request(self, request_id: int | str) -> None:
        self._workload.cancel(request_id)

    def stop(self) -> None:
        self._workload.stop()

    def _close(self, session_id: str, respond: Callable[[], object]) -> None:
        self._sessions.close(session_id, respond)

    # Starting work

    def _new_turn(
        self,
        session: Session,
        prompt: list[Any],
        message_id: str,
        send_answer: Callable[[TurnEnd], object],
    ) -> AgentTurn:
        output = Output(self._connection, session.id, self._voice(session))
        root = Run(session, prompt, message_id, output, Ledger(self._program.limits))
        engine, grace = self._program.engine, self._program.grace
        return AgentTurn(self._connection.background, engine, root, grace, send_answer)

    def _occupy(self, session_id: str, work: Work, size: int, request_id: object) -> None:
        """Start work beside which the session takes no other."""
        self._workload.start(work, size, request_id, partial(self._vacate, session_id))
        self._sessions.occupy(session_id, work)

    def _vacate(self, session_id: str) -> None:
        self._sessions.vacate(session_id)

    def _handle(self, request: Incoming, session: Session | None) -> None:
        call = self._handler_call(request, session, self._result)
        self._workload.start(call, request.size, request.id)

    def _handler_call(
        self,
        request: Incoming,
        session: Session | None,
        accept: Callable[[Json], Json],
        voice: Voice | None = None,
    ) -> HandlerCall:
        output = None
        if session:
            output = Output(self._connection, session.id, voice or self._voice(session))
        given = Request(request.method, request.params, session, output)
        handler = self._program.handlers[request.method]
        return HandlerCall(self._connection, request.id, handler, given, accept)

    # Opening sessions

    def _describe_session(self, session_id: str, params: Json) -> Session:
        cwd, mcp_servers = string_at(params, "cwd"), params.get("mcpServers", [])
        if cwd is None or not isinstance(mcp_servers, list):
            raise RpcError(INVALID_PARAMS, "`cwd` must be a string, and `mcpServers` a list")
        earlier = self._sessions.active.get(session_id)
        memory = earlier.memory if earlier else {}
        capabilities = self._client_capabilities
        return Session(session_id, cwd, mcp_servers, capabilities, memory, self.protocol)

    def _open(
        self,
        request: Incoming,
        session: Session,
        handler: str | None,
        finish: Callable[[Json], Json] = lambda result: result,
        voice: Voice | None = None,
    ) -> None:
        """Open a session: at once, or when the handler of this name succeeds, if there is one."""

        def accept(result: Json) -> Json:
            # A session keeps the client's capabilities alive, so their frame counts too.
            self._sessions.open(session, request.size + self._initialize_size)
            return finish(self._result(result))

        if handler and handler in self._program.handlers:
            call = self._handler_call(request._replace(method=handler), session, accept, voice)
            self._occupy(session.id, call, request.size, request.id)
        else:
            self._connection.respond(request.id, accept({}))


def unknown_method(method: str) -> RpcError:  # ACP-unknown-method
    return RpcError(METHOD_NOT_FOUND, f"This agent serves no request {method[:200]!r}")


def blocks_in(params: Json) -> list[Any]:
    prompt = params.get("prompt")
    if not isinstance(prompt, list) or not all(map(is_content_block, prompt)):
        raise RpcError(INVALID_PARAMS, "`prompt` must be a list of content blocks")
    return prompt
