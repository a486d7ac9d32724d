"""Judge how a turn ended: its answer, or the lack of one. In v2, the answer is an idle.

A cancel is never acknowledged, and may cross the answer on the wire. So an answer other than
`cancelled` is a violation only where something shows that the agent had the cancel first.
"""

from collections.abc import Iterator

from acp_turn.wire.common import STOP_REASONS, AnswerFacts
from acp_turn_model.common.stop_reasons import ENDING_FOR_CAUSE, ENDING_FOR_HIDDEN_CAUSE
from acp_turn_model.common.vocabulary import DEFAULT_CLEANUP_MS, LONGEST_DRAIN_MS
from acp_turn_tools.audit import usage
from acp_turn_tools.audit.crossing import IN_A_LOG, why_not_crossed
from acp_turn_tools.audit.decisions import agent_answer, client_rule
from acp_turn_tools.audit.faults import Fault, shown
from acp_turn_tools.audit.turn import CLOSE, PERMISSION, Spot, WireTurn

GRACE_S = (DEFAULT_CLEANUP_MS - LONGEST_DRAIN_MS) / 1000


def said(answer: AnswerFacts) -> str:
    error = answer.error
    return f"error {error.code} {shown(error.message)}" if error else shown(answer.stop_reason)


def _briefly(answer: AnswerFacts) -> str:
    """Without an error's message, which a trace does not keep by default."""
    return f"error {answer.error.code}" if answer.error else said(answer)


def no_known_reason(answer: AnswerFacts, carrier: str, *more_reasons: str) -> Fault:
    seen = "no stop reason" if answer.stop_reason is None else f"the stop reason {said(answer)}"
    allowed = ", ".join((*STOP_REASONS, *more_reasons))
    return Fault("ACP-stop-reason", "agent", f"{carrier} with {seen}", allowed)


def stop_reason(turn: WireTurn, answer: AnswerFacts, *, frames_lost: bool) -> Iterator[Fault]:
    """Whether the answer fits what the client did."""
    if turn.cancel and not turn.unordered:
        yield from _after_cancel(turn, answer)
    elif turn.prompt_seen and not (turn.stop or turn.unordered or frames_lost):
        yield from _with_no_cancel(turn, answer)


def account(
    turn: WireTurn, answer: AnswerFacts, open_tools: list[str], *, frames_lost: bool
) -> Iterator[Fault]:
    """Whether the answer fits what the agent did."""
    if turn.cause:
        yield from _hidden_cause(turn, answer)
    output_lost = frames_lost or turn.mixed_with_replay
    if open_tools and not output_lost:
        seen = f"an answer while tool calls are open: {shown(open_tools[:10])}"
        yield Fault("P-agent-closes-tools", "agent", seen, "a final status for each, first")
    yield from usage.faults_in(turn, answer, frames_lost=output_lost)


def unanswered(
    turn: WireTurn, last: Spot, rule: str, owed: str, *, frames_lost: bool
) -> Iterator[Fault]:
    """The log ends first. It may have been cut short, so this is never a violation."""
    if not (request := turn.waits_on):
        seen = f"no {owed} for this turn up to {last}"
        allowed = f"one {owed}, which may lie beyond this log"
        yield Fault(rule, "agent", seen, allowed, certain=False, at=turn.start)
        waited = 0 if frames_lost or turn.unordered else last.since(turn.cancel) or 0
        if waited - turn.held_s > GRACE_S:
            seen = f"still no {owed} {waited:.2f} s after this cancel"
            yield Fault("P-agent-in-grace", "agent", seen, f"{GRACE_S} s", at=turn.cancel)
    elif not (turn.cancel and request.method == PERMISSION):  # That has a rule of its own.
        held = last.since(request.at)
        seen = f"the turn waits on this {request.method}, which has no response up to {last}"
        seen += f", {held:.2f} s later" if held else ""
        allowed = "one response, which may lie beyond this log"
        yield Fault("ACP-respond", "client", seen, allowed, certain=False, at=request.at)


