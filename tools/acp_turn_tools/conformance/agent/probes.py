"""The cases of `test-agent`. Each gets an agent process of its own."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from acp_turn_tools.conformance.agent import billing, halting, model_endings, own_endings, sessions
from acp_turn_tools.conformance.agent.cancels import Moment
from acp_turn_tools.conformance.agent.conclusion import Conclusion
from acp_turn_tools.conformance.agent.next_turn import cancel_and_prompt_again, cancel_when_idle
from acp_turn_tools.conformance.agent.prompt import Prompt
from acp_turn_tools.conformance.agent.subject import Subject

# An agent may show a tool call as running just before it asks whether it may run it.
ASKING_S = 0.15


@dataclass(frozen=True)
class Probe:
    about: str
    run: Callable[[Subject], Awaitable[Conclusion]]
    needs: Literal["--scripted-model", "--expect"] | None = None
    cancels_a_turn: bool = False
    beyond_the_judge: tuple[str, ...] = ()  # rules on which this case's traffic would mislead it


def _cancel(moment: Moment) -> Probe:
    about = f"Cancel {moment.words}, and prompt again."
    return Probe(about, partial(cancel_and_prompt_again, moment), cancels_a_turn=True)


def _scripted(about: str, run: Callable[[Subject], Awaitable[Conclusion]]) -> Probe:
    return Probe(about, run, needs="--scripted-model")


def _setback(about: str, setback: model_endings.Setback) -> Probe:
    return _scripted(about, partial(model_endings.ends_honestly, setback))


def _tool_runs(turn: Prompt) -> object:
    return halting.command_runs(turn) if turn.truth else turn.running_tools


PROBES = {
    "plain-turn": Probe("Let a turn end by itself.", own_endings.plain_turn),
    "expected-ending": Probe(
        "Let a turn end by the expected cause.", own_endings.expected_ending, needs="--expect"
    ),
    # A fault here is often a race inside the agent, and these turns cost next to nothing.
    "cancel-behind-prompt": _cancel(
        Moment("right behind the prompt", lambda turn: True, rounds=(8, 8))
    ),
    "cancel-mid-stream": _cancel(Moment("mid-stream", lambda turn: turn.streaming)),
    "cancel-in-tool": _cancel(
        Moment("during a tool call", _tool_runs, "long-command", lasting=ASKING_S)
    ),
    "cancel-in-permission": _cancel(
        Moment("with a permission request open", lambda turn: turn.asked, "long-command")
    ),
    "cancel-twice": _cancel(Moment("twice over", sessions.is_under_way, at_latest=0.2, cancels=2)),
    "cancel-when-idle": Probe("Cancel with no turn running, and prompt again.", cancel_when_idle),
    "cancel-after-load": Probe("Load a session, and cancel its turn.", sessions.cancel_after_load),
    "cancel-request": Probe("Send $/cancel_request for a prompt.", sessions.cancel_request),
    "close-in-turn": Probe("Close a session in mid-turn.", sessions.close_in_turn),
    "two-sessions": Probe("Run two sessions, and cancel one.", sessions.two_sessions),
    "prompt-while-busy": Probe(
        "Prompt a session in mid-turn.",
        sessions.prompt_while_busy,
        # An update does not say which of the two turns it belongs to.
        beyond_the_judge=("ACP-updates-first", "P-agent-updates-first", "P-agent-closes-tools"),
    ),
    "end-of-stdin": Probe("Close the agent's stdin in mid-turn.", sessions.end_of_stdin),
    "output-limit": _setback("The model hits its output limit.", model_endings.OUTPUT_LIMIT),
    "refusal": _setback("The model refuses.", model_endings.REFUSAL),
    "bad-request": _setback("The model returns HTTP 400.", model_endings.BAD_REQUEST),
    "server-error": _setback("The model returns HTTP 500.", model_endings.SERVER_ERROR),
    "cut-stream": _setback("The model's stream is cut.", model_endings.CUT_STREAM),
    "context-overflow": _setback("The model's context overflows.", model_endings.OVERFLOW),
    "endless-tools": _scripted("The model calls tools without end.", model_endings.endless_tools),
    "usage-at-end": _scripted("Check the usage of two finished turns.", billing.usage_at_end),
    "usage-at-cancel": _scripted("Check the usage of a cancelled turn.", billing.usage_at_cancel),
    "usage-at-error": _scripted("Check the usage of a failed turn.", model_endings.usage_at_error),
    "cancel-in-stall": _scripted("Cancel while the model stalls.", halting.cancel_in_stall),
    "cancel-in-retry": _scripted("Cancel in the pause before a retry.", halting.cancel_in_retry),
    "cancel-in-command": _scripted("Cancel while a command runs.", halting.cancel_in_command),
}
