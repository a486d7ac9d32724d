"""The frames and steps that the client's scripts share."""

from typing import Any

from acp_turn_model.timed import frames as f
from acp_turn_model.timed.script import ClientInput, Json, Receive, Submit

Scripts = dict[str, list[ClientInput]]

USAGE = f.usage(100, 20)
OPEN_TOOL = f.tool_call("t1", status="in_progress")
CLOSE_TOOL = f.tool_update("t1", status="failed")
ASK = f.permission_request("ask-1")
UNKNOWN_REQUEST = f.request("other-1", "_example/unknown")
FINISHED = f.answer(1, "end_turn", usage=USAGE)
CANCELLED = f.answer(1, "cancelled", usage=USAGE)
SECOND_FINISHED = f.answer(2, "end_turn", usage=f.usage(7, 3))


def agent(at: int, *frames: Json | str) -> Receive:
    return Receive(at, frames)


def answered(*frames: Json | str) -> list[ClientInput]:
    return [Submit(0), agent(500, *frames)]


def spend(usage: Any) -> Json:
    return f.update("token_usage", usage=usage)


def failure(code: int, **members: Any) -> Json:
    return f.error(f.prompt_id(1), code=code, message="The model is unavailable", **members)


def with_meta(meta: Json) -> Json:
    return f.update("session_info_update", _meta=meta)


def cost(amount: Any) -> Json:
    return f.update("usage_update", used=9, size=99, cost={"amount": amount, "currency": "USD"})


def think(words: str) -> Json:
    return f.update("agent_thought_chunk", content=f.text(words))


def unknown_request(id: f.Id) -> Json:
    return f.request(id, "_example/unknown")


def snapshots(**causes: Any) -> Json:
    return {key: {"last_stop_reason": cause} for key, cause in causes.items()}


CODEX_FAILS = with_meta({"codex": {"threadStatus": {"type": "systemError"}}})
CODEX_WORKS = with_meta({"codex": {"threadStatus": {"type": "active"}}})
QWEN_SPENDS = f.update("agent_message_chunk", content=f.text(""), _meta={"usage": f.usage(5, 1)})
