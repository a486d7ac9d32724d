"""The cases of `test-agent`. Each gets an agent process of its own."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

from acp_turn_tools.conformance.agent import billing, halting, model_endings, own_endings, sessions
from acp_turn_tools.conformance.agent.cancels import IN_PERMISSION, Moment, is_under_way
from acp_turn_tools.conformance.agent.conclusion import Conclusion
from acp_turn_tools.conformance.agent.next_turn import cancel_and_prompt_again, cancel_when_idle
from acp_turn_tools.conformance.agent.prompt import Prompt
from acp_turn_tools.conformance.agent.subject import Subject
from acp_turn_tools.conformance.agent.v2 import acks, endings, overlaps
from acp_turn_tools.conformance.agent.v2 import sessions as v2_sessions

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


EVERY_AGENT = {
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
    "cancel-in-permission": _cancel(IN_PERMISSION),
    "cancel-twice": _cancel(Moment("twice over", is_under_way, at_latest=0.2, cancels=2)),
    "cancel-when-idle": Probe("Cancel with no turn running, and prompt again.", cancel_when_idle),
    "two-sessions": Probe("Run two sessions, and cancel one.", sessions.two_sessions),
    "end-of-stdin": Probe("Close the agent's stdin in mid-turn.", sessions.end_of_stdin),
}

V1_AGENTS = {
    "cancel-after-load": Probe("Load a session, and cancel its turn.", sessions.cancel_after_load),
    "cancel-request": Probe("Send $/cancel_request for a prompt.", sessions.cancel_request),
    "close-in-turn": Probe("Close a session in mid-turn.", sessions.close_in_turn),
    "prompt-while-busy": Probe(
        "Prompt a session in mid-turn.",
        sessions.prompt_while_busy,
        # An update does not say which of the two turns it belongs to.
        beyond_the_judge=("ACP-updates-first", "P-agent-updates-first", "P-agent-closes-tools"),
    ),
}

V2_AGENTS = {
    "ack-and-echo": Probe("Watch two prompts being inserted.", acks.ack_and_echo),
    "cancel-at-ack": _cancel(acks.AT_INSERTION),
    "cancel-request": Probe(
        "Send $/cancel_request for a prompt that is acknowledged.", acks.cancel_request_after_ack
    ),
    "retry-with-key": Probe("Send a prompt again, under its key.", acks.retry_with_key),
    "prompt-during-work": Probe("Send two more prompts in mid-turn.", overlaps.prompt_during_work),
    "cancel-held-prompt": Probe("Prompt in mid-turn, and cancel.", overlaps.cancel_held_prompt),
    "prompt-behind-cancel": Probe(
        "Cancel, and prompt without waiting for the idle.", overlaps.prompt_behind_cancel
    ),
    "permission-withdrawn": Probe(
        "Cancel, and leave a permission request open.", endings.permission_withdrawn
    ),
    "close-in-turn": Probe("Close a session in mid-turn.", v2_sessions.close_in_turn),
    "closed-session": Probe("Prompt and close a closed session.", v2_sessions.closed_session),
    "resume-after-turn": Probe(
        "Resume a session with a replay, and cancel its next turn.", v2_sessions.resume_after_turn
    ),
    "resume-during-work": Probe("Resume a session in mid-turn.", v2_sessions.resume_during_work),
}

SCRIPTED = {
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

V2_SCRIPTED = {
    "error-idle": _scripted("The model fails, and the session is used again.", endings.error_idle),
    "usage-carriers": _scripted("Check each carrier of usage by itself.", endings.usage_carriers),
    "usage-at-overlap": _scripted("Check the usage of two prompts.", overlaps.usage_at_overlap),
}

# By the version of ACP.
PROBES = {
    1: EVERY_AGENT | V1_AGENTS | SCRIPTED,
    2: EVERY_AGENT | V2_AGENTS | SCRIPTED | V2_SCRIPTED,
}
