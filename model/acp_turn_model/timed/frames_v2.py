"""The frames that ACP v2 adds, or gives another shape. `frames.py` has the rest."""

from typing import Any, TypeVar, cast

from acp_turn_model.timed import frames
from acp_turn_model.timed.frames import SESSION, Id
from acp_turn_model.timed.reading import member
from acp_turn_model.timed.script import Json

Line = TypeVar("Line", bound=Json | str)


def message_id(number: int) -> str:
    """Stands for the id that the agent under test gave the Nth prompt that it inserted."""
    return f"$message-{number}"


def state(name: Any, session: str = SESSION, /, **members: Any) -> Json:
    return frames.update("state_update", session, state=name, **members)


def running() -> Json:
    return state("running")


def idle(stop_reason: Any, **members: Any) -> Json:
    return state("idle", stopReason=stop_reason, **members)


def echo(turn: int, kind: str = "user_message") -> Json:
    """The message of turn N has the id `uN`."""
    block = frames.text(f"turn {turn}")
    content = [block] if kind == "user_message" else block
    return frames.update(kind, messageId=f"u{turn}", content=content)


def ack(turn: int) -> Json:
    return frames.result(frames.prompt_id(turn), messageId=f"u{turn}")


def say(words: str, message: Any = "a1") -> Json:
    return frames.update("agent_message_chunk", messageId=message, content=frames.text(words))


def restate(message: str, *words: str) -> Json:
    return frames.update("agent_message", messageId=message, content=[*map(frames.text, words)])


def tool_content(id: str) -> Json:
    content = {"type": "content", "content": frames.text("Some output")}
    return frames.update("tool_call_content_chunk", toolCallId=id, content=content)


def permission_request(
    id: Id, kinds: tuple[str, ...] = ("allow_once", "reject_once"), session: str = SESSION
) -> Json:
    return restated(frames.permission_request(id, kinds, session))


def resume(id: Id, session: str = SESSION, **params: Any) -> Json:
    return frames.request(id, "session/resume", session, cwd="/", **params)


def restated(frame: Line) -> Line:
    """An update or a permission request of v1, in v2's shape. Any other line stays as it is."""
    if isinstance(frame, str):
        return frame
    params = member(frame, "params", dict) or {}
    if "toolCall" in params:
        subject = {"type": "tool_call", "toolCall": params["toolCall"]}
        rest = {key: value for key, value in params.items() if key != "toolCall"}
        params = rest | {"title": "Run the tool?", "subject": subject}
    elif update := member(params, "update", dict):
        params = params | {"update": restated_update(update)}
    return cast(Line, {**frame, "params": params}) if params else frame


def restated_update(update: Json) -> Json:
    name = member(update, "sessionUpdate", str)
    if name == "tool_call":
        return update | {"sessionUpdate": "tool_call_update"}
    is_chunk = name in ("agent_message_chunk", "agent_thought_chunk")
    return update | {"messageId": "a1"} if is_chunk else update
