"""The way from one turn's engine to the client. It closes for good when that engine stops."""

from typing import Any

from anyio.lowlevel import checkpoint

from acp_turn.agent.limits import Stop
from acp_turn.connection import Connection
from acp_turn.decoding import decode_error
from acp_turn.errors import ConnectionLost, RpcError
from acp_turn.evidence import Evidence
from acp_turn.framing import Json
from acp_turn.tasks import Bell
from acp_turn.writer import Outgoing

BACKLOG_BYTES = 2**20  # Past this, an engine waits for the client. The writer's cap is far above.


class Output:
    def __init__(self, connection: Connection, session_id: str) -> None:
        self._connection = connection
        self._session_id = session_id
        self._told = Evidence(keep_text=False)  # so that "open" means what it does to a client
        self._last: Outgoing | None = None
        self._closed = False

    def update(self, update: Json) -> None:
        if self._closed:  # A-late-update, A-stale-update
            return
        params = {"sessionId": self._session_id, "update": update}
        self._last = self._connection.notify("session/update", params)  # A-update
        self._told.add_update(update)

    async def request(self, method: str, params: Json) -> Any:
        if self._closed:  # A-late-update, A-stale-update
            raise Stop("cancelled")
        response: Json = {}
        news = Bell()

        def on_response(message: Json, size: int) -> None:
            response.update(message)
            news.ring()

        # Unlike `Connection.call`, a cancel leaves the request queued, and the answer behind it.
        params = {"sessionId": self._session_id, **params}
        frame = self._connection.request(method, params, on_response, lambda _: news.ring())
        self._last = frame  # A-update
        self._connection._callers.add(news)
        try:
            while not (response or frame.failure or self._connection.lost):
                await news.wait()
        finally:
            self._connection._callers.discard(news)
        if not response:
            await checkpoint()  # so that an engine which retries can still be cancelled
            failure = frame.failure or self._connection.lost
            raise ConnectionLost(f"{method} got no response: {failure}")
        if error := decode_error(response):
            raise RpcError(*error)
        return response.get("result")

    def close_tool(self, call_id: str, status: str) -> None:
        """Give a tool call its final status, unless it has one."""
        if (tool := self._told.tools.get(call_id)) and tool.is_open:
            update = {"sessionUpdate": "tool_call_update", "toolCallId": call_id, "status": status}
            self.update(update)

    def close(self) -> None:
        for call_id in self._told.pending_tool_call_ids:  # P-agent-closes-tools
            self.close_tool(call_id, "failed")
        self._closed = True

    async def wait_for_room(self) -> None:
        await checkpoint()  # An engine that only talks can still be cancelled.
        if self._connection.writer.queued_bytes > BACKLOG_BYTES:
            await self.flush()

    async def flush(self) -> None:
        """Wait until the write of everything that this turn has queued has ended."""
        if self._last:
            await self._last.wait()