def _after_cancel(turn: WireTurn, answer: AnswerFacts) -> Iterator[Fault]:
    waited = (turn.end and turn.end.since(turn.cancel)) or 0
    failed = answer.answer in ("error", "error_cancelled")
    rule, expected = agent_answer("error" if failed else "done", cancel_read=True)
    gave_up = answer.answer == "error_cancelled"
    if answer.answer != expected and not (gave_up and turn.withdrawal):  # ACP-cancel-request
        turn.cancel_read = why_not_crossed(
            answer,
            IN_A_LOG,
            after_cancel=waited,
            after_barrier=turn.end and turn.end.since(turn.barrier),
            witness=turn.witness,
        )
        why = turn.cancel_doubt or turn.cancel_read or "the two may have crossed on the wire"
        clause = "ACP-abort-not-error" if failed else rule.basis or rule.id
        yield Fault(
            "ACP-close" if turn.cancel_method == CLOSE else clause,
            "agent",
            f"{_briefly(answer)} after {turn.cancel_method} ({turn.cancel}); {why}",
            f"the stop reason {shown(expected)}, once the agent has read the cancel",
            certain=turn.cancel_read is not None and not turn.cancel_doubt,
        )
    yield from slowness(turn)


def slowness(turn: WireTurn) -> Iterator[Fault]:
    waited = (turn.end and turn.end.since(turn.cancel)) or 0
    if waited - turn.held_s > GRACE_S:
        seen = f"an answer {waited:.2f} s after the cancel ({turn.cancel})"
        yield Fault("P-agent-in-grace", "agent", seen, f"{GRACE_S} s")


def _with_no_cancel(turn: WireTurn, answer: AnswerFacts) -> Iterator[Fault]:
    """Never certain: an agent may stop on its own account, and a model may have nothing to say."""
    if answer.answer == "cancelled" and turn.idle_cancel:
        seen = f"{said(answer)}, though the only cancel ({turn.idle_cancel}) came before the prompt"
        allowed = "to ignore a cancel with no turn running; it may stop on its own account"
        yield Fault("A-idle-cancel", "agent", seen, allowed, certain=False)
    elif answer.answer == "cancelled":
        if not (
            turn.may_give_up or turn.cancel_doubt or turn.next_prompt or turn.mixed_with_replay
        ):
            seen = f"{said(answer)}, though the client sent no cancel and refused no permission"
            allowed = "the stop reason that says why it stopped; it may stop on its own account"
            yield Fault("ACP-stop-reason", "agent", seen, allowed, certain=False)
    elif (cancel := turn.idle_cancel or turn.earlier_stop) and _is_empty(turn):
        seen = f"{said(answer)} with no output and no spend, in the turn behind a cancel ({cancel})"
        allowed = "a turn like any other, since that cancel was not meant for it"
        yield Fault("A-idle-cancel", "agent", seen, allowed, certain=False)


def _is_empty(turn: WireTurn) -> bool:
    evidence = turn.evidence
    worked = turn.has_output or turn.mixed_with_replay or any((evidence.usage[0] or {}).values())
    return not worked and evidence.ending(None).verdict == "completed"


def _hidden_cause(turn: WireTurn, answer: AnswerFacts) -> Iterator[Fault]:
    cause = turn.cause
    hides_limit = cause in ENDING_FOR_CAUSE and answer.answer != "cancelled"
    hides_other = cause in ENDING_FOR_HIDDEN_CAUSE and answer.answer == "end_turn"
    if hides_limit or (hides_other and not turn.cancel):  # A cancel calls for another answer.
        rule, expected = agent_answer(cause, cancel_read=False)
        if answer.answer != expected:
            seen = f"{_briefly(answer)}, with the cause {shown(cause)}"
            allowed = "an error" if expected == "error" else f"the stop reason {shown(expected)}"
            yield Fault(rule.id, "agent", seen, allowed)


def wrong_kind_of_cancel(turn: WireTurn, *, frames_lost: bool) -> Iterator[Fault]:
    if not turn.withdrawal or turn.cancel or frames_lost:
        return
    rule = client_rule("prompting", "trigger", by="user", turn="current")
    if "queue_cancel" in rule.outputs:
        seen = "$/cancel_request for the prompt, which an agent may ignore, and no session/cancel"
        yield Fault(rule.id, "client", seen, "session/cancel", at=turn.withdrawal, policy=True)
