"""The `Wire` of ACP v1: what it says in another way than v2 does. The rest is in `common`."""

from collections.abc import Iterable

from acp_turn.errors import RpcError
from acp_turn.rpc.framing import Json
from acp_turn.wire.common import (
    CANCELLED,
    Call,
    CostFacts,
    PermissionFacts,
    ToolPatch,
    UpdateKind,
    decode_cost,
    decode_options,
    merged,
    object_at,
    objects_at,
    string_at,
)
from acp_turn_model.common.vocabulary import HOUSEKEEPING_UPDATES

PROTOCOL_VERSION = 1
LOAD_SESSION = "session/load"
REFUSES_BATCHES = False
WITHDRAWN_PERMISSION: Json | RpcError = CANCELLED  # ACP-cancel-request
OPTION_ID = "id"
CHOICE_FIELDS: Json = {}

UPDATE_KINDS: dict[str, UpdateKind] = {
    "agent_message_chunk": "text",
    "tool_call": "tool",
    "tool_call_update": "tool",
    "token_usage": "spend",
    "usage_update": "occupancy",
}

# What the client sends


def initialize(name: str, version: str, capabilities: Json) -> Call:  # P-handshake
    params = {
        "protocolVersion": PROTOCOL_VERSION,
        "clientCapabilities": merged({"session": {"tokenUsage": {}}}, capabilities),
        "clientInfo": {"name": name, "version": version},
    }
    return Call("initialize", params)


def authenticate(method_id: str) -> Call:
    return Call("authenticate", {"methodId": method_id})


def new_session(cwd: str, mcp_servers: Iterable[Json]) -> Call:
    return Call("session/new", {"cwd": cwd, "mcpServers": list(mcp_servers)})


def load_session(session_id: str, cwd: str, mcp_servers: Iterable[Json]) -> Call:
    return Call(LOAD_SESSION, {"sessionId": session_id, **new_session(cwd, mcp_servers).params})


# What the agent sends


def decode_auth_methods(result: Json) -> list[str]:
    return [id for each in objects_at(result, "authMethods") if (id := string_at(each, "id"))]


def decode_permission(params: Json) -> PermissionFacts:
    tool_call = object_at(params, "toolCall")
    return PermissionFacts(tool_call, decode_options(params), string_at(tool_call, "title"))


def update_implied_by(request: Json) -> Json | None:
    """None, because a permission request's tool call only describes what it asks about."""
    return None


def update_kind(update: Json) -> UpdateKind:
    name = update.get("sessionUpdate")
    return UPDATE_KINDS.get(name, "other") if type(name) is str else "other"


def is_activity(update: Json) -> bool:  # P-idle-housekeeping
    name = update.get("sessionUpdate")
    return type(name) is not str or name not in HOUSEKEEPING_UPDATES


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


def cost_after(update: Json, before: CostFacts | None) -> CostFacts | None:  # P-cost
    return decode_cost(update) or before
