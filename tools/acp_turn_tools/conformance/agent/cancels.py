"""Cancel a turn at a chosen moment, and tell an honest race from a wrong answer.

A cancel is never acknowledged, so one answer other than `cancelled` proves nothing: it may have
crossed the cancel. Three things do, and each must be seen more than once.

Read. A barrier follows the cancel. Its response shows that the agent's reader is past the cancel,
but not that the handler has run: SDKs start a task for each message, so an answer just behind the
barrier's response may have been decided first. Only an answer well behind it counts. An open
permission request is held for that long, so an agent that waits on it cannot answer sooner.

Ignored. An agent that reads nothing during a turn answers no barrier. Its answer counts if it comes
far later than a round trip after the cancel.

Cut short. An agent that answers at once beats any barrier. So the same turn is run with the cancel
held back. If five such turns all go on, while five cancelled ones all end at once, the cancel ended
them. For turns of any one random length, that happens by chance less than once in 1,000.
"""

from collections.abc import Callable
from dataclasses import dataclass

from acp_turn_tools.audit.endings import GRACE_S, LONGEST_OVERTAKING_S, said
from acp_turn_tools.conformance.agent.subject import Mark, Prompt, Subject
from acp_turn_tools.findings import Finding

CROSSING_S = 0.5  # the longest that a cancel and an answer may take to cross
BACKLOG_BYTES_PER_S = 500_000  # An answer may also have been queued behind this much output.
QUIET_S = 0.3  # how long a session is watched after its answer

ROUNDS = 3
PROOFS = 2
# After a wrong answer: whether each further round holds its cancel back. The order is irregular,
# so that an agent whose turns are short and long by turns is not convicted.
HELD_BACK = (True, False, False, True, True, False, True, False, True)

ALLOWED = 'the stop reason "cancelled"'


@dataclass(frozen=True)
class Moment:
    words: str
    has_come: Callable[[Prompt], object]
    at_latest: float | None = None  # cancel after this long, even if it has not come
    cancels: int = 1


@dataclass(frozen=True)
class Round:
    prompt: Prompt
    waited: float  # from the cancel to the answer, or to when we gave up
    proof: str = ""  # why a wrong answer cannot have crossed the cancel

    @property
    def obeyed(self) -> bool:
        return self.prompt.answer is not None and self.prompt.answer.answer == "cancelled"


@dataclass(frozen=True)
class Conclusion:
    note: str = ""
    findings: tuple[Finding, ...] = ()
    exercised: bool = True
    doubtful: bool = False  # Not proved wrong, but too suspect for the run to pass.
    died: bool = False


async def cancel_at(subject: Subject, moment: Moment) -> Conclusion:
    rounds: list[Round] = []
    while len(rounds) < ROUNDS and (prompt := await _reach(subject, moment)):
        rounds.append(await cancel(subject, prompt, moment.cancels))
        if not rounds[-1].obeyed:
            return await _examine(subject, moment, rounds[-1])
        if rounds[-1].waited > GRACE_S:  # The judge reports it, and more rounds would take long.
            break
    if not rounds:
        last = subject.prompts[-1].answer
        limit = f"within {subject.settings.timeout:g} s"
        how = f"before the turn ended with {said(last)}" if last else limit
        return Conclusion(f"No chance to cancel {moment.words} {how}.", exercised=False)
    slowest = max(each.waited for each in rounds)
    return Conclusion(f"Cancelled {len(rounds)} of {len(rounds)}, within {slowest * 1000:.0f} ms.")


async def cancel(subject: Subject, prompt: Prompt, times: int = 1) -> Round:
    """Cancel a running turn, and wait for its answer."""
    for _ in range(times):
        sent = subject.cancel(prompt.session_id)
    barrier = subject.barrier()
    lag = 2 * subject.round_trip
    await subject.until(
        lambda: prompt.answered or barrier.passed, 1.1 * (CROSSING_S + lag), hold_permissions=True
    )
    if barrier.passed:
        await subject.until(
            lambda: prompt.answered, 1.1 * (LONGEST_OVERTAKING_S + lag), hold_permissions=True
        )
    # A client may not hold a permission request back, so that time is not the agent's.
    released = subject.mark() if subject.open_permissions else sent
    subject.answer_permissions()
    await subject.until(lambda: prompt.answered, subject.settings.cancel_timeout)
    end = prompt.answered or subject.mark()
    proof = ""
    if prompt.answer and prompt.answer.answer == "error_cancelled":
        proof = "that error itself says that the request was cancelled"
    elif barrier.passed and _slack(barrier.passed, end) > LONGEST_OVERTAKING_S + lag:
        late = end.time - barrier.passed.time
        proof = f"it had responded to a request behind the cancel {late:.2f} s earlier"
    elif _slack(sent, end) > CROSSING_S + lag:
        proof = f"it came {end.time - sent.time:.2f} s later, too late to have crossed the cancel"
    await subject.listen(QUIET_S)
    return Round(prompt, end.time - (released if released.time < end.time else sent).time, proof)


