"""What only an onlooker reads in a message, such as the audit. A client has no use for it."""

from typing import NamedTuple

from acp_turn.rpc.framing import Json
from acp_turn.wire import v2
from acp_turn.wire.common import decode_version, object_at, objects_at, string_at, update_name

CHUNKS = frozenset({"agent_message_chunk", "agent_thought_chunk"})
V1_OUTPUT = CHUNKS | {"tool_call", "tool_call_update"}
V2_MESSAGES = CHUNKS | {"agent_message", "agent_thought"}
V2_OUTPUT = V2_MESSAGES | {"tool_call_update", "tool_call_content_chunk"}
REPLAY_COMPLETE = "replay_complete"


class VersionSign(NamedTuple):
    version: int
    is_proof: bool  # Otherwise an extension or a careless peer could explain it.


class Background(NamedTuple):
    """The work that a v2 state lists as going on in the background."""

    tool_call_ids: frozenset[str]
    has_others: bool  # such as a terminal, which keeps alive any tool call that refers to it

    @property
    def is_empty(self) -> bool:
        return not (self.tool_call_ids or self.has_others)


def read_update(message: Json) -> tuple[str | None, str | None, Json]:
    """The session, the name and the body of a `session/update`. For speed, it calls no helper."""
    if type(params := message.get("params")) is not dict:
        return None, None, {}
    session, update = params.get("sessionId"), params.get("update")
    update = update if type(update) is dict else {}
    name = update.get("sessionUpdate")
    return session if type(session) is str else None, name if type(name) is str else None, update


def version_chosen(response: Json) -> int | None:
    """The version that an answer to `initialize` settles on."""
    result = response.get("result")
    if type(result) is not dict or type(version := result.get("protocolVersion")) is not int:
        return None
    return 1 if v2.is_answer_of_v1(result) else version


def version_sign(message: Json) -> VersionSign | None:
    """What a message gives away of its version, for a log that lacks the handshake."""
    params, result = object_at(message, "params"), object_at(message, "result")
    update = object_at(params, "update")
    name = update_name(update)
    if name == "tool_call" or "stopReason" in result:
        return VersionSign(1, True)
    if name == v2.STATE_UPDATE:
        return VersionSign(2, True)
    if "messageId" in result or "subject" in params or decode_version(params) == 2:
        return VersionSign(2, False)
    lacks_id = name in CHUNKS and "messageId" not in update
    if lacks_id or "toolCall" in params or decode_version(params) == 1:
        return VersionSign(1, False)
    return None


def offers_close(v1_handshake: Json) -> bool:
    capabilities = object_at(v1_handshake.get("result"), "agentCapabilities")
    return object_at(capabilities, "sessionCapabilities").get("close") is not None


def decode_outcome(response: Json) -> tuple[str | None, str | None]:
    """The outcome of a permission request, and the option that was selected."""
    outcome = object_at(response.get("result"), "outcome")
    return string_at(outcome, "outcome"), string_at(outcome, "optionId")


def has_usage(holder: Json) -> bool:
    """Whether a result or an idle has one at all, however malformed."""
    return holder.get("usage") is not None


def may_be_retry(prompt: Json) -> bool:
    """With a key, an agent acknowledges a message that it has already, and does no work."""
    return object_at(prompt, "params").get("idempotencyKey") is not None


def asks_for_replay(resume: Json) -> bool:
    return object_at(resume, "params").get("replayFrom") is not None


def decode_background(state: Json) -> Background | None:
    """None if the agent does not report such work."""
    if type(state.get("background")) is not list:
        return None
    items = objects_at(state, "background")
    ids = [string_at(it, "toolCallId") if it.get("type") == "tool_call" else None for it in items]
    return Background(frozenset(filter(None, ids)), None in ids)
