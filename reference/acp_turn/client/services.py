"""Who serves a request for a file, a terminal or an extension: a turn, the connection or no one."""

from collections.abc import Mapping

from acp_turn.client.callbacks import Callbacks
from acp_turn.client.link import Link, RequestId
from acp_turn.client.open_requests import OpenRequests
from acp_turn.client.requests import Request, RequestHandler
from acp_turn.client.router import Router
from acp_turn.errors import RpcError
from acp_turn.rpc.framing import METHOD_NOT_FOUND
from acp_turn.wire.common import CANCELLED
from acp_turn.wire.v1_services import ACTIONS, TIDYING, WAIT_FOR_COMMAND


class Services:
    def __init__(self, link: Link, handlers: Mapping[str, RequestHandler]) -> None:
        self._link, self._handlers = link, handlers
        callbacks = Callbacks(link, None, None, lambda: None)
        self.outside_turns = OpenRequests(link, callbacks, lambda: None)

    def read(self, id: RequestId, size: int, request: Request, router: Router | None) -> None:
        """`router` is that of the session which the request names, if we know it."""
        if (handler := self._handlers.get(request.method)) is None:
            # P-unknown-request, ACP-unknown-method
            self._link.respond(id, RpcError(METHOD_NOT_FOUND, "Method not found"))
        elif (owner := self._owner(request.method, router)) is None:
            self._link.respond(id, CANCELLED)
        else:
            owner.serve(id, size, request, handler, suspends=request.method != WAIT_FOR_COMMAND)

    def _owner(self, method: str, router: Router | None) -> OpenRequests | None:
        if method in TIDYING:  # P-tidy-terminals: to cancel a kill would leave the command running.
            return self.outside_turns
        if router and (turn := router.prompting_turn):  # P-served-requests
            return turn.requests
        if method in ACTIONS or (router and router.is_answer_owed):
            return None
        return self.outside_turns
