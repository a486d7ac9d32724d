"""Judge how a turn ended: its answer, or the lack of one.

A cancel is never acknowledged, and may cross the answer on the wire. So an answer other than
`cancelled` is a violation only where something shows that the agent had the cancel first.
"""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from acp_turn.wire.v1 import STOP_REASONS, AnswerFacts, object_at
from acp_turn_model.common.stop_reasons import ENDING_FOR_CAUSE
from acp_turn_model.language.design import INTENDED
from acp_turn_tools.audit.crossing import IN_A_LOG, why_not_crossed
from acp_turn_tools.audit.decisions import agent_answer, client_rule
from acp_turn_tools.audit.turn import Spot, Turn
from acp_turn_tools.traces.trace_file import Sender

GRACE_S = INTENDED.durations.grace / 1000
LONGEST_OVERTAKING_S = IN_A_LOG.overtaking

_encode = json.JSONEncoder(ensure_ascii=False).encode


class Fault(NamedTuple):
    """A finding that has yet to be placed."""

    rule: str
    side: Sender
    seen: str
    allowed: str
    certain: bool = True
    at: Spot | None = None  # if not the frame in hand


def shown(value: Any) -> str:
    """A value from the wire, short enough for a sentence."""
    text = _encode(value)
    return text if len(text) <= 80 else f"{text[:77]}..."


def said(answer: AnswerFacts) -> str:
    error = answer.error
    return f"error {error.code} {shown(error.message)}" if error else shown(answer.stop_reason)


def answered(
    turn: Turn, answer: AnswerFacts, response: dict[str, Any], *, frames_lost: bool
) -> Iterator[Fault]:
    if answer.answer == "unrecognised":
        seen = "no stop reason" if answer.stop_reason is None else f"the stop reason {said(answer)}"
        yield Fault("ACP-stop-reason", "agent", f"a result with {seen}", ", ".join(STOP_REASONS))
    elif turn.cancel:
        yield from _after_cancel(turn, answer)
    elif turn.idle_cancel and not turn.stop and answer.answer == "cancelled":
        seen = f"{said(answer)}, though the only cancel ({turn.idle_cancel}) came before the prompt"
        allowed = "to ignore a cancel with no turn running; it may stop on its own account"
        yield Fault("A-idle-cancel", "agent", seen, allowed, certain=False)

    if answer.cause in ENDING_FOR_CAUSE and answer.answer != "cancelled":
        rule, expected = agent_answer(answer.cause, cancel_read=False)
        if answer.answer != expected:
            seen = f"{said(answer)}, with the cause {shown(answer.cause)}"
            yield Fault(rule.id, "agent", seen, f"the stop reason {shown(expected)}")
    if not frames_lost and (pending := turn.evidence.pending_tool_call_ids):
        seen = f"an answer while tool calls are open: {shown(pending[:10])}"
        yield Fault("P-agent-closes-tools", "agent", seen, "a final status for each, first")
    usage = object_at(response, "result").get("usage")
    if usage is not None and answer.usage is None:
        seen = f"a usage that a client must ignore: {shown(usage)}"
        yield Fault("P-agent-usage", "agent", seen, "counts that are whole numbers, zero or more")
    elif turn.cancel and turn.evidence.usage[0] is None and not frames_lost:
        seen = "no usage for a cancelled turn"
        yield Fault("P-agent-usage", "agent", seen, "what the turn had spent so far")
    if not frames_lost:
        yield from _stopped_without_cancel(turn)


def unanswered(turn: Turn, last: Spot, *, frames_lost: bool) -> Iterator[Fault]:
    """The log ends first. It may have been cut short, so this is never a violation."""
    seen = f"no answer to this turn up to {last}"
    allowed = "one answer, which may lie beyond this log"
    yield Fault("ACP-answer", "agent", seen, allowed, certain=False, at=turn.start)
    if not frames_lost and (waited := last.since(turn.cancel) or 0) > GRACE_S:
        seen = f"still no answer {waited:.2f} s after this cancel"
        yield Fault("P-agent-in-grace", "agent", seen, f"{GRACE_S} s", at=turn.cancel)
    if not frames_lost:
        yield from _stopped_without_cancel(turn)


def _after_cancel(turn: Turn, answer: AnswerFacts) -> Iterator[Fault]:
    waited = (turn.end and turn.end.since(turn.cancel)) or 0
    rule, expected = agent_answer("error" if answer.error else "done", cancel_read=True)
    gave_up = answer.answer == "error_cancelled"
    if answer.answer != expected and not (gave_up and turn.withdrawal):  # ACP-cancel-request
        turn.cancel_read = why_not_crossed(
            answer,
            IN_A_LOG,
            after_cancel=waited,
            after_barrier=turn.end and turn.end.since(turn.barrier),
            witness=turn.cancel_read,
        )
        why = turn.cancel_read or "the two may have crossed on the wire"
        if turn.overlaps:
            why = "prompts overlap, so the cancel may not cover this one"
        clause = "ACP-abort-not-error" if answer.error else rule.basis or rule.id
        yield Fault(
            "ACP-close" if turn.cancel_method == "session/close" else clause,
            "agent",
            f"{said(answer)} after {turn.cancel_method} ({turn.cancel}); {why}",
            f"the stop reason {shown(expected)}, once the agent has read the cancel",
            certain=turn.cancel_read is not None and not turn.overlaps,
        )
    if waited > GRACE_S:
        seen = f"an answer {waited:.2f} s after the cancel ({turn.cancel})"
        yield Fault("P-agent-in-grace", "agent", seen, f"{GRACE_S} s")


def _stopped_without_cancel(turn: Turn) -> Iterator[Fault]:
    if turn.withdrawal and not turn.cancel:
        rule = client_rule("prompting", "trigger", by="user", turn="current")
        seen = "$/cancel_request for the prompt, which an agent may ignore, and no session/cancel"
        yield Fault(rule.id, "client", seen, "session/cancel", at=turn.withdrawal)