async def _reach(subject: Subject, moment: Moment) -> Prompt | None:
    """A new turn that has come to the moment and is still running, if it does."""
    prompt = subject.prompt(await subject.fresh_session())
    came = await subject.until(
        lambda: prompt.answered or moment.has_come(prompt),
        moment.at_latest or subject.settings.timeout,
    )
    return prompt if (came or moment.at_latest) and not prompt.answered else None


async def _examine(subject: Subject, moment: Moment, first: Round) -> Conclusion:
    """Repeat, until a wrong answer is proved or the turn shows that it can end by itself."""
    wrong, cancelled, outlasted, may_race = [first], 1, 0, False
    for held_back in HELD_BACK:
        proofs = sum(bool(each.proof) for each in wrong)
        if proofs >= PROOFS or not wrong[-1].prompt.answered:
            break
        if held_back and proofs:
            continue
        prompt = await _reach(subject, moment)
        if not prompt or (held_back and await _ends_by_itself(subject, prompt, _hold(wrong))):
            may_race = True
            break
        again = await cancel(subject, prompt, moment.cancels)
        outlasted, cancelled = outlasted + held_back, cancelled + (not held_back)
        if not again.prompt.answered or not (held_back or again.obeyed):
            wrong.append(again)

    if not wrong[-1].prompt.answered:
        return Conclusion(findings=(unanswered(wrong[-1]),))
    proved = [each for each in wrong if each.proof]
    if len(proved) >= PROOFS:
        why = f"{proved[0].proof}; seen in {len(wrong)} of {cancelled} turns"
        return Conclusion(findings=(_wrong_answer(proved[0], moment, why),))
    if len(wrong) == outlasted == sum(HELD_BACK):
        why = (
            f"{len(wrong)} of {cancelled} turns ended so, within "
            f"{max(each.waited for each in wrong) * 1000:.0f} ms, and {outlasted} of {outlasted} "
            "went on when the cancel was held back"
        )
        return Conclusion(findings=(_wrong_answer(first, moment, why),))
    doubtful = bool(proved) or (len(wrong) > 1 and not may_race)
    why = f"seen in {len(wrong)} of {cancelled} turns, and it may have crossed the cancel"
    note = "Too seldom to prove, and too odd for a race." if doubtful else "The turn was ending."
    finding = _wrong_answer(first, moment, why, certain=False)
    return Conclusion(note, (finding,), exercised=False, doubtful=doubtful)


async def _ends_by_itself(subject: Subject, prompt: Prompt, seconds: float) -> bool:
    ended = await subject.until(lambda: prompt.answered, seconds, hold_permissions=True)
    if ended:
        subject.answer_permissions()
    return ended


def _hold(wrong: list[Round]) -> float:
    """Clearly longer than any of these turns took to end after its cancel."""
    return LONGEST_OVERTAKING_S + 1.5 * max(each.waited for each in wrong)


def _slack(start: Mark, end: Mark) -> float:
    """The time between two marks that the output between them does not explain."""
    return end.time - start.time - (end.bytes_read - start.bytes_read) / BACKLOG_BYTES_PER_S


def _wrong_answer(wrong: Round, moment: Moment, why: str, *, certain: bool = True) -> Finding:
    answer = wrong.prompt.answer
    assert answer is not None
    rule = "ACP-abort-not-error" if answer.error else "ACP-cancelled"
    seen = f"{said(answer)} after a cancel {moment.words}; {why}"
    return Finding.of(rule, "agent", seen, ALLOWED, place_of(wrong.prompt), certain=certain)


def unanswered(last: Round) -> Finding:
    seen = f"no answer {last.waited:.0f} s after a cancel (--cancel-timeout)"
    return Finding.of("ACP-cancelled", "agent", seen, ALLOWED, place_of(last.prompt))


def place_of(prompt: Prompt) -> str:
    """The line of the answer, or of the prompt if there is none."""
    return f"line {(prompt.answered or prompt.sent).line}"
