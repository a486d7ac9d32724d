"""What a default trace keeps of a message: the fields listed here, and the length of the rest.

No pattern can recognise every secret, so this does not try. Text, numbers and even keys go unless
their place is on the list. The list holds what the audit judges, and each value keeps its
emptiness, and its type if it is an object or a list, so the audit judges the copy as the original.

    {"sessionUpdate": "tool_call", "title": "cat .env", "rawInput": {"path": ".env"}}
    {"sessionUpdate": "tool_call", "title": "[8 characters]", "rawInput": {"...": "[8 characters]"}}
"""

import re
from collections.abc import Callable
from hashlib import sha256
from typing import Any, Literal

from acp_turn.wire.common import USAGE_FIELDS, update_name
from acp_turn.wire.v2 import STATE_UPDATE
from acp_turn_model.common.dialects import DIALECTS

# The fields to keep of an object, or of each object in a list; or what to keep of one value.
Shape = dict[str, "Shape"] | Callable[[Any], Any]

OTHERS = "..."  # the key that stands for all the fields that are not listed
_WORD = re.compile(r"[\w@$./+-]{1,64}")


def length(value: Any) -> Any:
    """How much text there was. Null, booleans and blank text hold no secret, and stay."""
    if not value and not isinstance(value, int | float):
        return value
    if isinstance(value, bool) or (isinstance(value, str) and value.isspace()):
        return value
    characters, unseen = 0, [value]
    while unseen:  # Recursion would fail on a value that is nested deeply.
        each = unseen.pop()
        if isinstance(each, dict):
            unseen += (*each, *each.values())
        elif isinstance(each, list):
            unseen += each
        else:
            characters += len(str(each))
    said = f"[{characters} characters]"
    if isinstance(value, dict):
        return {OTHERS: said}
    return [said] if isinstance(value, list) else said


def number(value: Any) -> Any:
    return value if isinstance(value, int | float) else length(value)


def word(value: Any) -> Any:
    """A sentence where a word belongs may quote anything, so it goes."""
    return value if isinstance(value, str) and _WORD.fullmatch(value) else number(value)


def identifier(value: Any) -> Any:
    """An object or a list is no valid id. A digest still tells one from another."""
    return [sha256(ascii(value).encode()).hexdigest()] if isinstance(value, dict | list) else value


def _dialects(*carriers: Literal["update", "answer"]) -> dict[str, Any]:
    """The shape of these carriers' `_meta`, so that a new dialect needs no change here."""
    meta: dict[str, Any] = {}
    for dialect in DIALECTS:
        if dialect.carrier in carriers:
            holder = meta
            for key in dialect.path[:-1]:
                holder = holder.setdefault(key, {})
            holder[dialect.path[-1]] = _USAGE if dialect.means == "usage" else word
    return meta


def _answer_meta(meta: Any, *also: Literal["update"]) -> Any:
    """An agent keeps its snapshot under a key of its own choice (P-cause)."""
    shape = _dialects("answer", *also)
    for key, each in meta.items() if isinstance(meta, dict) else ():
        if isinstance(each, dict) and "last_stop_reason" in each:
            beside = shape.get(key)
            shape[key] = _SNAPSHOT | (beside if isinstance(beside, dict) else {})
    return keep(meta, shape)


_USAGE: Shape = dict.fromkeys(USAGE_FIELDS, number)
_SNAPSHOT: dict[str, Shape] = {"last_stop_reason": word, "engine_running": length}
_CONTENT: Shape = {"type": word, "text": length}
_PROGRAM: Shape = {"name": word, "version": word}
_TOOL_CALL: dict[str, Shape] = {
    "toolCallId": identifier,
    "kind": word,
    "status": word,
    "title": length,
    "content": _CONTENT,
    "rawInput": length,
    "rawOutput": length,
}
_ANSWER: dict[str, Shape] = {"sessionId": identifier, "usage": _USAGE, "_meta": _answer_meta}
_ERROR: Shape = {"code": number, "message": length, "data": _ANSWER}
_WORK: dict[str, Shape] = {
    "type": word,
    **dict.fromkeys(("toolCallId", "terminalId", "sessionId"), identifier),
}
_UPDATE: dict[str, Shape] = {
    **_TOOL_CALL,
    "sessionUpdate": word,
    "messageId": identifier,
    "usage": _USAGE,
    "used": number,
    "size": number,
    "cost": {"amount": number, "currency": word},
    "cumulativeUsage": _USAGE,
    "terminalId": identifier,
    "_meta": _dialects("update"),
}
_STATE_UPDATE: Shape = {
    **_UPDATE,
    "state": word,
    "stopReason": word,
    "error": _ERROR,
    "background": _WORK,
    "_meta": lambda meta: _answer_meta(meta, "update"),
}


def _update(update: Any) -> Any:
    """In v2 a `state_update` says what a prompt's response says in v1."""
    is_state = update_name(update) == STATE_UPDATE
    return keep(update, _STATE_UPDATE if is_state else _UPDATE)


MESSAGE: Shape = {
    "jsonrpc": word,
    "id": identifier,
    "method": identifier,
    "params": {
        "protocolVersion": number,
        "clientInfo": _PROGRAM,
        "clientCapabilities": {"session": {"tokenUsage": length}},
        "info": _PROGRAM,
        "methodId": word,
        "sessionId": identifier,
        "requestId": identifier,
        "prompt": _CONTENT,
        "update": _update,
        "idempotencyKey": length,
        "replayFrom": {"type": word},
        "toolCall": _TOOL_CALL,
        "title": length,
        "subject": {**_WORK, "toolCall": _TOOL_CALL},
        "options": {"optionId": identifier, "kind": word},
        "connectionId": identifier,  # This and `method` are in MCP traffic that ACP carries.
        "method": word,
    },
    "result": {
        **_ANSWER,
        "protocolVersion": number,
        "agentInfo": _PROGRAM,
        "agentCapabilities": {"loadSession": length, "sessionCapabilities": {"close": length}},
        "info": _PROGRAM,
        "capabilities": {"session": length},
        "stopReason": word,
        "messageId": identifier,
        "outcome": {"outcome": word, "optionId": identifier},
    },
    "error": _ERROR,
}


def keep(value: Any, shape: Shape = MESSAGE) -> Any:
    """A copy of the value, with only what the shape allows."""
    if callable(shape):
        return shape(value)
    if isinstance(value, list):
        return [keep(each, shape) if isinstance(each, dict) else length(each) for each in value]
    if not isinstance(value, dict):
        return length(value)
    kept = {key: keep(each, shape[key]) for key, each in value.items() if key in shape}
    if len(kept) < len(value):
        kept |= length({key: each for key, each in value.items() if key not in shape})
    return kept
