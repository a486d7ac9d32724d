"""The agent's requests that wait for user code. Each gets one answer.

A turn has one set of them, and the connection another, for those that belong to no turn.
"""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple, TypeVar

import anyio

from acp_turn.client.callbacks import Callbacks
from acp_turn.client.link import Link, RequestId
from acp_turn.client.permissions import PermissionHandler, PermissionRequest, decision_of
from acp_turn.client.requests import Request, RequestHandler, reply_for_failure, reply_of
from acp_turn.errors import RpcError
from acp_turn.rpc.framing import INTERNAL_ERROR, Json
from acp_turn.wire.common import CANCELLED

# P-evidence-caps
MAX_OPEN_REQUESTS = 1000
MAX_OPEN_REQUEST_BYTES = 64 * 2**20

TOO_MANY = RpcError(INTERNAL_ERROR, "The client has too many open requests")

Reply = TypeVar("Reply")


class OpenRequest(NamedTuple):
    id: RequestId
    size: int
    handler: anyio.CancelScope
    answer_cancelled: Callable[[], None]
    reply_if_withdrawn: Json | RpcError
    suspends_idle: bool


class OpenRequests:
    """`on_answered` is called when a request is answered while the turn goes on."""

    def __init__(self, link: Link, callbacks: Callbacks, on_answered: Callable[[], None]) -> None:
        self._link, self._callbacks, self._on_answered = link, callbacks, on_answered
        self._open: dict[object, OpenRequest] = {}  # by a ticket, since an agent may reuse an id
        self._bytes = 0

    @property
    def suspend_idle(self) -> bool:
        return any(request.suspends_idle for request in self._open.values())

    def ask(
        self,
        id: RequestId,
        size: int,
        request: PermissionRequest,
        handler: PermissionHandler | None,
    ) -> None:  # C-ask
        answer = partial(self._link.answer_permission, id)
        if handler is None or self._is_full:
            answer(request.reject())
            return
        decide = partial(decision_of, handler, request)
        ticket, asking = self._start(decide, lambda _: request.reject(), answer)
        withdrawn = self._link.wire.WITHDRAWN_PERMISSION
        self._add(ticket, OpenRequest(id, size, asking, partial(answer, None), withdrawn, True))

    def serve(
        self, id: RequestId, size: int, request: Request, handler: RequestHandler, *, suspends: bool
    ) -> None:
        respond = partial(self._link.respond, id)
        if self._is_full:
            respond(TOO_MANY)
            return
        work = partial(reply_of, handler, request)
        ticket, serving = self._start(work, reply_for_failure, respond)
        refuse = partial(respond, CANCELLED)
        self._add(ticket, OpenRequest(id, size, serving, refuse, CANCELLED, suspends))

    def withdraw(self, request_id: int | str) -> None:
        ticket = next((key for key, each in self._open.items() if each.id == request_id), None)
        if ticket is not None:  # C-withdrawal, ACP-cancel-request, else C-late-withdrawal
            request = self._close(ticket)
            request.handler.cancel()
            self._link.respond(request_id, request.reply_if_withdrawn)
            self._on_answered()

    def cancel_all(self) -> None:  # ACP-permission-cancelled
        for request in map(self._close, list(self._open)):
            request.answer_cancelled()
            request.handler.cancel()

    @property
    def _is_full(self) -> bool:
        return len(self._open) >= MAX_OPEN_REQUESTS or self._bytes > MAX_OPEN_REQUEST_BYTES

    def _start(
        self,
        work: Callable[[], Awaitable[Reply]],
        otherwise: Callable[[BaseException], Reply],
        send: Callable[[Reply], None],
    ) -> tuple[object, anyio.CancelScope]:
        ticket = object()

        def finish(reply: Reply) -> None:
            if ticket in self._open:  # C-decision, else C-late-decision
                self._close(ticket)
                send(reply)
                self._on_answered()

        return ticket, self._callbacks.ask(work, otherwise, finish)

    def _add(self, ticket: object, request: OpenRequest) -> None:
        self._open[ticket] = request
        self._bytes += request.size

    def _close(self, ticket: object) -> OpenRequest:
        request = self._open.pop(ticket)
        self._bytes -= request.size
        return request
