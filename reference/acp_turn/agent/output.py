"""The way from one turn's engine to the client. It closes for good when that engine stops."""

from typing import Any

from acp_turn.agent.limits import Stop
from acp_turn.client.evidence import Evidence
from acp_turn.rpc.connection import Connection
from acp_turn.rpc.framing import Json
from acp_turn.rpc.writer import Outgoing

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
        # A cancel leaves the request queued, and the answer goes behind it.
        params = {"sessionId": self._session_id, **params}
        self._last, result = self._connection.start_call(method, params)  # A-update
        return await result()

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
        while self._connection.writer.queued_bytes > BACKLOG_BYTES:
            await self._connection.writer.flush()

    async def flush(self) -> None:
        """Wait until the write of everything that this turn has queued has ended."""
        if self._last:
            await self._last.wait()
