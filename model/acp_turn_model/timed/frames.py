"""The JSON-RPC frames that scripts and the timed machines are made of."""

from functools import reduce
from typing import Any

from acp_turn_model.common.dialects import Dialect
from acp_turn_model.common.vocabulary import SNAPSHOT_KEY
from acp_turn_model.timed.script import Json

SESSION = "session-1"
# Stands for a guess at the id of a request whose write has not begun: one more than the last.
NEXT_ID = "$next-id"
INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603

Id = str | int


def prompt_id(turn: int) -> str:
    """Stands for the id that the client under test gave this turn's prompt."""
    return f"$prompt-{turn}"


def retyped_id(turn: int) -> str:
    """Stands for the id of this turn's prompt in the other type: "2" for 2, and 2 for "2"."""
    return f"{prompt_id(turn)}-retyped"


def request_id(number: int) -> str:
    """Stands for the id that the agent under test gave one of its own requests."""
    return f"$request-{number}"


def request(id: Id, method: str, session: str = SESSION, **params: Any) -> Json:
    return {"jsonrpc": "2.0", "id": id} | notification(method, session, **params)


def notification(method: str, session: str = SESSION, **params: Any) -> Json:
    return {"jsonrpc": "2.0", "method": method, "params": {"sessionId": session, **params}}


def result(id: Id, **members: Any) -> Json:
    return {"jsonrpc": "2.0", "id": id, "result": members}


def error(id: Id | None, **members: Any) -> Json:
    return {"jsonrpc": "2.0", "id": id, "error": members}


def text(words: str) -> Json:
    return {"type": "text", "text": words}


def prompt(turn: int) -> Json:
    return request(prompt_id(turn), "session/prompt", prompt=[text(f"turn {turn}")])


def cancel(session: str = SESSION) -> Json:
    return notification("session/cancel", session)


def close(id: Id, session: str = SESSION) -> Json:
    return request(id, "session/close", session)


def cancel_request(id: Id) -> Json:
    return {"jsonrpc": "2.0", "method": "$/cancel_request", "params": {"requestId": id}}


def update(kind: str, session: str = SESSION, /, **members: Any) -> Json:
    return notification("session/update", session, update={"sessionUpdate": kind, **members})


def say(words: str, session: str = SESSION) -> Json:
    return update("agent_message_chunk", session, content=text(words))


def tool_call(id: str, **members: Any) -> Json:
    return update("tool_call", toolCallId=id, title=f"Run {id}", **members)


def tool_update(id: str, **members: Any) -> Json:
    return update("tool_call_update", toolCallId=id, **members)


def occupancy() -> Json:
    return update("usage_update", used=53_000, size=200_000)


def usage(input: int, output: int) -> Json:
    return {"totalTokens": input + output, "inputTokens": input, "outputTokens": output}


def snapshot(cause: str) -> Json:
    return {SNAPSHOT_KEY: {"last_stop_reason": cause}}


def in_dialect(dialect: Dialect, value: Any) -> Json:
    """A `_meta` that holds this value in the dialect's place."""
    return dict(reduce(lambda inner, key: {key: inner}, reversed(dialect.path), value))


def answer(turn: int, stop_reason: str, **members: Any) -> Json:
    return result(prompt_id(turn), stopReason=stop_reason, **members)


def permission_request(
    id: Id, kinds: tuple[str, ...] = ("allow_once", "reject_once"), session: str = SESSION
) -> Json:
    options = [
        {"optionId": f"{kind}-{number}", "name": kind, "kind": kind}
        for number, kind in enumerate(kinds, 1)
    ]
    # A handler is not shown the request's id, so the tool's input repeats it.
    call = {"toolCallId": "t1", "rawInput": {"request": id}}
    return request(id, "session/request_permission", session, toolCall=call, options=options)


def permission_answer(id: Id, option: str | None) -> Json:
    if option is None:
        return result(id, outcome={"outcome": "cancelled"})
    return result(id, outcome={"outcome": "selected", "optionId": option})
