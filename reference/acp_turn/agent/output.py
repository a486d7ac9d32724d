"""The way from one turn's engine to the client. It closes for good at the end of the turn."""

from threading import get_ident
from typing import Any

from anyio.lowlevel import checkpoint

from acp_turn.agent.limits import Ledger, Stop
from acp_turn.errors import RpcError
from acp_turn.rpc.connection import Connection
from acp_turn.rpc.framing import Json
from acp_turn.rpc.writer import Outgoing
from acp_turn.wire.agent_v1 import Voice
from acp_turn_model.common.vocabulary import FINAL_TOOL_STATUSES

BACKLOG_BYTES = 2**20  # Past this, an engine waits for the client. The writer's cap is far above.


class Output:
    def __init__(self, connection: Connection, session_id: str, voice: Voice) -> None:
        self.closed = False
        self._connection = connection
        self._session_id = session_id
        self._voice = voice
        self._thread = get_ident()
        self._last: Outgoing | None = None
        self._tool_is_open: dict[str, bool] = {}
        self._open_requests: list[Outgoing] = []
        self._reported: dict[str, int] = {}  # the sum of the `token_usage` updates

    def update(self, update: Json) -> None:
        if self.closed:  # A-late-update, A-stale-update, A-abandoned-update
            return
        if (spoken := self._voice.update(update)) is None:
            return
        params = {"sessionId": self._session_id, "update": spoken}
        self._last = self._connection.notify("session/update", params)  # A-update
        patch = self._voice.tool_patch(spoken)
        if patch and self._tool_is_open.get(patch.id, True):  # A finished call does not reopen.
            self._tool_is_open[patch.id] = patch.status not in FINAL_TOOL_STATUSES

    def report_usage(self, ledger: Ledger, *, last: bool = False) -> None:  # P-agent-token-usage
        """Send what has been spent since the report before.

        A report from another thread, or to a client that is far behind, is left to the next one.
        """
        if not self._voice.reports_spend or get_ident() != self._thread:
            return
        usage = ledger.usage()
        if usage != self._reported and (last or not self._is_behind()):
            news = {name: count - self._reported.get(name, 0) for name, count in usage.items()}
            self.update({"sessionUpdate": "token_usage", "usage": news})
            self._reported = usage

    # Requests

    async def request(self, method: str, params: Json) -> Any:
        if self.closed:  # A-late-update, A-stale-update, A-abandoned-update
            raise Stop("cancelled")
        try:
            params = {"sessionId": self._session_id, **self._voice.request(method, params)}
        except RpcError:
            await checkpoint()  # An engine that retries at once can still be cancelled.
            raise
        # A-update. A cancel leaves the request queued, and the answer goes behind it.
        frame, result = self._connection.start_call(
            method, params, lambda _: self._settle(frame), lambda: self._settle(frame)
        )
        self._last = frame
        self._open_requests.append(frame)
        try:
            return await result()
        finally:
            self._withdraw(frame)
            self._connection.forget(frame)

    def withdraw_requests(self) -> None:
        for frame in self._open_requests.copy():
            self._withdraw(frame)

    def _withdraw(self, frame: Outgoing) -> None:  # A-withdraw
        if self._settle(frame) and not (frame.failure or self._connection.lost):
            params = {"requestId": frame.request_id}
            self._last = self._connection.notify("$/cancel_request", params)

    def _settle(self, frame: Outgoing) -> bool:
        """Take a request off the list, and say whether it was there."""
        if was_open := frame in self._open_requests:
            self._open_requests.remove(frame)
        return was_open

    # Tool calls

    def close_tool(self, call_id: str, status: str) -> None:
        """Give a tool call its final status, unless it has one."""
        if self._tool_is_open.get(call_id):
            status = self._voice.cancelled_tool_status if status == "cancelled" else status
            update = {"sessionUpdate": "tool_call_update", "toolCallId": call_id, "status": status}
            self.update(update)

    def close_tools(self, status: str) -> None:  # P-agent-closes-tools
        for call_id in self._tool_is_open:
            self.close_tool(call_id, status)

    # Waiting for the client

    def _is_behind(self) -> bool:
        return self._connection.writer.queued_bytes > BACKLOG_BYTES

    async def wait_for_room(self) -> None:
        while self._is_behind() and not self.closed:
            await self._connection.writer.flush()

    async def flush(self) -> None:
        """Wait until the write of everything that this turn has queued has ended."""
        if self._last:
            await self._last.wait()
