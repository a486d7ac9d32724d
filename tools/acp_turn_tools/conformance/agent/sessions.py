"""The cases that stop a turn in another way, or while the agent has something else to do."""

from dataclasses import dataclass, field, replace

from acp_turn.wire import v1
from acp_turn.wire.common import AnswerFacts, Call, object_at
from acp_turn_tools.audit.endings import said
from acp_turn_tools.conformance.agent.cancels import (
    PROOFS,
    TELLING_S,
    UNDER_WAY,
    Moment,
    cancel,
    cancel_at,
    give_time_to_act,
    is_under_way,
    let_finish,
    missed,
    too_short,
    unanswered,
)
from acp_turn_tools.conformance.agent.conclusion import Conclusion
from acp_turn_tools.conformance.agent.halting import command_stops
from acp_turn_tools.conformance.agent.next_turn import next_turn
from acp_turn_tools.conformance.agent.own_endings import whole_turn
from acp_turn_tools.conformance.agent.prompt import Prompt
from acp_turn_tools.conformance.agent.subject import Request, Subject


def closing(session_id: str) -> Call:
    return Call("session/close", {"sessionId": session_id})


@dataclass(frozen=True)
class _Closing(Moment):
    closes: list[tuple[Prompt, Request]] = field(default_factory=list)

    def stop(self, subject: Subject, prompt: Prompt) -> None:
        close = subject.request(closing(prompt.session_id))
        subject.note_cancel(prompt.session_id)
        self.closes.append((prompt, close))

    def rule_broken_by(self, answer: AnswerFacts | None) -> str:
        return "ACP-close"


async def close_in_turn(subject: Subject) -> Conclusion:
    if object_at(subject.capabilities, "sessionCapabilities").get("close") is None:
        return Conclusion("The agent does not offer session/close.", skipped=True)
    return (await close_at_work(subject))[0]


async def close_at_work(subject: Subject) -> tuple[Conclusion, Prompt | None, Request | None]:
    """Also gives the last turn and its close, if both were answered as they should be."""
    moment = _Closing("by session/close", is_under_way)
    conclusion, obeyed = await cancel_at(subject, moment)
    if not obeyed:
        return conclusion, None, None
    prompt, close = moment.closes[-1]
    if not await subject.until(lambda: close.responded, subject.settings.cancel_timeout):
        seen = f"no response to session/close in {subject.settings.cancel_timeout:g} s"
        return Conclusion.failure(prompt.finding("ACP-respond", seen, "exactly one")), None, None
    await subject.listen_behind(prompt)
    return conclusion, prompt, close


async def cancel_request(subject: Subject) -> Conclusion:
    """An agent may ignore `$/cancel_request`, but it still owes the prompt one response."""
    wrong = []
    for _ in range(PROOFS):
        if not (prompt := await UNDER_WAY.reach(subject)):
            return missed(subject, UNDER_WAY)
        was_held = prompt.is_held
        subject.connection.notify("$/cancel_request", {"requestId": prompt.request_id})
        await give_time_to_act(subject, lambda: prompt.answered, TELLING_S if was_held else 0)
        if not prompt.answer:
            return await _cancel_after_request(subject, prompt)
        is_success = was_held and prompt.answer.answer == "end_turn"
        if prompt.answer.answer != "error" and not is_success:
            return Conclusion(f"Answered with {said(prompt.answer)}.")
        rule = "ACP-stop-reason" if is_success else "ACP-cancel-request"
        seen = f"{said(prompt.answer)} for a turn that $/cancel_request stopped"
        wrong.append(prompt.finding(rule, seen, 'the stop reason "cancelled", or error -32800'))
    control = await whole_turn(subject, await subject.fresh_session())
    if not control.answer or control.answer.error:
        return Conclusion.doubt("The turn failed, but so does one that is left alone.")
    return Conclusion.failure(wrong[0])


async def _cancel_after_request(subject: Subject, prompt: Prompt) -> Conclusion:
    last = await cancel(subject, prompt)
    if prompt.answer:
        return Conclusion(f"Went on, as ACP allows, and then answered {said(prompt.answer)}.")
    control = await UNDER_WAY.reach(subject)
    if control and not (await cancel(subject, control)).prompt.answered:
        return unanswered(last)
    seen = "no response to a prompt after $/cancel_request, even after session/cancel"
    allowed = "a result, or error -32800"
    return Conclusion.failure(prompt.finding("ACP-cancel-request", seen, allowed))


@dataclass(frozen=True)
class _AfterLoad(Moment):
    in_turn: bool = False  # whether the session is loaded while its turn runs, or before

    async def reach(self, subject: Subject) -> Prompt | None:
        if not (prompt := await super().reach(subject)):
            return None
        if not self.in_turn:  # An agent may not store a session until it has had a turn.
            await cancel(subject, prompt)
        load = subject.request(v1.load_session(prompt.session_id, subject.scratch, ()))
        # An agent may put the load off until the turn ends, and is then cancelled all the same.
        seconds = TELLING_S if self.in_turn else subject.settings.timeout
        await subject.until(lambda: load.responded, seconds, hold_permissions=True)
        if self.in_turn:
            return None if prompt.answered else prompt
        is_loaded = load.responded and not load.error and prompt.answered
        return await self.reach_in(subject, prompt.session_id) if is_loaded else None


