"""The `Wire` of ACP v2: what it says in another way than v1 does. The rest is in `common`."""

from collections.abc import Iterable
from typing import Any, Literal

from acp_turn.errors import RpcError
from acp_turn.rpc.framing import Json, whole_number
from acp_turn.wire.common import (
    AnswerFacts,
    Call,
    CostFacts,
    PermissionFacts,
    ToolPatch,
    UpdateKind,
    call_kind,
    decode_cost,
    decode_error,
    decode_options,
    decode_stop,
    decode_text,
    decode_version,
    object_at,
    objects_at,
    permission_result,
    string_at,
)
from acp_turn_model.common.vocabulary import HOUSEKEEPING_UPDATES

PROTOCOL_VERSION = 2
LOAD_SESSION = "session/resume"
REFUSES_BATCHES = True  # ACP-no-batch
WITHDRAWN_PERMISSION: Json | RpcError = permission_result(None)
OPTION_ID = "configId"
CHOICE_FIELDS: Json = {"type": "id"}

STATE_UPDATE = "state_update"
ECHOES = ("user_message", "user_message_chunk")
HOUSEKEEPING = HOUSEKEEPING_UPDATES | {STATE_UPDATE, "cursor_update"}

UPDATE_KINDS: dict[str, UpdateKind] = {
    "agent_message_chunk": "chunk",
    "agent_message": "message",
    "tool_call_update": "tool",
    "tool_call_content_chunk": "tool",
    "token_usage": "spend",
    "usage_update": "occupancy",
}

# A session's foreground work. `active` is `running`, `requires_action` or any other state.
State = Literal["idle", "unknown", "active"]

# What the client sends


def initialize(name: str, version: str, capabilities: Json) -> Call:
    params = {
        "protocolVersion": PROTOCOL_VERSION,
        "info": {"name": name, "version": version},
        "capabilities": capabilities,
    }
    return Call("initialize", params)


def authenticate(method_id: str) -> Call:
    return Call("auth/login", {"methodId": method_id})


def new_session(cwd: str, mcp_servers: Iterable[Json]) -> Call:
    servers = [{"type": "stdio"} | each for each in mcp_servers]  # v1 leaves that type unsaid.
    return Call("session/new", {"cwd": cwd, "mcpServers": servers})


def load_session(session_id: str, cwd: str, mcp_servers: Iterable[Json]) -> Call:
    params = {"sessionId": session_id, **new_session(cwd, mcp_servers).params}
    return Call(LOAD_SESSION, params | {"replayFrom": {"type": "start"}})


# What the agent sends


def is_answer_of_v1(result: Any) -> bool:
    """Whether an agent that was offered v2 has chosen v1.

    Some agents of v1 send back whatever version they are offered. Their answer's shape tells them.
    """
    version = whole_number(decode_version(result))
    return version == 1 or (version == 2 and "agentCapabilities" in result and "info" not in result)


def decode_auth_methods(result: Json) -> list[str]:
    return [id for each in objects_at(result, "authMethods") if (id := string_at(each, "methodId"))]


def decode_permission(params: Json) -> PermissionFacts:
    subject = object_at(params, "subject")
    tool_call = object_at(subject, "toolCall") if subject.get("type") == "tool_call" else {}
    title, description = string_at(params, "title"), string_at(params, "description")
    return PermissionFacts(tool_call, decode_options(params), title, description, subject or None)


def update_implied_by(request: Json) -> Json | None:
    """The tool call in a permission request's subject counts as an update of that call."""
    if call_kind(request) != "permission_request":
        return None
    tool_call = decode_permission(object_at(request, "params")).tool_call
    return tool_call | {"sessionUpdate": "tool_call_update"} if tool_call else None


def update_kind(update: Json) -> UpdateKind:
    name = update.get("sessionUpdate")
    return UPDATE_KINDS.get(name, "other") if type(name) is str else "other"


def is_activity(update: Json) -> bool:  # P-idle-housekeeping
    name = update.get("sessionUpdate")
    return type(name) is not str or name not in HOUSEKEEPING


def decode_message(update: Json) -> str | None:
    """The text that a whole message or thought is replaced with. None leaves it as it was."""
    if update.get("content", False) is not None and type(update.get("content")) is not list:
        return None
    return "".join(decode_text({"content": block}) for block in objects_at(update, "content"))


def decode_tool(update: Json) -> ToolPatch | None:
    """A field that is `null` goes back to its default. A chunk of content only names its call."""
    call_id = update.get("toolCallId")
    if type(call_id) is not str:
        return None
    if update.get("sessionUpdate") == "tool_call_content_chunk":
        return ToolPatch(call_id, None, None, None)
    status, title, kind = update.get("status", 0), update.get("title", 0), update.get("kind", 0)
    return ToolPatch(
        call_id,
        status if type(status) is str else "pending" if status is None else None,
        title if type(title) is str else None,
        kind if type(kind) is str else "other" if kind is None else None,
        title is None,
    )


def cost_after(update: Json, before: CostFacts | None) -> CostFacts | None:
    """A `usage_update` is a patch, in which `null` clears the cost."""
    return None if update.get("cost", False) is None else decode_cost(update) or before


def decode_state(update: Json) -> State | None:
    """What a `state_update` reports, unless it is malformed."""
    match string_at(update, "state"):
        case None:
            return None
        case "idle":
            return "idle"
        case "unknown":
            return "unknown"
    return "active"


def decode_message_id(holder: Any) -> str | None:
    """The id in an echo, or in a prompt's result."""
    return string_at(holder, "messageId")


def decode_idle(update: Json) -> AnswerFacts:
    """What an idle says of the work that it ends."""
    facts = decode_stop(update)
    if facts.stop_reason == "error":
        return facts._replace(answer="error", error=decode_error(update))
    return facts
