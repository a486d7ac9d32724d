"""The cases on closing and resuming a session."""

from dataclasses import dataclass, field

from acp_turn.wire import common, v2
from acp_turn.wire.common import Call, string_at
from acp_turn_tools.conformance.agent.cancels import (
    TELLING_S,
    UNDER_WAY,
    Moment,
    cancel_at,
    is_under_way,
    too_short,
    wind_up,
)
from acp_turn_tools.conformance.agent.conclusion import Conclusion
from acp_turn_tools.conformance.agent.prompt import Prompt
from acp_turn_tools.conformance.agent.sessions import close_at_work, closing
from acp_turn_tools.conformance.agent.subject import Request, Subject

RESOURCE_NOT_FOUND = -32002


async def close_in_turn(subject: Subject) -> Conclusion:
    conclusion, prompt, close = await close_at_work(subject)
    last = prompt and prompt.states.last_update
    if prompt and last and close and close.responded and last.line > close.responded.line:
        what = "its idle" if prompt.states.endings_since(close.responded) else "an update"
        seen = f"{what} behind the result of session/close"
        allowed = "the session's last updates and its idle ahead of that result"
        return Conclusion.failure(prompt.finding("ACP-close", seen, allowed, at=last))
    return conclusion


async def closed_session(subject: Subject) -> Conclusion:
    session_id = await subject.fresh_session()
    close = await subject.call(closing(session_id))
    if close.error or not close.responded:
        seen = f"{close} for session/close of an idle session"
        return Conclusion.failure(subject.finding("ACP-close", seen, "a result"))
    blocks = [common.text_block(subject.settings.prompt)]
    prompt = await subject.call(common.prompt(session_id, blocks))
    error, findings = prompt.error, []
    if not (error and error.code == RESOURCE_NOT_FOUND):
        seen = f"{prompt} for a prompt to a closed session"
        findings.append(subject.finding("ACP-unknown-session", seen, "error -32002"))
    elif string_at(error.data, "sessionId") != session_id:
        seen = "error -32002 that does not name the session"
        findings.append(subject.finding("ACP-unknown-session", seen, "`data.sessionId`"))
    again = await subject.call(closing(session_id))
    if again.error or not again.responded:
        seen = f"{again} for session/close of a closed session"
        findings.append(subject.finding("ACP-close-unknown", seen, "a result"))
    return Conclusion(findings=tuple(findings))


async def resume_after_turn(subject: Subject) -> Conclusion:
    """An agent that stores no session can resume only one that is open, so that is tried next."""
    for closes in (True, False):
        prompt = await UNDER_WAY.reach(subject) or subject.prompts[-1]
        if not (ended := await wind_up(subject, prompt)).is_clean:
            return ended
        if closes:
            await subject.call(closing(prompt.session_id))
        resume = await subject.call(v2.load_session(prompt.session_id, subject.scratch, ()))
        if not resume.error:
            break
    if resume.error or not resume.responded:
        seen = f"{resume} for session/resume of an open session that is idle"
        return Conclusion.failure(subject.finding("ACP-resume", seen, "its state, and a result"))
    if wrong := _wrong_snapshot(prompt, resume, replays=True, is_working=False):
        return wrong
    note = f"Resumed {'a closed' if closes else 'only an open'} session."
    moment = _InSession("in a resumed session", is_under_way, rounds=(1, 1), id=prompt.session_id)
    return Conclusion(note) + (await cancel_at(subject, moment))[0]


@dataclass(frozen=True)
class _InSession(Moment):
    id: str = field(kw_only=True)

    async def reach(self, subject: Subject) -> Prompt | None:
        return await self.reach_in(subject, self.id)


async def resume_during_work(subject: Subject) -> Conclusion:
    if not (prompt := await UNDER_WAY.reach(subject)):
        return too_short()
    params = {"sessionId": prompt.session_id, "cwd": subject.scratch}
    resume = subject.request(Call("session/resume", params))
    await subject.until(lambda: resume.responded, subject.settings.cancel_timeout)
    if resume.error or not resume.responded:  # An agent may refuse it, or put it off.
        return Conclusion(f"The resume got {resume}.", exercised=False)
    # An idle is true if the resume has ended the work, so that work is watched for a while.
    seems_over = prompt.answered is not None
    await subject.until(lambda: not (seems_over and prompt.is_held), TELLING_S)
    is_working = prompt.is_held or not seems_over
    if wrong := _wrong_snapshot(prompt, resume, replays=False, is_working=is_working):
        return wrong
    if seems_over:
        return Conclusion("The work had ended by the resume's result.", exercised=False)
    return Conclusion("Reported the work.") + await wind_up(subject, prompt)


def _wrong_snapshot(
    prompt: Prompt, resume: Request, *, replays: bool, is_working: bool
) -> Conclusion | None:
    assert resume.responded
    states, first, last = prompt.states, resume.sent.line, resume.responded.line
    markers = [at.line for at in states.replay_ends if first < at.line < last]
    start = markers[-1] if markers else first
    reported = [each.state for each in states.reports if start < each.at.line < last]
    if len(markers) != replays:
        seen = f"{len(markers)} replay_complete for a resume with {'a' if replays else 'no'} replay"
    elif not reported:
        seen = "no state behind the replay" if replays else "no state"
    elif reported[-1] == ("idle" if is_working else "active"):
        seen = "`idle` for a session at work" if is_working else "work in an idle session"
    else:
        return None
    allowed = "any replay and its one marker, the current state, and then the result"
    return Conclusion.failure(prompt.finding("ACP-resume", seen, allowed, at=resume.responded))
