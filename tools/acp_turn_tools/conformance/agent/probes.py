"""The cases of `test-agent`. Each gets an agent process of its own."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Literal

from acp_turn_tools.audit.endings import LONGEST_OVERTAKING_S, said
from acp_turn_tools.conformance.agent.cancels import (
    QUIET_S,
    Conclusion,
    Moment,
    cancel,
    cancel_at,
    place_of,
    unanswered,
)
from acp_turn_tools.conformance.agent.subject import Prompt, Subject
from acp_turn_tools.findings import Finding

LINGER_S = 3.0  # how long a follow-up turn that shows life may run, before it is cancelled

Symptom = Literal["silent", "cancelled", "gave_up", "error", "empty"]


@dataclass(frozen=True)
class Probe:
    about: str
    run: Callable[[Subject], Awaitable[Conclusion]]
    cancels_a_turn: bool = False


async def plain_turn(subject: Subject) -> Conclusion:
    prompt = subject.prompt(await subject.fresh_session())
    await subject.until(lambda: prompt.answered, subject.settings.timeout)
    if not (prompt.answer and prompt.answered):
        seen = f"no answer in {subject.settings.timeout:g} s (--timeout)"
        finding = _finding("ACP-answer", prompt, seen, "one answer, however late", certain=False)
        return Conclusion(findings=(finding,), exercised=False, doubtful=True)
    await subject.listen(3 * QUIET_S)
    seconds = prompt.answered.time - prompt.sent.time
    note = f"Ended with {said(prompt.answer)} in {seconds:.1f} s."
    if prompt.answer.error or prompt.answer.answer == "cancelled":
        if prompt.asked and not subject.settings.allow:
            note += " If the refused permission is why, try --permission allow."
        return Conclusion(note, exercised=False, doubtful=True)
    if prompt.told.usage[0] is None:
        finding = _finding("P-agent-usage", prompt, "no usage", "what the turn has spent")
        return Conclusion(note, (finding,))
    return Conclusion(note)


def cancel_probe(moment: Moment) -> Probe:
    async def run(subject: Subject) -> Conclusion:
        conclusion = await cancel_at(subject, moment)
        if conclusion.findings or not conclusion.exercised:
            return conclusion
        last = next(each for each in reversed(subject.prompts) if each.cancelled)
        after = await follow_up(subject, last.session_id)
        return replace(after, note=f"{conclusion.note} {after.note}".strip())

    return Probe(f"Cancel {moment.words}, and prompt again.", run, cancels_a_turn=True)


async def cancel_when_idle(subject: Subject) -> Conclusion:
    session_id = await subject.fresh_session()
    for _ in ("before the first turn", "between turns"):
        subject.cancel(session_id)
        # The handler must have run, or an SDK that gives it a task might run it after the prompt's.
        await subject.listen(2 * (LONGEST_OVERTAKING_S + subject.round_trip))
        conclusion = await follow_up(subject, session_id)
        if conclusion != Conclusion():
            return conclusion
    return Conclusion("Both turns ran.")


async def follow_up(subject: Subject, session_id: str) -> Conclusion:
    """The session must take another prompt, and no earlier cancel may touch that turn."""
    prompt, symptom = await _try_turn(subject, session_id)
    allowed = "a turn like any other, since that cancel was not meant for it"
    if symptom == "cancelled":
        seen = 'the turn after a cancel ended with "cancelled", with no cancel of its own'
        return Conclusion(findings=(_finding("A-idle-cancel", prompt, seen, allowed),))
    if symptom is None:
        if prompt.answered or (last := await cancel(subject, prompt)).prompt.answered:
            return Conclusion()
        return Conclusion(findings=(unanswered(last),))

    rule, what = "ACP-answer", f"nothing in {subject.settings.timeout:g} s"
    if prompt.answer:
        rule = "A-prompt" if symptom == "error" else "A-idle-cancel"
        what = said(prompt.answer) + (" with no output" if symptom == "empty" else "")
    # It counts only if a session that has had no cancel does better.
    _, anyway = await _try_turn(subject, await subject.fresh_session())
    if anyway == symptom == "empty":
        return Conclusion()
    if anyway is not None:
        note = f"The next prompt got {what}, and a new session did no better."
        return Conclusion(note, exercised=False, doubtful=True)
    certain = symptom != "empty"  # A model may have nothing more to say.
    seen = f"the prompt after a cancel got {what}, while a new session works"
    finding = _finding(rule, prompt, seen, allowed, certain=certain)
    return Conclusion(findings=(finding,), exercised=certain, doubtful=not certain)


async def _try_turn(subject: Subject, session_id: str) -> tuple[Prompt, Symptom | None]:
    prompt = subject.prompt(session_id)
    if not await subject.until(lambda: prompt.active or prompt.answered, subject.settings.timeout):
        return prompt, "silent"
    await subject.until(lambda: prompt.answered, LINGER_S)
    if prompt.answer is None:
        return prompt, None
    await subject.listen(QUIET_S)
    if prompt.answer.answer in ("cancelled", "error_cancelled"):
        # A refused permission may be the reason (A-cause-cancelled), which a new session shows.
        return prompt, "gave_up" if prompt.asked else "cancelled"
    if prompt.answer.error:
        return prompt, "error"
    return prompt, None if prompt.active else "empty"


def _finding(
    rule: str, prompt: Prompt, seen: str, allowed: str, *, certain: bool = True
) -> Finding:
    return Finding.of(rule, "agent", seen, allowed, place_of(prompt), certain=certain)


PROBES = {
    "plain-turn": Probe("Let a turn end by itself.", plain_turn),
    "cancel-behind-prompt": cancel_probe(Moment("right behind the prompt", lambda _: True)),
    "cancel-mid-stream": cancel_probe(Moment("mid-stream", lambda turn: turn.streaming)),
    "cancel-in-tool": cancel_probe(
        Moment("in a tool call", lambda turn: turn.told.pending_tool_call_ids)
    ),
    "cancel-in-permission": cancel_probe(
        Moment("with a permission request open", lambda turn: turn.asked)
    ),
    "cancel-twice": cancel_probe(
        Moment("twice over", lambda turn: turn.active, at_latest=0.2, cancels=2)
    ),
    "cancel-when-idle": Probe("Cancel with no turn running, and prompt again.", cancel_when_idle),
}
