"""The kinds of frame that the world of v2 sends: v1's, with these in place of the answer."""

from typing import get_args

from acp_turn_model.common.vocabulary import AgentAnswer, Cause
from acp_turn_model.language.model import FrameKind
from acp_turn_model.v1.frames import FRAMES as V1

ENDING = {"answer": (*get_args(AgentAnswer), "unrecognised"), "cause": get_args(Cause)}


def _idle(words: str, usage: str) -> FrameKind:
    return FrameKind("agent", words, "idle", ENDING, {"usage": usage})


# A client sees one kind of idle. The world has three, so that the observers know the truth.
FRAMES = {name: kind for name, kind in V1.items() if kind.event != "answer"} | {
    "running": FrameKind("agent", "the state running", "running"),
    "unknown": FrameKind("agent", "the state unknown", "unknown"),
    "idle": _idle("the idle {answer}, with usage", "present"),
    "bare_idle": _idle("the idle {answer}, with no usage", "absent"),
    "repeated_idle": _idle("an idle that restates {answer} and its usage", "present"),
    "idle_snapshot": FrameKind(
        "agent", "an idle that ends nothing", "idle", {}, {"usage": "absent"}
    ),
    # The reader raises the events of these two itself, since they depend on the client's notes.
    "echo": FrameKind("agent", "the echo of a prompt", None),
    "ack": FrameKind("agent", "the acknowledgement", None),
    "rejection": FrameKind(
        "agent", "the response {answer}", "rejection", {"answer": ("error", "error_cancelled")}
    ),
}
