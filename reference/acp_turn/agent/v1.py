"""ACP v1: a busy session refuses a prompt, and the prompt's response ends the turn."""

from functools import partial
from typing import Any
from uuid import uuid4

from acp_turn.agent.run import Session
from acp_turn.agent.service import Incoming, Service, blocks_in
from acp_turn.agent.sessions import session_id_in
from acp_turn.rpc.framing import INTERNAL_ERROR
from acp_turn.wire import agent_v1
from acp_turn.wire.common import object_at

REOPENING_METHODS = ("session/load", "session/resume")


class V1Service(Service):
    protocol = 1
    refuses_batches = False

    def initialize(self, request: Incoming) -> None:
        self._client_capabilities = object_at(request.params, "clientCapabilities")
        self._initialize_size = request.size
        introduction = agent_v1.introduction(self._program.offer, self._program.handlers)
        self._connection.respond(request.id, introduction)

    def serve(self, request: Incoming) -> None:
        if request.method in REOPENING_METHODS and request.method in self._program.handlers:
            session_id = session_id_in(request.params)
            self._sessions.require_free(session_id)
            self._open(request, self._describe_session(session_id, request.params), request.method)
        else:
            super().serve(request)

    def _prompt(self, request: Incoming, session: Session) -> None:
        self._sessions.require_free(session.id)
        respond = partial(self._respond, request.id)
        turn = self._new_turn(session, blocks_in(request.params), str(uuid4()), respond)
        self._occupy(session.id, turn, request.size, request.id)

    def _respond(self, request_id: Any, end: agent_v1.TurnEnd) -> None:
        if end.answer == "error":
            message = end.error_message
            self._connection.respond_error(request_id, INTERNAL_ERROR, message, end.report)
        else:
            self._connection.respond(request_id, {"stopReason": end.answer, **end.report})

    def _voice(self, session: Session) -> agent_v1.Voice:
        return agent_v1.Voice(reports_spend=agent_v1.wants_token_usage(session.client_capabilities))
