"""Requests that are no part of a turn, such as `authenticate`, which the program serves itself."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, cast

import anyio
from anyio.lowlevel import checkpoint

from acp_turn.agent.failures import describe, failure_of, first_in
from acp_turn.agent.output import Output
from acp_turn.agent.run import Session
from acp_turn.errors import RpcError
from acp_turn.rpc.connection import Connection
from acp_turn.rpc.framing import INTERNAL_ERROR, Json, encode
from acp_turn_model.common.vocabulary import REQUEST_CANCELLED


@dataclass(frozen=True)
class Request:
    """What a handler is given. `session` is the one that the request names or opens, if any."""

    method: str
    params: dict[str, Any]
    session: Session | None
    _output: Output | None

    async def update(self, update: dict[str, Any]) -> None:
        """Queue a `session/update` ahead of the response, as when replaying a loaded session."""
        if self._output is None:
            raise RuntimeError(f"This {self.method} request has no session to update")
        await self._output.wait_for_room()
        self._output.update(update)
        await checkpoint()


# Returns the result, where None stands for `{}`, or raises `RpcError`.
Handler = Callable[[Request], Awaitable[dict[str, Any] | None]]


def refuse(connection: Connection, request_id: Any, error: RpcError) -> None:
    code = INTERNAL_ERROR if error.code is None else error.code
    connection.respond_error(request_id, code, error.message, error.data)


class HandlerCall:
    """One run of a handler, which ends in exactly one response (ACP-respond).

    `accept` gets a result that is about to be sent, and returns the one to send.
    """

    def __init__(
        self,
        connection: Connection,
        request_id: Any,
        handler: Handler,
        request: Request,
        accept: Callable[[Json], Json] = lambda result: result,
    ) -> None:
        self._request_id = request_id
        self.answered = anyio.Event()
        self.failure: BaseException | None = None
        self._connection = connection
        self._handler = handler
        self._request = request
        self._accept = accept
        self._scope = anyio.CancelScope()

    def cancel(self) -> None:  # ACP-cancel-request
        """There is no usage to wait for, so the response does not wait for the handler."""
        self._scope.cancel()
        self._fail(RpcError(REQUEST_CANCELLED, "The request was cancelled"))

    def silence(self, session_id: str) -> None:
        """Send no more updates, if they are for this session."""
        request = self._request
        if request.session and request._output and request.session.id == session_id:
            request._output.closed = True

    async def run(self) -> None:
        self.failure = await failure_of(self._call, f"The handler for {self._request.method}")
        if self.failure is not None:
            self._fail(RpcError(INTERNAL_ERROR, describe(self.failure)))

    async def _call(self) -> None:
        with self._scope:
            try:
                self._succeed(await self._handler(self._request))
            except* RpcError as refusals:
                self._fail(cast(RpcError, first_in(refusals)))

    def _succeed(self, result: object) -> None:
        if not isinstance(result, dict | None):
            raise TypeError(f"A handler returns a dict or None, not {type(result).__name__}")
        if not self.answered.is_set():
            encode({"result": result})  # No session opens on a result that cannot be sent.
            self._connection.respond(self._request_id, self._accept(result or {}))
            self._end()

    def _fail(self, error: RpcError) -> None:
        if not self.answered.is_set():
            refuse(self._connection, self._request_id, error)
            self._end()

    def _end(self) -> None:
        self.answered.set()
        if self._request._output:
            self._request._output.closed = True
