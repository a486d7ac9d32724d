"""The `Link` that speaks ACP v1 over this package's own JSON-RPC connection."""

from collections.abc import Callable

from acp_turn.client.link import RequestId, Withdraw
from acp_turn.errors import RpcError
from acp_turn.rpc.connection import Connection
from acp_turn.rpc.framing import INTERNAL_ERROR, Json
from acp_turn.rpc.tasks import Background
from acp_turn.rpc.writer import Outgoing
from acp_turn.wire import v1 as wire


class RpcLink:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    @property
    def background(self) -> Background:
        return self._connection.background

    @property
    def lost(self) -> str | None:
        return self._connection.lost

    def send_prompt(
        self,
        session_id: str,
        blocks: list[Json],
        on_answer: Callable[[wire.AnswerFacts, Json], None],
        on_failed_write: Callable[[str], None],
    ) -> Withdraw:
        def read(response: Json, size: int) -> None:
            on_answer(wire.decode_answer(response), response)

        def watch(frame: Outgoing) -> None:
            # C-prompt-started and C-prompt-written change only the frame's own state.
            if frame.state == "failed":
                on_failed_write(frame.failure)

        def withdraw() -> bool:
            self._connection.writer.withdraw(prompt)
            return prompt.state == "withdrawn"

        prompt = self._connection.request(*wire.prompt(session_id, blocks), read, watch)
        return withdraw

    def send_cancel(self, session_id: str, on_write_ended: Callable[[], None]) -> None:
        def watch(frame: Outgoing) -> None:
            if frame.state != "writing":
                on_write_ended()

        self._connection.notify(*wire.cancel(session_id), watch)  # ACP-cancel-notification

    def answer_permission(self, request_id: RequestId, option_id: str | None) -> None:
        self._connection.respond(request_id, wire.permission_result(option_id))

    def respond(self, request_id: RequestId, reply: Json | RpcError) -> None:
        if isinstance(reply, RpcError):
            code = INTERNAL_ERROR if reply.code is None else reply.code
            self._connection.respond_error(request_id, code, reply.message, reply.data)
        else:
            self._connection.respond(request_id, reply)

    async def catch_up(self) -> None:
        await self._connection.catch_up()
