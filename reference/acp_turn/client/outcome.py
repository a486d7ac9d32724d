"""How a turn ended, as a value. `Outcome.model_json_schema()` describes its JSON form."""

import json
from typing import Any, Self

from pydantic import BaseModel, ConfigDict

from acp_turn.client.evidence import Evidence, Tool
from acp_turn_model.common.vocabulary import (
    StopCondition,
    Trigger,
    UsageSource,
    Verdict,
)


class _Value(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True)


class Usage(_Value):
    """Token counts as the agent sent them. A count that it did not send is null, not zero."""

    total_tokens: int | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    thought_tokens: int | None = None
    cached_read_tokens: int | None = None
    cached_write_tokens: int | None = None


class Cost(_Value):
    """What the whole session has cost so far, by the agent's own account."""

    amount: float
    """The total since the session began, not this turn's share."""
    currency: str
    """Its unit as sent, such as `USD`."""


class ToolCall(_Value):
    """A tool call, as the agent's updates have patched it."""

    id: str
    """Its `toolCallId`."""
    title: str | None
    """The last title that was sent."""
    kind: str | None
    """The last kind that was sent, such as `read` or `execute`."""
    status: str
    """The status that the agent reported. The client never rewrites it."""
    display_status: str
    """What to show: `cancelled` if a trigger ended the turn with this call open, else `status`."""


_TOOL_CALL_FIELDS = set(ToolCall.model_fields)  # One set serves all, since they are frozen.


def _tool_call(tool: Tool, trigger: Trigger | None) -> ToolCall:
    """Does what `model_construct` does, in a third of the time, since a turn may have many."""
    fields = {
        "id": tool.id,
        "title": tool.title,
        "kind": tool.kind,
        "status": tool.status,
        # ACP-show-cancelled
        "display_status": "cancelled" if trigger and tool.is_open else tool.status,
    }
    call, put = object.__new__(ToolCall), object.__setattr__
    put(call, "__dict__", fields)
    put(call, "__pydantic_fields_set__", _TOOL_CALL_FIELDS)
    put(call, "__pydantic_extra__", None)
    put(call, "__pydantic_private__", None)
    return call


class Error(_Value):
    """The agent's JSON-RPC error or, with no code, why the connection failed."""

    code: int | None
    """The JSON-RPC error code. Null if the connection failed, or the agent's error had none."""
    message: str
    """The agent's message, or what became of the connection."""
    data: Any = None
    """The error's `data`, as sent."""


class Outcome(_Value):
    """How a turn ended, and what the agent had said by then."""

    verdict: Verdict
    """How the turn ended. Only `completed` is a success."""
    stop_condition: StopCondition | None
    """Why the turn did not complete."""
    trigger: Trigger | None
    """Why the client stopped the turn, if it did."""
    stop_reason: Any
    """The answer's `stopReason`, as sent."""
    cause: str | None
    """The `last_stop_reason` of the agent's snapshot, as sent, or else the cause in a dialect."""
    error: Error | None
    """The error that answered the prompt, or the failure of the connection that sealed the turn."""
    usage: Usage | None
    """The tokens that the turn spent. Null if unavailable."""
    usage_source: UsageSource
    """Which carrier the usage came from."""
    cost: Cost | None = None
    """The `cost` of the turn's latest `usage_update` that had one."""
    meta: dict[str, Any] | None = None
    """The answer's `_meta`, as sent."""
    text: str
    """The agent's message, without its thoughts."""
    tool_calls: tuple[ToolCall, ...]
    """This turn's tool calls, in the order first seen."""
    pending_tool_call_ids: tuple[str, ...]
    """The calls to which the agent gave no final status, in the same order."""
    terminal_trajectory_complete: bool
    """The prompt was answered, no tool call is pending, and no tool update was dropped."""
    abandoned_tasks: int
    """Callbacks that were still running when the drain ended."""
    undelivered_updates: int
    """Updates that the update callback was not given in time. They are still evidence."""
    dropped_text_chars: int = 0
    """Characters of the message that came past the cap on `text`."""
    dropped_tool_updates: int = 0
    """Tool updates that came past a cap on `tool_calls`."""
    elapsed_s: float
    """Seconds from submission to `done`."""

    @classmethod
    def of(
        cls, evidence: Evidence, trigger: Trigger | None, failure: str | None, **measures: float
    ) -> Self:
        """Copy the evidence, so that nothing that happens later can change it."""
        answer = evidence.answer
        usage, usage_source = evidence.usage
        pending = evidence.pending_tool_call_ids
        error = {"code": None, "message": failure} if failure else None
        tool_calls = [_tool_call(tool, trigger) for tool in evidence.tools.values()]
        return cls.model_validate(
            {
                **evidence.ending(trigger)._asdict(),
                "trigger": trigger,
                "stop_reason": answer and answer.stop_reason,
                "cause": evidence.cause,
                "error": answer.error._asdict() if answer and answer.error else error,
                "usage": usage,
                "usage_source": usage_source,
                "cost": evidence.cost and evidence.cost._asdict(),
                "meta": answer and answer.meta,
                "text": evidence.text,
                "tool_calls": tool_calls,
                "pending_tool_call_ids": pending,
                "terminal_trajectory_complete": answer is not None
                and not pending
                and not evidence.dropped_tool_updates,
                "dropped_text_chars": evidence.dropped_text_chars,
                "dropped_tool_updates": evidence.dropped_tool_updates,
                **measures,
            }
        )

    def to_json(self) -> str:
        """One line of ASCII. Unlike `model_dump_json`, it can carry a lone surrogate."""
        line = json.dumps(self, default=vars)
        if "Infinity" in line:  # It may be an agent's 1e999, and JSON has no such word.
            return json.dumps(json.loads(line, parse_constant=lambda _: None))
        return line
