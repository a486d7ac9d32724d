"""After a cancel, the session must take another prompt, and run it like any other.

Whatever goes wrong in that turn counts only if a session that has had no cancel does better.
"""

from typing import Literal

from acp_turn_tools.audit.endings import said
from acp_turn_tools.conformance.agent.cancels import QUIET_S, Moment, cancel, cancel_at, wind_up
from acp_turn_tools.conformance.agent.conclusion import Conclusion
from acp_turn_tools.conformance.agent.prompt import Prompt
from acp_turn_tools.conformance.agent.subject import Subject

LINGER_S = 3.0  # how long a turn on a real model may run once it shows life, before it is cancelled

# A turn is `idle` if it ended without a tool call or, on the scripted model, without its work.
Symptom = Literal["silent", "cancelled", "gave_up", "error", "empty", "idle"]

ALLOWED = "a turn like any other, since that cancel was not meant for it"


async def cancel_and_prompt_again(moment: Moment, subject: Subject) -> Conclusion:
    conclusion, obeyed = await cancel_at(subject, moment)
    if not obeyed:
        return conclusion
    await subject.listen_behind(obeyed[-1])  # A straggler would pass for the next turn's update.
    return conclusion + await next_turn(subject, obeyed[-1].session_id)


async def cancel_when_idle(subject: Subject) -> Conclusion:
    session_id = await subject.fresh_session()
    for _ in ("before the first turn", "between turns"):
        subject.cancel(session_id)
        # The handler must have run, or an SDK that gives it a task might run it after the prompt's.
        await subject.listen(2 * subject.margins.overtaking)
        if not (conclusion := await next_turn(subject, session_id)).is_clean:
            return conclusion
    return Conclusion("Both turns ran.")


async def next_turn(subject: Subject, session_id: str) -> Conclusion:
    prompt, symptom = await _try_turn(subject, session_id)
    if symptom is None:
        return await wind_up(subject, prompt)

    control, anyway = await _try_turn(subject, await subject.fresh_session())
    if not control.answered and control.active:
        await cancel(subject, control)
    if symptom == "idle" and not subject.model:
        return await _compare_idle(subject, prompt, control)
    if anyway == symptom == "empty":
        return Conclusion()
    rule, what = "ACP-answer", f"nothing in {subject.settings.timeout:g} s"
    if prompt.answer:
        rule = "A-prompt" if symptom in ("error", "idle") else "A-idle-cancel"
        how = {"empty": " with no output", "idle": " without its work"}.get(symptom, "")
        what = said(prompt.answer) + how
    if anyway is not None and (anyway != "idle" or subject.model):
        return Conclusion.doubt(f"The next prompt got {what}, and a new session did no better.")
    seen = f"the prompt after a cancel got {what}, while a new session works"
    if symptom == "empty":  # A real model may have nothing more to say.
        return Conclusion.doubt("", prompt.finding(rule, seen, ALLOWED, certain=False))
    return Conclusion.failure(prompt.finding(rule, seen, ALLOWED))


async def _compare_idle(subject: Subject, prompt: Prompt, control: Prompt) -> Conclusion:
    """A real model may decide that no tool is needed, but it takes time even to say so."""

    def is_hollow(turn: Prompt) -> bool:
        margin = 0 if control.told.tools else subject.margins.crossing
        return bool(control.answered) and 4 * turn.seconds + margin < control.seconds

    if not is_hollow(prompt):
        return Conclusion()
    again, symptom = await _try_turn(subject, prompt.session_id)
    if symptom != "idle" or not is_hollow(again):
        return Conclusion()
    slowest = max(prompt.seconds, again.seconds)
    seen = (
        f"two prompts after a cancel each ended within {slowest * 1000:.0f} ms and used no tool, "
        f"while a new session works for {control.seconds:.1f} s"
    )
    if slowest < subject.margins.overtaking:
        return Conclusion.failure(prompt.finding("A-prompt", seen, ALLOWED))
    return Conclusion.doubt("", prompt.finding("A-prompt", seen, ALLOWED, certain=False))


async def _try_turn(subject: Subject, session_id: str) -> tuple[Prompt, Symptom | None]:
    prompt = subject.prompt(session_id)
    if not await subject.until(
        lambda: prompt.answered or (prompt.active and not prompt.truth), subject.settings.timeout
    ):
        return prompt, "silent"
    await subject.until(lambda: prompt.answered, LINGER_S)
    if prompt.answer is None:
        return prompt, None
    await subject.listen(QUIET_S)
    if prompt.answer.answer in ("cancelled", "error_cancelled"):
        # A refused permission may be the reason (A-cause-cancelled), which a new session shows.
        return prompt, "gave_up" if prompt.asked else "cancelled"
    if prompt.failed:
        return prompt, "error"
    if prompt.truth:
        return prompt, None if prompt.truth.finished else "idle"
    if not prompt.active:
        return prompt, "empty"
    return prompt, None if prompt.told.tools or prompt.asked else "idle"
