"""ACP v2: a busy session holds a prompt, the response only acknowledges it, and an idle ends it.

Prompts run one at a time, and no work starts without one. So three rules of the table are for other
agents only: A-own-work, A-steer and A-insert-ahead.
"""

from collections.abc import Callable
from functools import partial
from uuid import uuid4

from acp_turn.agent.handlers import HandlerCall, refuse
from acp_turn.agent.prompts import HeldPrompts, Keys, Prompt
from acp_turn.agent.run import Session
from acp_turn.agent.service import Incoming, Program, Service, unknown_method
from acp_turn.agent.sessions import Sessions, session_id_in
from acp_turn.agent.workload import Workload
from acp_turn.errors import RpcError
from acp_turn.rpc.connection import Connection
from acp_turn.rpc.framing import INVALID_PARAMS, Json
from acp_turn.wire import agent_v2
from acp_turn.wire.common import object_at, string_at
from acp_turn_model.common.vocabulary import REQUEST_CANCELLED

# A handler that was written for v1 serves the request that took its place.
V1_NAMES = {"auth/login": "authenticate", "auth/logout": "logout"}
GONE = (*V1_NAMES.values(), "session/load", "session/set_mode", "session/set_model")


class V2Service(Service):
    protocol = 2
    refuses_batches = True

    def __init__(
        self, program: Program, connection: Connection, sessions: Sessions, workload: Workload
    ) -> None:
        super().__init__(program, connection, sessions, workload)
        self._introduction = agent_v2.introduction(program.offer)
        self._held = HeldPrompts()
        self._keys = Keys()

    def initialize(self, request: Incoming) -> None:
        self._client_capabilities = object_at(request.params, "capabilities")
        self._initialize_size = request.size
        self._connection.respond(request.id, self._introduction)

    def serve(self, request: Incoming) -> None:
        method, handlers = request.method, self._program.handlers
        if method in GONE:
            raise unknown_method(method)
        if method == "session/resume":
            self._resume(request)
        elif method == "session/list" and method not in handlers:
            self._list(request)
        elif method not in handlers and V1_NAMES.get(method) in handlers:
            super().serve(request._replace(method=V1_NAMES[method]))
        else:
            super().serve(request)

    def _voice(self, session: Session) -> agent_v2.Voice:
        return agent_v2.Voice()

    def _result(self, result: Json) -> Json:
        return agent_v2.settings(result)

    def _report(self, session_id: str, update: Json) -> None:
        self._connection.notify("session/update", {"sessionId": session_id, "update": update})

    # Prompts

    def _prompt(self, request: Incoming, session: Session) -> None:
        prompt = Prompt.read(request, session.id, agent_v2.block_types(self._introduction))
        if (message_id := self._keys.message_for(prompt)) is not None:
            self._connection.respond(request.id, {"messageId": message_id})  # ACP-retry
        elif self._sessions.is_free(session.id):
            self._insert([prompt])
        else:  # A-hold
            self._workload.require_open()
            self._held.add(prompt)

    def _insert(self, attempts: list[Prompt]) -> None:  # A-prompt
        """Begin the turn of a prompt, and acknowledge it and its retries."""
        prompt, message_id = attempts[0], str(uuid4())
        report = partial(self._report, prompt.session_id)
        session = self._sessions.active[prompt.session_id]
        turn = self._new_turn(
            session, prompt.blocks, message_id, lambda end: report(agent_v2.idle(end))
        )
        self._keys.require_room(prompt)
        # A-idle-cancel-request: the prompt is answered here, so no request id leads to the turn.
        self._occupy(session.id, turn, prompt.size, request_id=None)
        self._keys.record(prompt, message_id)
        report(agent_v2.echo(message_id, prompt.blocks))  # ACP-echo
        for attempt in attempts:  # ACP-ack
            self._connection.respond(attempt.request_id, {"messageId": message_id})
        report(agent_v2.RUNNING)  # ACP-running

    def _vacate(self, session_id: str) -> None:
        super()._vacate(session_id)
        while self._sessions.is_free(session_id) and (first := self._held.first_for(session_id)):
            attempts = self._held.take(lambda prompt: prompt is first)
            try:
                self._insert(attempts)
            except RpcError as error:
                self._refuse(attempts, error)

    def _drop_held(self, is_dropped: Callable[[Prompt], bool]) -> None:
        error = RpcError(REQUEST_CANCELLED, "The prompt was cancelled before it was inserted")
        self._refuse(self._held.take(is_dropped), error)

    def _refuse(self, prompts: list[Prompt], error: RpcError) -> None:
        for prompt in prompts:
            refuse(self._connection, prompt.request_id, error)

    # Every way to cancel also drops the held prompts that it covers (ACP-drop-held).

    def cancel(self, session_id: str) -> None:
        self._drop_held(lambda prompt: prompt.session_id == session_id)
        super().cancel(session_id)

    def cancel_request(self, request_id: int | str) -> None:
        self._drop_held(lambda prompt: prompt.request_id == request_id)  # A-drop-held
        super().cancel_request(request_id)

    def stop(self) -> None:
        self._drop_held(lambda _: True)
        super().stop()

    def _close(self, session_id: str, respond: Callable[[], object]) -> None:
        self._drop_held(lambda prompt: prompt.session_id == session_id)
        self._keys.forget(session_id)
        for work in self._workload:  # No update may follow the result (ACP-close).
            if isinstance(work, HandlerCall):
                work.silence(session_id)
        super()._close(session_id, respond)

    # Sessions. The library stores none, so without a handler it knows only those that are open.

    def _list(self, request: Incoming) -> None:
        if request.params.get("cursor") is not None:
            raise RpcError(INVALID_PARAMS, "This agent has given out no `cursor`")
        cwd = string_at(request.params, "cwd")
        sessions = [each for each in self._sessions.active.values() if cwd in (None, each.cwd)]
        listed = [{"sessionId": each.id, "cwd": each.cwd} for each in sessions]
        self._connection.respond(request.id, {"sessions": listed})

    def _resume(self, request: Incoming) -> None:
        session_id, cursor = session_id_in(request.params), request.params.get("replayFrom")
        replays = cursor is not None
        if replays and string_at(cursor, "type") != "start":
            raise RpcError(INVALID_PARAMS, '`replayFrom` must be {"type": "start"}, or absent')

        def finish(result: Json) -> Json:
            if replays:
                self._report(session_id, agent_v2.REPLAY_COMPLETE)
            is_working = self._sessions.is_working(session_id)  # A-resume, A-resume-at-work
            self._report(session_id, agent_v2.RUNNING if is_working else agent_v2.IDLE)
            return result

        # In v1, a load replays and a resume does not. Either handler can stand in for the other.
        names = ("session/load", "session/resume")
        served = [name for name in names if name in self._program.handlers]
        is_busy = session_id in self._sessions.active and not self._sessions.is_free(session_id)
        if served and (replays or not is_busy):
            self._sessions.require_free(session_id)  # A replay must not mix with live updates.
            handler = served[0 if replays else -1]
        else:
            self._sessions.named_in(request.params)
            handler = None
        session = self._describe_session(session_id, request.params)
        self._open(request, session, handler, finish, agent_v2.Voice(with_history=replays))
