"""The `Link` that speaks ACP v1 over this package's own JSON-RPC connection."""

from collections.abc import Callable

from acp_turn.client.link import Listener, RequestId, Withdraw
from acp_turn.errors import RpcError
from acp_turn.rpc.connection import Connection
from acp_turn.rpc.framing import INTERNAL_ERROR, Json
from acp_turn.rpc.tasks import Background
from acp_turn.rpc.writer import Outgoing
from acp_turn.wire import common, v1


class RpcLink:
    """A prompt's response is its answer, so no update needs watching."""

    wire: common.Wire = v1
    WATCHED_UPDATES: tuple[str, ...] = ()

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    @property
    def background(self) -> Background:
        return self._connection.background

    @property
    def lost(self) -> str | None:
        return self._connection.lost

    def send_prompt(self, session_id: str, blocks: list[Json], listener: Listener) -> Withdraw:
        def read(response: Json) -> None:
            listener.on_answer(common.decode_answer(response), response)

        return self._queue_prompt(common.prompt(session_id, blocks), listener, read)

    def _queue_prompt(
        self,
        call: common.Call,
        listener: Listener,
        on_response: Callable[[Json], None],
        on_started: Callable[[], None] = lambda: None,
    ) -> Withdraw:
        def watch(frame: Outgoing) -> None:
            if frame.state == "writing":  # C-prompt-started. C-prompt-written changes nothing.
                on_started()
            elif frame.state == "failed":
                listener.on_failed_write(frame.failure)

        def withdraw() -> bool:
            self._connection.writer.withdraw(prompt)
            return prompt.state == "withdrawn"

        prompt = self._connection.request(*call, lambda response, _: on_response(response), watch)
        return withdraw

    def observe(self, update: Json, message: Json, *, is_replayed: bool) -> None:
        """Look at one of `WATCHED_UPDATES`, once the session has had it."""

    def note_load(self) -> None:
        """The session's history has been asked for."""

    def send_cancel(self, session_id: str, on_write_ended: Callable[[], None]) -> None:
        def watch(frame: Outgoing) -> None:
            if frame.state != "writing":
                on_write_ended()

        self._connection.notify(*common.cancel(session_id), watch)  # ACP-cancel-notification

    def answer_permission(self, request_id: RequestId, option_id: str | None) -> None:
        self._connection.respond(request_id, common.permission_result(option_id))

    def respond(self, request_id: RequestId, reply: Json | RpcError) -> None:
        if isinstance(reply, RpcError):
            code = INTERNAL_ERROR if reply.code is None else reply.code
            self._connection.respond_error(request_id, code, reply.message, reply.data)
        else:
            self._connection.respond(request_id, reply)

    async def catch_up(self) -> None:
        await self._connection.catch_up()
