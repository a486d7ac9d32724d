"""ACP v1 messages to the facts that end a turn, and a client's intents to messages.

There is no I/O here, and no state. No decoder raises, whatever the JSON: a malformed field costs
only that field.
"""

from collections.abc import Iterable
from sys import float_info
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from acp_turn.rpc.framing import Json, whole_number
from acp_turn_model.common.dialects import DIALECTS, Dialect
from acp_turn_model.common.stop_reasons import ENDING_FOR_CAUSE, ENDING_FOR_HIDDEN_CAUSE
from acp_turn_model.common.vocabulary import (
    HOUSEKEEPING_UPDATES,
    LARGEST_COUNT,
    REQUEST_CANCELLED,
    Answer,
)

PROTOCOL_VERSION = 1
META = "_meta"

AUTHENTICATION_REQUIRED = -32000
UNSUPPORTED_VERSION = -32022

STOP_REASONS: tuple[Answer, ...] = (
    "end_turn", "max_tokens", "max_turn_requests", "refusal", "cancelled"
)  # fmt: skip

# The causes that can change a verdict. Among snapshots that disagree, the first of these counts.
TELLING_CAUSES = (*ENDING_FOR_CAUSE, *ENDING_FOR_HIDDEN_CAUSE)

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

UPDATE_KINDS: dict[str, UpdateKind] = {
    "agent_message_chunk": "text",
    "tool_call": "tool",
    "tool_call_update": "tool",
    "token_usage": "spend",
    "usage_update": "occupancy",
}

# What a request or a notification of the agent's is to a client.
CallKind = Literal["update", "withdrawal", "ignored", "permission_request", "unserved_request"]

NOTIFICATION_KINDS: dict[str, CallKind] = {
    "session/update": "update",
    "$/cancel_request": "withdrawal",
}
REQUEST_KINDS: dict[str, CallKind] = {"session/request_permission": "permission_request"}

# The cause that each dialect names. None takes back what that dialect said earlier in the turn.
Signs = dict[Dialect, str | None]


class Call(NamedTuple):
    """A request or a notification to send."""

    method: str
    params: Json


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
    meta: Json | None = None


class MetaFacts(NamedTuple):
    """What one `_meta` says in the dialects."""

    signs: Signs
    usage: Counts | None


class CostFacts(NamedTuple):
    amount: float
    currency: str


class OptionFacts(NamedTuple):
    id: str
    name: str
    kind: str | None


class ToolPatch(Struct, frozen=True, gc=False):  # A named tuple takes far longer to make.
    """What a tool update says. None leaves a field as it was."""

    id: str
    status: str | None
    title: str | None
    kind: str | None


def object_at(holder: Any, key: str) -> Json:
    """The JSON object under a key, or an empty one."""
    value = holder.get(key) if type(holder) is dict else None
    return value if type(value) is dict else {}


def string_at(holder: Any, key: str) -> str | None:
    """The string under a key, or None."""
    value = holder.get(key) if type(holder) is dict else None
    return value if type(value) is str else None


def objects_at(holder: Any, key: str) -> list[Json]:
    """The JSON objects in the list under a key."""
    value = holder.get(key) if type(holder) is dict else None
    return [each for each in value if type(each) is dict] if type(value) is list else []


# The handshake


def decode_version(result: Any) -> Any:
    """The `protocolVersion` of the answer to `initialize`, as sent."""
    return result.get("protocolVersion") if type(result) is dict else None


def speaks_our_version(result: Any) -> bool:
    return whole_number(decode_version(result)) == PROTOCOL_VERSION  # To Python, `True` is 1.


def decode_auth_methods(result: Json) -> list[str]:
    return [id for each in objects_at(result, "authMethods") if (id := string_at(each, "id"))]


def decode_new_session(result: Any) -> str | None:
    return string_at(result, "sessionId")


# The agent's requests and notifications.


def call_kind(message: Json) -> CallKind:
    if "id" in message:
        return REQUEST_KINDS.get(message["method"], "unserved_request")
    return NOTIFICATION_KINDS.get(message["method"], "ignored")


def session_of(message: Json) -> str | None:
    return string_at(message.get("params"), "sessionId")


def decode_withdrawal(message: Json) -> int | str | None:
    """The id of the request that a `$/cancel_request` names."""
    request_id = object_at(message, "params").get("requestId")
    return request_id if type(request_id) is str else whole_number(request_id)


def decode_permission_request(params: Json) -> tuple[Json, list[OptionFacts]]:
    """The tool call as sent, and the options that have an id."""
    options = [
        OptionFacts(option_id, string_at(each, "name") or "", string_at(each, "kind"))
        for each in objects_at(params, "options")
        if (option_id := string_at(each, "optionId")) is not None
    ]
    return object_at(params, "toolCall"), options


# Updates. What runs for every one of them calls no helper, for speed.


def decode_update(message: Json) -> tuple[str, Json] | None:
    """The session's id and the update, if this is a `session/update` that names a session."""
    params = message.get("params")
    if message["method"] != "session/update" or "id" in message or type(params) is not dict:
        return None
    session_id, update = params.get("sessionId"), params.get("update")
    if type(session_id) is not str:
        return None
    return session_id, update if type(update) is dict else {}


def update_of(message: Json) -> Json:
    """What a `session/update` of a known session carries."""
    return object_at(message["params"], "update")


