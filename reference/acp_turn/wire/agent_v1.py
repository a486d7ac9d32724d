"""What an agent says in ACP v1, which is also the shape in which an engine speaks. No I/O."""

from collections.abc import Container, Sequence
from typing import NamedTuple

from acp_turn.rpc.framing import Json
from acp_turn.wire import v1
from acp_turn.wire.common import ToolPatch, Wire, object_at, string_at, update_name
from acp_turn_model.common.vocabulary import AgentAnswer


class Offer(NamedTuple):
    """What a program tells its clients in the response to `initialize`."""

    info: Json | None
    capabilities: Json
    auth_methods: Sequence[Json]


class TurnEnd(NamedTuple):
    answer: AgentAnswer
    report: Json  # `_meta` with the snapshot, and `usage` if any was measured
    error_message: str  # counts only if the answer is `error`


class Voice:
    """How one engine's or handler's output reaches the wire. In v1 it goes as it is."""

    wire: Wire = v1
    cancelled_tool_status = "failed"  # v1 has no status for a call that was cancelled.

    def __init__(self, *, reports_spend: bool) -> None:
        self.reports_spend = reports_spend

    def update(self, update: Json) -> Json | None:
        """The update to send, or None if there is none."""
        return update

    def tool_patch(self, sent: Json) -> ToolPatch | None:
        """What a client takes this update to say of a tool call."""
        is_tool = self.wire.UPDATE_KINDS.get(update_name(sent) or "") == "tool"
        return self.wire.decode_tool(sent) if is_tool else None

    def request(self, method: str, params: Json) -> Json:
        """The parameters to send. Raises `RpcError` if this version lacks the method."""
        return params


def introduction(offer: Offer, handled: Container[str]) -> Json:
    served: Json = {"close": {}} | ({"resume": {}} if "session/resume" in handled else {})
    capabilities = {
        **({"loadSession": True} if "session/load" in handled else {}),
        **offer.capabilities,
        "sessionCapabilities": served | object_at(offer.capabilities, "sessionCapabilities"),
    }
    return {
        "protocolVersion": 1,
        "agentCapabilities": capabilities,
        **({"agentInfo": offer.info} if offer.info else {}),
        **({"authMethods": list(offer.auth_methods)} if offer.auth_methods else {}),
    }


def wants_token_usage(client_capabilities: Json) -> bool:
    return isinstance(object_at(client_capabilities, "session").get("tokenUsage"), dict)


def is_content_block(block: object) -> bool:  # P-agent-bad-params
    kind = string_at(block, "type")
    return kind is not None and (kind != "text" or string_at(block, "text") is not None)
