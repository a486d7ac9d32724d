"""The sessions of one connection, and whether each is free to start a turn."""

from collections.abc import Callable

from acp_turn.agent import caps
from acp_turn.agent.run import Session
from acp_turn.agent.turn import AgentTurn
from acp_turn.agent.workload import Work
from acp_turn.errors import RpcError
from acp_turn.rpc.framing import INVALID_PARAMS, INVALID_REQUEST, Json
from acp_turn.wire.common import string_at
from acp_turn_model.common.vocabulary import AgentPhase

RESOURCE_NOT_FOUND = -32002


def session_id_in(params: Json) -> str:
    if (session_id := string_at(params, "sessionId")) is None:  # P-agent-bad-params
        raise RpcError(INVALID_PARAMS, "`sessionId` must be a string")
    return session_id


class Sessions:
    def __init__(self) -> None:
        self.active: dict[str, Session] = {}
        # A turn or a load. It outlasts a close, so that loading the session again cannot start a
        # second engine beside an abandoned one.
        self._busy_with: dict[str, Work] = {}
        self._prompted: set[str] = set()
        self._allowance = caps.Allowance("open sessions", caps.MAX_SESSIONS)

    def open(self, session: Session, size: int) -> None:
        self._allowance.take(session.id, size)
        self.active[session.id] = session

    def named_in(self, params: Json) -> Session:
        session_id = session_id_in(params)
        if session_id not in self.active:  # ACP-unknown-session
            raise RpcError(
                RESOURCE_NOT_FOUND, "There is no such session", {"sessionId": session_id}
            )
        return self.active[session_id]

    def phase(self, session_id: str) -> AgentPhase:
        if turn := self._turn(session_id):
            return turn.phase
        return "answered" if session_id in self._prompted else "idle"

    def is_free(self, session_id: str) -> bool:
        return session_id not in self._busy_with

    def is_working(self, session_id: str) -> bool:
        """Whether a turn has begun that has not been answered."""
        turn = self._turn(session_id)
        return turn is not None and not turn.answered.is_set()

    def require_free(self, session_id: str) -> None:
        if self.phase(session_id) == "abandoned":  # A-abandoned-prompt
            raise RpcError(INVALID_REQUEST, "The engine of the cancelled turn has not yet stopped")
        if not self.is_free(session_id):  # A-busy
            raise RpcError(INVALID_REQUEST, "The session is busy with an earlier request")

    def occupy(self, session_id: str, work: Work) -> None:
        self._busy_with[session_id] = work
        if isinstance(work, AgentTurn):
            self._prompted.add(session_id)

    def vacate(self, session_id: str) -> None:
        del self._busy_with[session_id]

    def cancel(self, session_id: str) -> None:
        if turn := self._turn(session_id):  # else A-idle-cancel, or P-agent-stray-cancel
            turn.cancel()

    def close(self, session_id: str, respond: Callable[[], object]) -> None:
        if work := self._busy_with.get(session_id):  # A-close
            work.cancel()
        if self.active.pop(session_id, None) is None:  # ACP-close-unknown
            respond()
            return
        self._allowance.release(session_id)
        self._prompted.discard(session_id)
        if isinstance(work, AgentTurn):  # A-closed
            work.behind_answer(respond)
        else:
            respond()

    def _turn(self, session_id: str) -> AgentTurn | None:
        work = self._busy_with.get(session_id)
        return work if isinstance(work, AgentTurn) else None