def update_name(update: Json) -> str | None:
    """Which update this is. `update` is `params.update` of a `session/update`."""
    return string_at(update, "sessionUpdate")


def update_kind(update: Json) -> UpdateKind:
    name = update.get("sessionUpdate")
    return UPDATE_KINDS.get(name, "other") if type(name) is str else "other"


def is_activity(update: Json) -> bool:  # P-idle-housekeeping
    name = update.get("sessionUpdate")
    return type(name) is not str or name not in HOUSEKEEPING_UPDATES


def decode_text(update: Json) -> str:
    """The text of a message or thought chunk. Other content blocks have none."""
    block = update.get("content")
    if type(block) is dict and block.get("type") == "text":
        text = block.get("text")
        if type(text) is str:
            return text
    return ""


def decode_tool(update: Json) -> ToolPatch | None:
    call_id = update.get("toolCallId")
    if type(call_id) is not str:
        return None
    status, title, kind = update.get("status"), update.get("title"), update.get("kind")
    return ToolPatch(
        call_id,
        status if type(status) is str else None,
        title if type(title) is str else None,
        kind if type(kind) is str else None,
    )


def decode_cost(update: Json) -> CostFacts | None:
    """The `cost` of a `usage_update` (P-cost)."""
    cost = object_at(update, "cost")
    amount, currency = cost.get("amount"), string_at(cost, "currency")
    if isinstance(amount, bool) or not isinstance(amount, int | float) or currency is None:
        return None
    return CostFacts(amount, currency) if abs(amount) <= float_info.max else None


# Updates and answers


def decode_meta(meta: Any, carrier: Literal["update", "answer"]) -> MetaFacts:  # P-dialects
    signs: Signs = {}
    usage = None
    for dialect in DIALECTS:
        found = meta if dialect.carrier == carrier else None
        for key in dialect.path:
            found = found.get(key) if type(found) is dict else None
        if dialect.means == "usage":
            usage = usage or (_counts(found) if type(found) is dict else None)
        elif type(found) is str:
            signs[dialect] = dialect.means if found == dialect.value else None
    return MetaFacts(signs, usage)


def decode_usage(holder: Json) -> Counts | None:
    """The `usage` of a result, an error's `data` or a `token_usage` update."""
    return _counts(object_at(holder, "usage"))


def _counts(usage: Json) -> Counts | None:  # P-usage-malformed
    counts = {}
    for wire_name, name in USAGE_FIELDS.items():
        if usage.get(wire_name) is None:  # P-usage-absent
            continue
        count = whole_number(usage[wire_name])
        if count is None or not 0 <= count <= LARGEST_COUNT:
            return None
        counts[name] = count
    return counts or None


# Answers


def decode_cause(holder: Json) -> str | None:
    """The cause in the agent's snapshot, whatever key the agent keeps that under (P-cause)."""
    snapshots = object_at(holder, "_meta").values()
    causes = {string_at(snapshot, "last_stop_reason") for snapshot in snapshots} - {None}
    if len(causes) == 1:
        return causes.pop()
    return next((cause for cause in TELLING_CAUSES if cause in causes), None)


def decode_error(response: Json) -> ErrorFacts | None:
    error = response.get("error")
    if error is None:
        return None
    if type(error) is not dict:
        return ErrorFacts(None, error if type(error) is str else "", None)
    message = string_at(error, "message") or ""
    return ErrorFacts(whole_number(error.get("code")), message, error.get("data"))


def decode_answer(response: Json) -> AnswerFacts:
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
    meta = body["_meta"] if type(body.get("_meta")) is dict else None
    usage = decode_usage(body) or decode_meta(meta, "answer").usage
    return AnswerFacts(answer, stop_reason, decode_cause(body), usage, error, meta)


# What the client sends

LOAD_SESSION = "session/load"


def initialize(client_name: str, client_version: str) -> Call:  # P-handshake
    params = {
        "protocolVersion": PROTOCOL_VERSION,
        "clientCapabilities": {"session": {"tokenUsage": {}}},  # no files, and no terminals
        "clientInfo": {"name": client_name, "version": client_version},
    }
    return Call("initialize", params)


def authenticate(method_id: str) -> Call:
    return Call("authenticate", {"methodId": method_id})


def new_session(cwd: str, mcp_servers: Iterable[Json]) -> Call:
    return Call("session/new", {"cwd": cwd, "mcpServers": list(mcp_servers)})


def load_session(session_id: str, cwd: str, mcp_servers: Iterable[Json]) -> Call:
    return Call(LOAD_SESSION, {"sessionId": session_id, **new_session(cwd, mcp_servers).params})


def session_replayed_by(call: Call) -> str | None:
    """The session whose history the agent will send in reply to this request, if any."""
    return string_at(call.params, "sessionId") if call.method == LOAD_SESSION else None


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def prompt(session_id: str, blocks: list[Json]) -> Call:
    return Call("session/prompt", {"sessionId": session_id, "prompt": blocks})


def cancel(session_id: str) -> Call:
    return Call("session/cancel", {"sessionId": session_id})


def permission_result(option_id: str | None) -> Json:
    if option_id is None:
        return {"outcome": {"outcome": "cancelled"}}
    return {"outcome": {"outcome": "selected", "optionId": option_id}}
