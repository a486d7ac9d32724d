"""The cases in which a second prompt comes before the first one's idle.

An agent may hold that prompt, or take it into the work that is under way. Either is right.
"""

from dataclasses import replace

from acp_turn_tools.audit.endings import said
from acp_turn_tools.conformance.agent import billing
from acp_turn_tools.conformance.agent.cancels import (
    TELLING_S,
    UNDER_WAY,
    cancel,
    give_time_to_act,
    let_finish,
    too_short,
    unanswered,
    wind_up,
)
from acp_turn_tools.conformance.agent.conclusion import Conclusion
from acp_turn_tools.conformance.agent.halting import IN_STALL
from acp_turn_tools.conformance.agent.next_turn import LINGER_S
from acp_turn_tools.conformance.agent.own_endings import never_answered
from acp_turn_tools.conformance.agent.prompt import Prompt
from acp_turn_tools.conformance.agent.subject import Subject


async def prompt_during_work(subject: Subject) -> Conclusion:
    if not (first := await UNDER_WAY.reach(subject)):
        return too_short()
    second, third = (subject.prompt(first.session_id) for _ in range(2))
    await give_time_to_act(subject, lambda: second.responded and third.responded, 1)
    how = "Took the prompts into its work." if second.responded else "Held the prompts."
    if refused := _refused(second) or _refused(third):
        return refused
    await let_finish(subject, [first])
    if not first.answered:
        return never_answered(subject, first)
    await subject.until(lambda: second.responded, subject.settings.cancel_timeout)
    if not (second.responded or third.responded):
        seen = "no response to a prompt that came during work, even behind that work's idle"
        return Conclusion.failure(second.finding("ACP-answer", seen, "to insert it"))
    if _overtakes(third, second):
        seen = "the later of two held prompts was inserted first"
        return Conclusion.failure(third.finding("ACP-hold", seen, "the order in which they came"))
    return _refused(second) or Conclusion(how) + await wind_up(subject, second)


def _refused(prompt: Prompt) -> Conclusion | None:
    if not (rejection := prompt.rejection):
        return None
    seen = f"{said(rejection)} for a prompt that came during work"
    finding = prompt.finding("ACP-hold", seen, "to insert it, or to hold it", at=prompt.responded)
    return Conclusion.failure(finding)


def _overtakes(later: Prompt, earlier: Prompt) -> bool:
    """Responses have no order, so only the echoes can show it, or a prompt that still waits."""
    echoes = later.states.echoes
    if not (later.message_id and (inserted := echoes.get(later.message_id))):
        return False
    return not earlier.responded or inserted.line < echoes.get(earlier.message_id, inserted).line


async def cancel_held_prompt(subject: Subject) -> Conclusion:
    if not (first := await UNDER_WAY.reach(subject)):
        return too_short()
    second = subject.prompt(first.session_id, "stall")
    await give_time_to_act(subject, lambda: second.responded, 0)
    if first.answered or second.rejection:
        return Conclusion("The second prompt did not wait behind the first.", exercised=False)
    if not (last := await cancel(subject, first)).prompt.answered:
        return unanswered(last)
    if not first.obeyed:
        return too_short()
    assert first.answered
    await subject.until(lambda: second.responded, subject.settings.cancel_timeout)
    await subject.listen_behind(first)
    rejection = second.rejection
    if not second.responded:
        seen = "no response to a prompt that was held when the cancel came"
    elif rejection and rejection.answer != "error_cancelled":
        seen = f"{said(rejection)} for a prompt that was held when the cancel came"
    elif first.states.has_worked_since(first.answered):
        seen = "work behind the cancel's idle, on a prompt that was sent ahead of the cancel"
    else:
        return Conclusion("Dropped it with error -32800." if rejection else "Had inserted it.")
    return Conclusion.failure(second.finding("ACP-drop-held", seen, "error -32800, and no work"))


async def prompt_behind_cancel(subject: Subject) -> Conclusion:
    """A fault here is often a race inside the agent, so the case repeats."""
    rounds = 6 if subject.model else 2
    for _ in range(rounds):
        if not (conclusion := await _prompt_behind_cancel(subject)).is_clean:
            return conclusion
    return Conclusion(f"Ended the cancelled work ahead of the new, {rounds} times of {rounds}.")


async def _prompt_behind_cancel(subject: Subject) -> Conclusion:
    """The cancel must end the first prompt's work, and only that, before the second's begins."""
    if not (first := await UNDER_WAY.reach(subject)):
        return too_short()
    subject.cancel(first.session_id)
    second = subject.prompt(first.session_id)
    if not (ended := await wind_up(subject, first, is_cancelled=True)).is_clean:
        return ended
    assert first.answered
    idle, states = first.answered, first.states

    def ran_early() -> bool:
        return bool(second.truth and second.truth.calls and not states.has_worked_since(idle))

    await subject.until(
        lambda: states.has_worked_since(idle) or second.rejection,
        TELLING_S if ran_early() else subject.settings.timeout,
    )
    await subject.until(lambda: second.answered, 0 if ran_early() else LINGER_S)
    allowed = "the cancel's idle, and then the new prompt's own `running` and idle"
    if second.rejection:
        seen = f"{said(second.rejection)} for a prompt that was sent behind the cancel"
    elif not states.has_worked_since(idle):
        if not second.responded:
            return never_answered(subject, second)
        what = "worked on it ahead of that idle" if ran_early() else "reported no work for it"
        seen = f"one idle for a cancel and for the prompt behind it; it {what}"
    elif second.obeyed and not second.asked:
        seen = '"cancelled" for a prompt that was sent behind the cancel'
    else:
        return await wind_up(subject, second)
    return Conclusion.failure(first.finding("ACP-cancelled-first", seen, allowed))


async def usage_at_overlap(subject: Subject) -> Conclusion:
    """However many idles end two prompts, together they must give what both have cost."""
    if not (first := await replace(IN_STALL, script="stall-later").reach(subject)):
        return too_short()
    second = subject.prompt(first.session_id)
    await give_time_to_act(subject, lambda: second.responded, 1)
    await let_finish(subject, [first, second])
    if not second.answered or second.rejection:
        return Conclusion("The second prompt's work did not end.", exercised=False)
    on_idles = [each.ending.usage for each in first.states.reports if each.ending]
    parts = on_idles if any(on_idles) else [first.spent_in_updates, second.spent_in_updates]
    totals = [each["total_tokens"] for each in parts if each and "total_tokens" in each]
    return billing.compare(
        subject, [first, second], {"total_tokens": sum(totals)} if totals else None
    )
