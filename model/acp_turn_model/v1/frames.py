"""The kinds of frame that the checker's world sends, and the event that each one raises."""

from typing import get_args

from acp_turn_model.common.vocabulary import Answer, Cause
from acp_turn_model.language.model import FrameKind

ANSWER = {"answer": get_args(Answer)[1:], "cause": get_args(Cause)}


def _update(words: str, kind: str) -> FrameKind:
    return FrameKind("agent", words, "update", event_fields={"kind": kind})


def _answer(words: str, usage: str) -> FrameKind:
    return FrameKind("agent", f"the answer {{answer}}, {words}", "answer", ANSWER, {"usage": usage})


FRAMES = {
    "prompt": FrameKind("client", "the prompt", "prompt"),
    "cancel": FrameKind("client", "the cancel", "cancel"),
    "permission_answer": FrameKind(
        "client",
        "a permission answer ({choice})",
        None,
        {"choice": ("chosen", "cancelled", "withdrawn")},
    ),
    "content": _update("a message chunk", "content"),
    "metered": _update("a message chunk with usage in its _meta", "content"),
    "spend": _update("a token_usage update", "spend"),
    "occupancy": _update("a usage_update", "occupancy"),
    "tool_open": _update("a tool update (open)", "tool_open"),
    "tools_closed": _update("a tool update (closed)", "tools_closed"),
    "permission_request": FrameKind("agent", "a permission request", "permission_request"),
    # The reader raises this one's event itself, since the frame cannot say if the request is open.
    "withdrawal": FrameKind("agent", "the withdrawal of a permission request", None),
    "answer": _answer("with usage", "present"),
    "bare_answer": _answer("with no usage", "absent"),
}
