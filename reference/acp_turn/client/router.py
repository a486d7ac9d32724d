"""Where each of a session's frames goes: to its turn, to its history, or to late evidence.

A session does one thing at a time, a turn or a load, because an update names neither.
"""

from typing import Any

from acp_turn.client.late import LateEvidence
from acp_turn.client.permissions import PermissionHandler
from acp_turn.client.turn import WAITING, TurnMachine
from acp_turn.errors import ConnectionLost, PromptRefused
from acp_turn.rpc.connection import Connection
from acp_turn.rpc.framing import METHOD_NOT_FOUND, Json
from acp_turn.rpc.writer import Outgoing
from acp_turn.wire import v1 as wire


class Router:
    def __init__(self, connection: Connection, session_id: str) -> None:
        self.connection, self.session_id = connection, session_id
        self.on_permission: PermissionHandler | None = None
        self.late = LateEvidence()  # the latest turn's, or what came before the first
        self.history: list[Json] = []
        self._turn: TurnMachine | None = None
        self._loads: list[Outgoing] = []  # each `session/load` that has had no response

    # The caller

    def submit(self, turn: TurnMachine, blocks: list[Json]) -> None:
        if turn.phase != "ready":
            raise PromptRefused("this turn was already submitted")
        if self._turn and self._turn.phase != "done":  # C-busy
            raise PromptRefused(f"the session is busy: its turn is in phase {self._turn.phase}")
        if self.connection.lost:  # C-closed
            raise PromptRefused(f"the connection is lost: {self.connection.lost}")
        if self._turn and self._turn.answer_owed:  # C-fence
            raise PromptRefused("the session is busy: the agent has not answered the last prompt")
        if self._is_loading:  # P-history
            raise PromptRefused("the session is busy: the agent is still replaying its history")
        turn.submit(blocks)
        self._turn, self.late = turn, turn.late

    def release(self, turn: TurnMachine) -> None:
        """Forget a finished turn, so that its evidence lives no longer than its caller wants."""
        if not turn.answer_owed:
            self._turn = None

    async def load(self, call: wire.Call) -> Any:  # P-history
        while self._turn and self._turn.phase in WAITING:
            await self._turn.wait_for_seal()
        if self.connection.lost:
            raise ConnectionLost(f"{call.method} was not sent: {self.connection.lost}")
        self.history = []
        self.late.make_room_for_history()
        # The replay goes on even if this call is cancelled, so only the response ends it.
        frame, result = self.connection.start_call(*call, lambda _: self._loads.remove(frame))
        self._loads.append(frame)
        try:
            return await result()
        finally:
            self.connection.writer.withdraw(frame)

    @property
    def _is_loading(self) -> bool:
        return any(frame.state not in ("withdrawn", "failed") for frame in self._loads)

    # The reader

    def read_update(self, update: Json, message: Json, size: int) -> None:
        if self._turn and self._turn.phase in WAITING:  # C-update, ACP-accept-updates
            self._turn.read_update(update, size)
        elif self.late.keep_update(message, size) and self._is_loading:  # C-late-update
            self.history.append(update)

    def read_request(self, message: Json, size: int) -> None:
        if self._turn and self._turn.phase == "prompting":
            self._turn.read_request()
            if wire.call_kind(message) == "permission_request":
                return self._turn.requests.ask(message, size, self.on_permission)
        return decline(self.connection, message)

    def read_withdrawal(self, request_id: int | str) -> None:
        if self._turn:
            self._turn.requests.withdraw(request_id)

    def output_ended(self, reason: str) -> None:  # C-output-ended, C-disconnect
        if self._turn:
            self._turn.give_up_on_answer(reason)


def decline(connection: Connection, request: Json) -> None:
    """Answer a request that no turn will put to its user (ACP-respond)."""
    if wire.call_kind(request) == "permission_request":  # C-late-ask
        connection.respond(request["id"], wire.permission_result(None))
    else:  # P-unknown-request, ACP-unknown-method
        connection.respond_error(request["id"], METHOD_NOT_FOUND, "Method not found")
