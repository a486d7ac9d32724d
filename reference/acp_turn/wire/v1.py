"""ACP v1 messages to the facts that end a turn. No I/O, and no state.

Nothing here raises, whatever the JSON: a malformed field costs only that field.
"""

from typing import Any, Literal, NamedTuple

from acp_turn.rpc.framing import whole_number
from acp_turn_model.common.vocabulary import LARGEST_COUNT, REQUEST_CANCELLED, Answer

PROTOCOL_VERSION = 1

STOP_REASONS: tuple[Answer, ...] = (
    "end_turn", "max_tokens", "max_turn_requests", "refusal", "cancelled"
)  # fmt: skip

USAGE_FIELDS = {
    "totalTokens": "total_tokens",
    "inputTokens": "input_tokens",
    "outputTokens": "output_tokens",
    "thoughtTokens": "thought_tokens",
    "cachedReadTokens": "cached_read_tokens",
    "cachedWriteTokens": "cached_write_tokens",
}

# Only the counts that were sent, under the outcome's names.
Counts = dict[str, int]

# `text` is part of the agent's message, `spend` a `token_usage`, and `occupancy` a `usage_update`.
UpdateKind = Literal["text", "tool", "spend", "occupancy", "other"]

UPDATE_KINDS: dict[str | None, UpdateKind] = {
    "agent_message_chunk": "text",
    "tool_call": "tool",
    "tool_call_update": "tool",
    "token_usage": "spend",
    "usage_update": "occupancy",
}


class ErrorFacts(NamedTuple):
    code: int | None
    message: str
    data: Any


class AnswerFacts(NamedTuple):
    """What a response to `session/prompt` says."""

    answer: Answer
    stop_reason: Any  # as sent, whatever it is
    cause: str | None
    usage: Counts | None
    error: ErrorFacts | None


class ToolPatch(NamedTuple):
    """What a tool update says. None leaves a field as it was."""

    id: str
    status: str | None
    title: str | None
    kind: str | None


def object_at(holder: Any, key: str) -> dict[str, Any]:
    """The JSON object under a key, or an empty one."""
    value = holder.get(key) if type(holder) is dict else None
    return value if type(value) is dict else {}


def string_at(holder: Any, key: str) -> str | None:
    """The string under a key, or None."""
    value = holder.get(key) if type(holder) is dict else None
    return value if type(value) is str else None


def update_name(update: dict[str, Any]) -> str | None:
    """Which update this is. `update` is `params.update` of a `session/update`."""
    return string_at(update, "sessionUpdate")


def update_kind(update: dict[str, Any]) -> UpdateKind:
    return UPDATE_KINDS.get(string_at(update, "sessionUpdate"), "other")


def decode_text(update: dict[str, Any]) -> str:
    """The text of a message or thought chunk. Other content blocks have none."""
    block = update.get("content")
    if type(block) is dict and block.get("type") == "text":
        text = block.get("text")
        if type(text) is str:
            return text
    return ""


def decode_tool(update: dict[str, Any]) -> ToolPatch | None:
    call_id = string_at(update, "toolCallId")
    if call_id is None:
        return None
    return ToolPatch(
        call_id, string_at(update, "status"), string_at(update, "title"), string_at(update, "kind")
    )


def decode_usage(holder: dict[str, Any]) -> Counts | None:
    """The `usage` of a result, an error's `data` or a `token_usage` update (P-usage-malformed)."""
    usage = object_at(holder, "usage")
    counts = {}
    for wire_name, name in USAGE_FIELDS.items():
        if usage.get(wire_name) is None:  # P-usage-absent
            continue
        count = whole_number(usage[wire_name])
        if count is None or not 0 <= count <= LARGEST_COUNT:
            return None
        counts[name] = count
    return counts or None


def decode_cause(holder: dict[str, Any]) -> str | None:
    """The cause in the agent's snapshot, whatever key the agent keeps that under (P-cause)."""
    for snapshot in object_at(holder, "_meta").values():
        if (cause := string_at(snapshot, "last_stop_reason")) is not None:
            return cause
    return None


def decode_error(response: dict[str, Any]) -> ErrorFacts | None:
    error = response.get("error")
    if error is None:
        return None
    if type(error) is not dict:
        return ErrorFacts(None, str(error), None)
    message = string_at(error, "message") or ""
    return ErrorFacts(whole_number(error.get("code")), message, error.get("data"))


def decode_answer(response: dict[str, Any]) -> AnswerFacts:
    answer: Answer
    if error := decode_error(response):
        body = object_at(response["error"], "data")  # P-usage
        stop_reason = None
        # ACP-unknown-error
        answer = "error_cancelled" if error.code == REQUEST_CANCELLED else "error"
    else:
        body = object_at(response, "result")
        stop_reason = body.get("stopReason")
        answer = next((known for known in STOP_REASONS if known == stop_reason), "unrecognised")
    return AnswerFacts(answer, stop_reason, decode_cause(body), decode_usage(body), error)
