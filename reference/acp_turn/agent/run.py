"""What an engine is given: one agent's part in one turn."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, cast
from uuid import uuid4

from anyio import get_cancelled_exc_class
from anyio.lowlevel import checkpoint

from acp_turn.agent.failures import first_in, logger
from acp_turn.agent.limits import Ledger, Stop, reached
from acp_turn.agent.output import Output
from acp_turn.errors import RpcError
from acp_turn.wire.common import text_block
from acp_turn_model.common.vocabulary import REQUEST_CANCELLED, Cause

Engine = Callable[["Run"], Awaitable[None]]

ALLOW = {"optionId": "allow", "name": "Allow", "kind": "allow_once"}
REJECT = {"optionId": "reject", "name": "Reject", "kind": "reject_once"}


@dataclass(frozen=True)
class Session:
    """What the client said as it opened the session, and a place for the engine's own state."""

    id: str
    cwd: str
    mcp_servers: list[Any]
    client_capabilities: dict[str, Any]
    memory: dict[str, Any] = field(default_factory=dict)
    protocol: int = 1


class Run:
    """The root agent's work on a prompt, or a child's on what was delegated to it."""

    def __init__(
        self,
        session: Session,
        prompt: list[Any],
        message_id: str,
        output: Output,
        ledger: Ledger,
        depth: int = 0,
    ) -> None:
        self.session = session
        self.prompt = prompt
        self.message_id = message_id
        self.depth = depth
        self._output = output
        self._ledger = ledger
        self._output_tokens = 0
        self._stopped_by: Cause | None = None

    @property
    def text(self) -> str:
        """The text blocks of the prompt."""
        return "\n".join(block["text"] for block in self.prompt if block["type"] == "text")

    # Spending

    def begin_model_call(self) -> None:
        """Count a model call, or raise `Stop` if a limit is spent or the turn is over."""
        if self._output.closed:  # P-agent-no-late-call
            raise Stop("cancelled")
        if self.output_tokens_left == 0:  # P-agent-limit-order
            self._stopped_by = "token_budget"
            raise Stop(self._stopped_by)
        self._ledger.admit_model_call()

    def spend(
        self,
        *,
        input_tokens: int,
        output_tokens: int,
        cached_read_tokens: int | None = None,
        cached_write_tokens: int | None = None,
        thought_tokens: int | None = None,
    ) -> None:
        """Add to the turn's usage. Input includes the cached tokens, and output the thoughts."""
        parts = {
            "cachedReadTokens": cached_read_tokens,
            "cachedWriteTokens": cached_write_tokens,
            "thoughtTokens": thought_tokens,
        }
        known = {name: count for name, count in parts.items() if count is not None}
        self._ledger.add({"inputTokens": input_tokens, "outputTokens": output_tokens, **known})
        self._output_tokens += output_tokens
        self._output.report_usage(self._ledger)

    @property
    def output_tokens_left(self) -> int | None:
        """What remains of this agent's `token_budget`, if there is one."""
        budget = self._ledger.limits.token_budget
        return None if budget is None else max(0, budget - self._output_tokens)

    @property
    def _spent_limit(self) -> Cause | None:
        """A limit that refused a model call stands, whatever a retry loop made of its `Stop`."""
        return self._ledger.stopped_by or self._stopped_by

    # Speaking to the client

    async def update(self, update: dict[str, Any]) -> None:
        """Queue any `session/update`, after a wait if the client is far behind."""
        await self._output.wait_for_room()
        self._output.update(update)
        await checkpoint()  # An engine that only talks can still be cancelled.

    async def say(self, text: str) -> None:
        await self.update({"sessionUpdate": "agent_message_chunk", "content": text_block(text)})

    async def think(self, text: str) -> None:
        await self.update({"sessionUpdate": "agent_thought_chunk", "content": text_block(text)})

    async def request(self, method: str, params: dict[str, Any]) -> Any:
        """Ask the client, as for `fs/read_text_file`. An error response raises `RpcError`.

        If the wait is cancelled, or the turn ends first, the request is withdrawn.
        """
        await self._output.wait_for_room()
        return await self._output.request(method, params)

    @asynccontextmanager
    async def tool(self, title: str, **fields: Any) -> AsyncIterator["Tool"]:
        """Report a tool call, which is `completed` as the block ends, or `failed` if it raises."""
        tool = Tool(self, f"call-{uuid4().hex[:8]}", title)
        call = {"toolCallId": tool.id, "title": title, "status": "in_progress", **fields}
        status = "failed"
        try:
            await self.update({"sessionUpdate": "tool_call", **call})
            yield tool
            status = "completed"
        except BaseException as error:
            status = "cancelled" if _is_a_cancel(first_in(error)) else "failed"
            raise
        finally:
            self._output.close_tool(tool.id, status)

    # Running engines

    async def delegate(self, engine: Engine, prompt: str) -> Cause:
        """Run a child, and return why it stopped. A shared limit stops the parent as well."""
        if reached(self.depth, self._ledger.limits.max_depth):  # P-agent-depth
            return "depth_limit"
        blocks, depth = [text_block(prompt)], self.depth + 1
        child = Run(self.session, blocks, self.message_id, self._output, self._ledger, depth)
        cause = await drive(engine, child)
        if self._ledger.stopped_by:  # P-agent-limit-root
            raise Stop(self._ledger.stopped_by)
        return cause  # P-agent-child-cause


async def drive(engine: Engine, run: Run) -> Cause:
    """Run an engine until it stops, and say why. Short of a limit, exceptions pass through."""
    cause: Cause = "done"
    try:
        try:
            await engine(run)
        except* Stop as stops:
            cause = cast(Stop, first_in(stops)).cause
    except Exception:
        if not run._spent_limit:
            raise
        logger.exception("The engine raised an exception after a limit had stopped it")
    return run._spent_limit or cause


@dataclass(frozen=True)
class Tool:
    """A tool call that is under way."""

    _run: Run
    id: str
    title: str

    async def update(self, *, text: str | None = None, **fields: Any) -> None:
        """Patch the call with ACP's fields, such as `status`. `text` becomes its content."""
        if text is not None:
            fields["content"] = [{"type": "content", "content": text_block(text)}]
        await self._run.update(
            {"sessionUpdate": "tool_call_update", "toolCallId": self.id, **fields}
        )

    async def permitted(self) -> bool:
        """Ask the user. If the request is cancelled, so is the engine (A-cause-cancelled)."""
        call = {"toolCallId": self.id, "title": self.title}
        params = {"toolCall": call, "options": [ALLOW, REJECT]}
        try:
            response = await self._run.request("session/request_permission", params)
        except RpcError as error:
            if error.code == REQUEST_CANCELLED:  # as when the user closes the editor's window
                raise Stop("cancelled") from error
            raise
        match response:
            case {"outcome": {"outcome": "selected", "optionId": "allow"}}:
                return True
            case {"outcome": {"outcome": "cancelled"}}:
                raise Stop("cancelled")
        self._run._output.close_tool(self.id, "failed")
        return False


def _is_a_cancel(error: BaseException) -> bool:
    gave_up = isinstance(error, Stop) and error.cause == "cancelled"
    return gave_up or isinstance(error, get_cancelled_exc_class())
