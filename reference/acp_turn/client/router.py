"""Where each of a session's frames goes: to its turn, to its history, or to late evidence.

A session does one thing at a time, a turn or a load, because an update names neither.
"""

from collections.abc import Callable
from typing import Any

from acp_turn.client.late import LateEvidence
from acp_turn.client.link import Link, RequestId
from acp_turn.client.permissions import PermissionHandler, PermissionRequest
from acp_turn.client.turn import WAITING, TurnMachine
from acp_turn.errors import ConnectionLost, PromptRefused
from acp_turn.rpc.connection import Connection
from acp_turn.rpc.framing import Json
from acp_turn.rpc.writer import Outgoing
from acp_turn.wire.common import Call


class Router:
    def __init__(self, link: Link, session_id: str) -> None:
        self.link, self.session_id = link, session_id
        self.late = LateEvidence()  # the latest turn's, or what came before the first
        self.history: list[Json] = []
        self.turn: TurnMachine | None = None
        self._loads: list[Outgoing] = []  # each load that has had no response

    @property
    def prompting_turn(self) -> TurnMachine | None:
        return self.turn if self.turn and self.turn.phase == "prompting" else None

    @property
    def is_answer_owed(self) -> bool:
        return self.turn is not None and self.turn.answer_owed

    # The caller

    def submit(self, turn: TurnMachine, blocks: list[Json]) -> None:
        if turn.phase != "ready":
            raise PromptRefused("this turn was already submitted")
        if self.turn and self.turn.phase != "done":  # C-busy
            raise PromptRefused(f"the session is busy: its turn is in phase {self.turn.phase}")
        if self.link.lost:  # C-closed
            raise PromptRefused(f"the connection is lost: {self.link.lost}")
        if self.is_answer_owed:  # C-fence
            raise PromptRefused("the session is busy: the agent has not answered the last prompt")
        if self.is_loading:  # P-history
            raise PromptRefused("the session is busy: the agent is still replaying its history")
        turn.submit(blocks)
        self.turn, self.late = turn, turn.late

    def release(self, turn: TurnMachine) -> None:
        """Forget a finished turn, so that its evidence lives no longer than its caller wants."""
        if not turn.answer_owed:
            self.turn = None

    async def load(
        self, connection: Connection, call: Call, on_result: Callable[[Any], None]
    ) -> Any:  # P-history
        def end_replay() -> None:
            self._loads.remove(frame)

        def read_result(result: Any) -> None:
            end_replay()
            on_result(result)

        while self.turn and self.turn.phase in WAITING:
            await self.turn.wait_for_seal()
        if connection.lost:
            raise ConnectionLost(f"{call.method} was not sent: {connection.lost}")
        self.history = []
        self.late.make_room_for_history()
        # The replay goes on even if this call is cancelled, so only the response ends it.
        frame, result = connection.start_call(*call, read_result, end_replay)
        self._loads.append(frame)
        try:
            return await result()
        finally:
            connection.writer.withdraw(frame)

    @property
    def is_loading(self) -> bool:
        return any(frame.state not in ("withdrawn", "failed") for frame in self._loads)

    # The reader

    def read_update(self, update: Json, message: Json, size: int, now: float) -> None:
        if self.turn and self.turn.phase in WAITING:  # C-update, ACP-accept-updates
            self.turn.read_update(update, size, now)
        elif self.late.keep_update(message, size) and self.is_loading:  # C-late-update
            self.history.append(update)

    def read_request(self, request: Json, now: float) -> None:
        """Take note of any request, whoever serves it."""
        update = self.link.wire.update_implied_by(request)
        if update and self.turn and self.turn.phase in WAITING:
            self.turn.read_implied_update(update, now)
        if turn := self.prompting_turn:
            turn.read_request(now)

    def ask(
        self,
        id: RequestId,
        size: int,
        request: PermissionRequest,
        handler: PermissionHandler | None,
    ) -> None:
        if turn := self.prompting_turn:
            turn.requests.ask(id, size, request, handler)
        else:  # C-late-ask, ACP-respond
            self.link.answer_permission(id, None)

    def read_withdrawal(self, request_id: int | str) -> None:
        if self.turn:
            self.turn.requests.withdraw(request_id)

    def output_ended(self, reason: str) -> None:  # C-output-ended, C-disconnect
        if self.turn:
            self.turn.give_up_on_answer(reason)
