"""Messages to the facts that end a turn, and intents to messages, where ACP v1 and v2 agree.

There is no I/O here, and no state. No decoder raises, whatever the JSON: a malformed field costs
only that field.
"""

from collections.abc import Iterable
from sys import float_info
from typing import Any, Literal, NamedTuple, Protocol

from msgspec import Struct

from acp_turn.errors import RpcError
from acp_turn.rpc.framing import Json, whole_number
from acp_turn_model.common.dialects import DIALECTS, Dialect
from acp_turn_model.common.stop_reasons import ENDING_FOR_CAUSE, ENDING_FOR_HIDDEN_CAUSE
from acp_turn_model.common.vocabulary import LARGEST_COUNT, REQUEST_CANCELLED, Answer

META = "_meta"

AUTHENTICATION_REQUIRED = -32000
UNSUPPORTED_VERSION = -32022
CANCELLED = RpcError(REQUEST_CANCELLED, "Request cancelled")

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

UpdateKind = Literal[
    "text",  # more of the agent's one message, in v1
    "chunk",  # more of the message that it names, in v2
    "message",  # the whole of the message that it names, in v2
    "tool",
    "spend",  # a `token_usage`
    "occupancy",  # a `usage_update`
    "other",
]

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
    """What the answer to a prompt says: its response in v1, and as a rule an idle in v2."""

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
    clears_title: bool = False


class PermissionFacts(NamedTuple):
    tool_call: Json  # as sent, and empty if there is none
    options: list[OptionFacts]
    title: str | None
    description: str | None = None
    subject: Json | None = None  # as sent, in v2


class Wire(Protocol):
    """What differs between the versions, for a client. The modules `v1` and `v2` both fit."""

    PROTOCOL_VERSION: int
    UPDATE_KINDS: dict[str, UpdateKind]
    LOAD_SESSION: str  # the method that replays a session's history
    REFUSES_BATCHES: bool
    WITHDRAWN_PERMISSION: Json | RpcError  # the reply to a request that the agent has taken back
    OPTION_ID: str  # the key of a configuration option's id
    CHOICE_FIELDS: Json  # what goes beside a value that was chosen from a list

    def initialize(self, name: str, version: str, capabilities: Json) -> Call: ...
    def authenticate(self, method_id: str) -> Call: ...
    def new_session(self, cwd: str, mcp_servers: Iterable[Json]) -> Call: ...
    def load_session(self, session_id: str, cwd: str, mcp_servers: Iterable[Json]) -> Call: ...
    def decode_auth_methods(self, result: Json) -> list[str]: ...
    def decode_permission(self, params: Json) -> PermissionFacts: ...
    def update_implied_by(self, request: Json) -> Json | None: ...
    def is_activity(self, update: Json) -> bool: ...
    def decode_tool(self, update: Json) -> ToolPatch | None: ...
    def cost_after(self, update: Json, before: CostFacts | None) -> CostFacts | None: ...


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


def merged(base: Json, more: Json) -> Json:
    """Objects are merged at every depth. Any other value in `more` replaces the one in `base`."""
    return base | {
        key: merged(object_at(base, key), value) if type(value) is dict else value
        for key, value in more.items()
    }


# The handshake


def decode_version(result: Any) -> Any:
    """The `protocolVersion` of the answer to `initialize`, as sent."""
    return result.get("protocolVersion") if type(result) is dict else None


def is_supported(version: int, refusal: Any) -> bool:
    """Whether the `data` of an `UNSUPPORTED_VERSION` error lists this version."""
    supported = refusal.get("supported") if type(refusal) is dict else None
    return type(supported) is list and version in supported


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


def decode_options(params: Json) -> list[OptionFacts]:
    """Those options of a permission request that have an id."""
    return [
        OptionFacts(option_id, string_at(each, "name") or "", string_at(each, "kind"))
        for each in objects_at(params, "options")
        if (option_id := string_at(each, "optionId")) is not None
    ]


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


def decode_text(update: Json) -> str:
    """The text of a message or thought chunk. Other content blocks have none."""
    block = update.get("content")
    if type(block) is dict and block.get("type") == "text":
        text = block.get("text")
        if type(text) is str:
            return text
    return ""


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
    """What a response to `session/prompt` says. In v2, only an error is an answer."""
    if error := decode_error(response):
        # ACP-unknown-error
        answer: Answer = "error_cancelled" if error.code == REQUEST_CANCELLED else "error"
        return _answer_in(object_at(response["error"], "data"), answer, None, error)  # P-usage
    return decode_stop(object_at(response, "result"))


def decode_stop(body: Json) -> AnswerFacts:
    """What the holder of a `stopReason` says: a prompt's result in v1, or an idle in v2."""
    reason = body.get("stopReason")
    answer = next((known for known in STOP_REASONS if known == reason), None)
    return _answer_in(body, answer or "unrecognised", reason, None)


def _answer_in(body: Json, answer: Answer, reason: Any, error: ErrorFacts | None) -> AnswerFacts:
    meta = body[META] if type(body.get(META)) is dict else None
    usage = decode_usage(body) or decode_meta(meta, "answer").usage
    return AnswerFacts(answer, reason, decode_cause(body), usage, error, meta)


# What the client sends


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
