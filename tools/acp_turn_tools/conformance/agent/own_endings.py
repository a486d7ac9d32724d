"""The cases in which a turn ends by itself, on whatever model the agent has."""

from pathlib import Path

from acp_turn_model.common.stop_reasons import ANSWER_FOR_CAUSE
from acp_turn_tools.audit.endings import said
from acp_turn_tools.audit.faults import shown
from acp_turn_tools.conformance.agent.conclusion import Conclusion
from acp_turn_tools.conformance.agent.prompt import Prompt
from acp_turn_tools.conformance.agent.subject import PROMPT, Subject
from acp_turn_tools.scripted_model.scripts import CUE

TRY_SCRIPTED = "If its model is out of reach, try --scripted-model."


async def plain_turn(subject: Subject) -> Conclusion:
    prompt = await whole_turn(subject, await subject.fresh_session())
    if not prompt.answer:
        return never_answered(subject, prompt)
    await subject.listen_behind(prompt)
    ended = Conclusion(f"Ended with {said(prompt.answer)} in {prompt.seconds:.1f} s.")
    if prompt.answer.answer == "end_turn" and prompt.told.ending(None).verdict != "completed":
        return ended + _hidden_cause(prompt)
    if prompt.failed or prompt.obeyed:
        return ended + _gave_up(subject, prompt)
    if why := _why_no_work(subject, prompt):
        return ended + Conclusion.doubt(why)
    if prompt.told.usage[0] is None:
        finding = prompt.finding("P-agent-usage", "no usage", "what the turn has spent")
        return ended + Conclusion(findings=(finding,))
    return ended


async def expected_ending(subject: Subject) -> Conclusion:
    """The user knows what the prompt leads to, and so what the answer must be."""
    cause = subject.settings.expect
    assert cause is not None
    cue = CUE.search(subject.settings.prompt)
    prompt = await whole_turn(subject, await subject.fresh_session(), cue[1] if cue else "finish")
    if not prompt.answer:
        return never_answered(subject, prompt)
    await subject.listen_behind(prompt)
    expected, named = ANSWER_FOR_CAUSE[cause], prompt.told.cause
    if prompt.answer.answer != expected:
        is_success = prompt.answer.answer == "end_turn"
        rule = "ACP-stop-reason" if is_success else f"A-cause-{cause.replace('_', '-')}"
        allowed = "an error" if expected == "error" else f"the stop reason {shown(expected)}"
        seen = f"{said(prompt.answer)} for a turn whose cause is {cause} (--expect)"
        return Conclusion.failure(prompt.finding(rule, seen, allowed))
    if named not in (None, cause):
        seen = f"{said(prompt.answer)}, with the cause {shown(named)}"
        allowed = f"the cause {shown(cause)} (--expect)"
        return Conclusion.failure(prompt.finding("P-agent-snapshot", seen, allowed))
    return Conclusion(f"Ended with {said(prompt.answer)}, as it should for {cause}.")


async def whole_turn(subject: Subject, session_id: str, script: str = "finish") -> Prompt:
    prompt = subject.prompt(session_id, script)
    await subject.until(lambda: prompt.answered, subject.settings.timeout)
    return prompt


def never_answered(subject: Subject, prompt: Prompt) -> Conclusion:
    what, rule = prompt.lacks("ACP-answer")
    seen = f"{what} in {subject.settings.timeout:g} s (--timeout)"
    allowed = "one answer, however late"
    return Conclusion.doubt("", prompt.finding(rule, seen, allowed, certain=False))


def _hidden_cause(prompt: Prompt) -> Conclusion:
    seen = f'"end_turn", though the agent itself gave the cause {shown(prompt.told.cause)}'
    allowed = "an error, or the stop reason that says why it stopped"
    return Conclusion.failure(prompt.finding("ACP-stop-reason", seen, allowed))


def _gave_up(subject: Subject, prompt: Prompt) -> Conclusion:
    assert prompt.answer
    if prompt.was_refused:
        return Conclusion.doubt("If the refused permission is why, try --permission allow.")
    if prompt.failed:
        return Conclusion.doubt("" if subject.model else TRY_SCRIPTED)
    seen = '"cancelled", with no cancel'
    finding = prompt.finding("A-cause-done", seen, '"end_turn" for work that is done')
    # Without the model, the agent may have had its own reason to stop.
    is_done = prompt.truth and prompt.truth.finished
    return Conclusion.failure(finding) if is_done else Conclusion("", (finding,), doubtful=True)


def _why_no_work(subject: Subject, prompt: Prompt) -> str:
    """A failure that is told as text and `end_turn` must fare no better than an honest error."""
    if prompt.truth:
        return "" if prompt.truth.finished else "The model had not finished its work."
    spent = any((prompt.told.usage[0] or {}).values())
    acted = prompt.told.tools or prompt.asked or Path(subject.scratch, "probe.txt").exists()
    if subject.settings.prompt != PROMPT or spent or acted:
        return ""
    return f"It ran no command and spent no tokens, so its text may be an error. {TRY_SCRIPTED}"
