"""The permission requests of one turn that the client has yet to answer. Each gets one answer."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import anyio

from acp_turn.client.callbacks import Callbacks
from acp_turn.client.permissions import PermissionHandler, PermissionRequest
from acp_turn.rpc.connection import Connection
from acp_turn.rpc.framing import Json
from acp_turn.wire.v1 import permission_result
from acp_turn_model.common.vocabulary import REQUEST_CANCELLED

# P-evidence-caps
MAX_OPEN_REQUESTS = 1000
MAX_OPEN_REQUEST_BYTES = 64 * 2**20


class OpenRequest(NamedTuple):
    id: int | str | None
    size: int
    handler: anyio.CancelScope


class OpenRequests:
    """`on_answered` is called when a request is answered while the turn goes on."""

    def __init__(
        self, connection: Connection, callbacks: Callbacks, on_answered: Callable[[], None]
    ) -> None:
        self._connection, self._callbacks, self._on_answered = connection, callbacks, on_answered
        self._open: dict[object, OpenRequest] = {}  # by a ticket, since an agent may reuse an id
        self._bytes = 0

    def __bool__(self) -> bool:
        return bool(self._open)

    def ask(self, message: Json, size: int, handler: PermissionHandler | None) -> None:  # C-ask
        request = PermissionRequest.decode(message["params"])
        is_full = len(self._open) >= MAX_OPEN_REQUESTS or self._bytes > MAX_OPEN_REQUEST_BYTES
        if handler is None or is_full:
            self._connection.respond(message["id"], permission_result(request.reject()))
            return
        ticket = object()
        asking = self._callbacks.ask(handler, request, partial(self._decided, ticket))
        self._open[ticket] = OpenRequest(message["id"], size, asking)
        self._bytes += size

    def withdraw(self, request_id: int | str) -> None:
        ticket = next((key for key, each in self._open.items() if each.id == request_id), None)
        if ticket is not None:  # C-withdrawal, ACP-cancel-request, else C-late-withdrawal
            self._close(ticket).handler.cancel()
            self._connection.respond_error(request_id, REQUEST_CANCELLED, "Request cancelled")
            self._on_answered()

    def cancel_all(self) -> None:  # ACP-permission-cancelled
        for request in map(self._close, list(self._open)):
            self._connection.respond(request.id, permission_result(None))
            request.handler.cancel()

    def _decided(self, ticket: object, option_id: str | None) -> None:
        if ticket in self._open:  # C-decision, else C-late-decision
            self._connection.respond(self._close(ticket).id, permission_result(option_id))
            self._on_answered()

    def _close(self, ticket: object) -> OpenRequest:
        request = self._open.pop(ticket)
        self._bytes -= request.size
        return request
