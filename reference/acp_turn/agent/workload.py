"""The turns and handlers that are under way on one connection."""

from collections.abc import Callable, Iterator
from functools import partial

from acp_turn.agent import caps
from acp_turn.agent.handlers import HandlerCall
from acp_turn.agent.turn import AgentTurn
from acp_turn.errors import RpcError
from acp_turn.rpc.connection import Connection
from acp_turn.rpc.framing import INVALID_REQUEST

# What a request sets going, and what can be cancelled.
Work = AgentTurn | HandlerCall


class Workload:
    def __init__(self, connection: Connection, on_interrupt: Callable[[], None]) -> None:
        self._connection = connection
        self._on_interrupt = on_interrupt
        self._by_request: dict[object, list[Work]] = {}  # A client may repeat an id.
        self._allowance = caps.Allowance("requests in progress", caps.MAX_REQUESTS)
        self._is_stopping = False

    def __iter__(self) -> Iterator[Work]:
        return iter([work for same_id in self._by_request.values() for work in same_id])

    def require_open(self) -> None:
        if self._is_stopping:
            raise RpcError(INVALID_REQUEST, "The agent is shutting down")

    def start(
        self, work: Work, size: int, request_id: object, then: Callable[[], None] = lambda: None
    ) -> None:
        """`then` is called once the work has been answered and has stopped."""
        self.require_open()
        self._allowance.take(work, size)
        self._by_request.setdefault(request_id, []).append(work)
        self._connection.background.start(partial(self._see_through, work, request_id, then))

    def cancel(self, request_id: int | str) -> None:
        for work in self._by_request.get(request_id, ()):  # else A-idle-cancel-request
            work.cancel()  # A-cancel-request

    def stop(self) -> None:
        self._is_stopping = True
        for work in self:
            work.cancel()

    async def _see_through(self, work: Work, request_id: object, then: Callable[[], None]) -> None:
        await work.run()
        self._allowance.release(work)
        self._by_request[request_id].remove(work)
        if not self._by_request[request_id]:
            del self._by_request[request_id]
        if isinstance(work.failure, KeyboardInterrupt):  # trio raises Ctrl-C in any task that runs.
            self._on_interrupt()
        then()