async def cancel_after_load(subject: Subject) -> Conclusion:
    if subject.capabilities.get("loadSession") is not True:
        return Conclusion("The agent does not offer session/load.", skipped=True)
    moment = _AfterLoad("in a loaded session", is_under_way, rounds=(1, 1))
    before, _ = await cancel_at(subject, moment)
    if before.fatal:
        return before
    words = "behind a load of the running turn's session"
    during, _ = await cancel_at(subject, replace(moment, words=words, in_turn=True))
    # An agent may refuse either load, or end the turn for it. The other half then stands alone.
    halves = [each for each in (before, during) if each.exercised or each.doubtful]
    return sum(halves, Conclusion()) if halves else before


@dataclass(frozen=True)
class _BesideAnother(Moment):
    """Rounds take turns at cancelling the older and the newer of the two."""

    others: list[Prompt] = field(default_factory=list)

    async def reach(self, subject: Subject) -> Prompt | None:
        ids = await subject.fresh_session(), await subject.fresh_session()
        if ids[0] == ids[1] or not (older := await self.reach_in(subject, ids[0])):
            return None
        newer = await self.reach_in(subject, ids[1])
        if not newer or older.answered:
            return None
        target, other = (newer, older) if len(self.others) % 2 else (older, newer)
        self.others.append(other)
        return target


async def two_sessions(subject: Subject) -> Conclusion:
    moment = _BesideAnother("beside another session's turn", is_under_way, rounds=(2, 2))
    if await subject.fresh_session() == await subject.fresh_session():
        return Conclusion("The agent keeps only one session.", skipped=True)
    conclusion, obeyed = await cancel_at(subject, moment)
    if not obeyed:
        return conclusion
    await let_finish(subject, moment.others)
    if not (harmed := next(filter(_did_not_finish, moment.others), None)):
        return conclusion + Conclusion("The other session's turn finished.")
    what = f"ended with {said(harmed.answer)}" if harmed.answer else "never ended"
    if _did_not_finish(await whole_turn(subject, await subject.fresh_session())):
        return Conclusion.doubt(f"The other turn {what}, and a turn alone did no better.")
    seen = f"a turn {what}, unfinished, after a cancel for another session"
    allowed = "a cancel that stops only the session that it names"
    return Conclusion.failure(harmed.finding("A-idle-cancel", seen, allowed))


def _did_not_finish(prompt: Prompt) -> bool:
    if not prompt.answer or prompt.failed or prompt.obeyed:
        return True
    return bool(prompt.truth and not prompt.truth.finished)


async def prompt_while_busy(subject: Subject) -> Conclusion:
    """ACP lets an agent refuse the second prompt, queue it or switch to it, but not lose either."""
    if not (first := await UNDER_WAY.reach(subject)):
        return too_short()
    second = subject.prompt(first.session_id, "stall")
    await give_time_to_act(subject, lambda: second.answered, 1 if first.is_held else 0)
    missed_by_cancel = []
    for prompt in first, second:
        if prompt is second:  # If it was queued, it starts only now, and needs its own cancel.
            await give_time_to_act(subject, lambda: second.answered, 1)
        if not prompt.answered and not (last := await cancel(subject, prompt)).prompt.obeyed:
            await let_finish(subject, [prompt])
            if last.proof and prompt.answer and prompt.answer.answer == "end_turn":
                seen = "one of two overlapping turns ran on to its end after a cancel"
                missed_by_cancel.append(prompt.finding("ACP-halt", seen, "to stop both"))
    if lost := next((each for each in (first, second) if not each.answered), None):
        which = "first" if lost is first else "second"
        seen = f"no answer to the {which} of two overlapping prompts, even after a cancel"
        return Conclusion.failure(lost.finding("ACP-answer", seen, "one answer to each"))
    assert first.answer
    assert second.answer
    note = f"The first got {said(first.answer)}, and the second {said(second.answer)}."
    return Conclusion(note, (*missed_by_cancel,)) + await next_turn(subject, first.session_id)


async def end_of_stdin(subject: Subject) -> Conclusion:
    moment = replace(UNDER_WAY, script="long-command")
    if not (prompt := await moment.reach(subject)):
        return too_short()
    await subject.end_input()
    ended, limit = subject.mark(), subject.settings.cancel_timeout
    if not await subject.until(lambda: subject.connection.lost, limit):
        seen = f"still running {limit:g} s after its stdin ended in mid-turn (--cancel-timeout)"
        return Conclusion.failure(prompt.finding("P-agent-exits", seen, "to stop, and exit"))
    exited = Conclusion(f"Exited within {subject.mark().time - ended.time:.1f} s.")
    if prompt.truth and prompt.truth.heartbeats and not await command_stops(subject, prompt.truth):
        seen = "its command ran on after it had exited"
        finding = prompt.finding("P-agent-exits", seen, "to stop its commands as it exits")
        return exited + Conclusion.failure(finding)
    return exited
