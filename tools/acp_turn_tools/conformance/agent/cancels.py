"""Cancel a turn at a chosen moment, and tell an honest race from a wrong answer.

One answer other than `cancelled` proves nothing: it may have crossed the cancel. `audit.crossing`
says when the times rule that out, and a barrier is sent behind each cancel for that. An open
permission request is held for as long, so an agent that waits on it cannot answer sooner. A turn
that the scripted model holds cannot have ended by itself at all. Each proof must be seen twice.

An agent that answers at once beats any barrier. So the same turn is also run with the cancel held
back. If every such turn goes on, while cancelled ones end at once more often than chance can
explain, then the cancel ended them.
"""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, replace

import anyio

from acp_turn.wire.common import AnswerFacts
from acp_turn_tools.audit.crossing import why_not_crossed
from acp_turn_tools.audit.endings import GRACE_S, said
from acp_turn_tools.conformance.agent.conclusion import Conclusion
from acp_turn_tools.conformance.agent.prompt import CANCELLED, Prompt
from acp_turn_tools.conformance.agent.recording import Mark
from acp_turn_tools.conformance.agent.subject import BARRIER, Subject
from acp_turn_tools.findings import Finding

BACKLOG_BYTES_PER_S = 500_000  # An answer may have been queued behind this much output.
QUIET_S = 0.3  # how long a session is watched after its answer, before the case goes on
TELLING_S = 5.0  # how long an agent may take to show what the scripted model has done

PROOFS = 2
CHANCE = 1 / 1000
# After a wrong answer: whether each further round holds its cancel back. The order is irregular,
# so that an agent whose turns are short and long by turns is not convicted.
HELD_BACK = [True, False, False, True, True, False, True, False, True]
HELD_BACK += [each for n in range(35) for each in random.Random(n).sample((True, False), 2)]
# The search stops if, of at least this many cancelled turns, under a quarter were wrong.
FAIR_SAMPLE = 8


@dataclass(frozen=True)
class Moment:
    """When to cancel. A subclass has its own way to get there, or to stop the turn."""

    words: str
    has_come: Callable[[Prompt], object]
    script: str = "stall"  # for the scripted model
    rounds: tuple[int, int] = 3, 1  # without that model, and with it, since it repeats itself
    lasting: float = 0  # It has come only once it has held for this long.
    at_latest: float | None = None  # Without that model, cancel after this long in any event.
    cancels: int = 1

    async def reach(self, subject: Subject) -> Prompt | None:
        """A new turn that has come to the moment and is still running, if it does."""
        return await self.reach_in(subject, await subject.fresh_session())

    async def reach_in(self, subject: Subject, session_id: str) -> Prompt | None:
        prompt = subject.prompt(session_id, self.script)
        at_latest = None if subject.model else self.at_latest
        deadline = anyio.current_time() + (at_latest or subject.settings.timeout)

        def is_decided() -> object:
            return prompt.answered or self.has_come(prompt)

        while (left := deadline - anyio.current_time()) > 0:
            await subject.until(lambda: is_decided() or prompt.is_held, left)
            if prompt.is_held:
                await subject.until(is_decided, TELLING_S)
            if prompt.answered or not self.has_come(prompt):
                break
            if not self.lasting or not await subject.until(
                lambda: prompt.answered or not self.has_come(prompt), self.lasting
            ):
                return prompt
        return prompt if at_latest and not prompt.answered else None

    def stop(self, subject: Subject, prompt: Prompt) -> None:
        for _ in range(self.cancels):
            subject.cancel(prompt.session_id)

    def rule_broken_by(self, answer: AnswerFacts | None) -> str:
        is_error = answer and answer.answer in ("error", "error_cancelled")
        return "ACP-abort-not-error" if is_error else "ACP-cancelled"


def is_under_way(turn: Prompt) -> object:
    return turn.is_held if turn.truth else turn.active


AT_WORK = Moment("at work", lambda turn: turn.active or turn.is_held)
UNDER_WAY = Moment("under way", is_under_way)
IN_PERMISSION = Moment("with a permission request open", lambda turn: turn.asked, "approval")


@dataclass(frozen=True)
class Round:
    prompt: Prompt
    waited: float  # from the cancel to the answer, or to when we gave up
    proof: str | None  # why a wrong answer cannot have crossed the cancel


async def cancel_at(subject: Subject, moment: Moment) -> tuple[Conclusion, list[Prompt]]:
    """Also gives the prompts that were cancelled, and answered as they should be."""
    rounds: list[Round] = []
    wanted = moment.rounds[subject.model is not None]
    while len(rounds) < wanted and (prompt := await moment.reach(subject)):
        rounds.append(await cancel(subject, prompt, moment))
        if not prompt.obeyed:
            return await _examine(subject, moment, rounds[-1]), []
        if rounds[-1].waited > GRACE_S:  # The judge reports it, and more rounds would take long.
            break
    if not rounds:
        return missed(subject, moment), []
    slowest = max(each.waited for each in rounds)
    note = f"Cancelled {len(rounds)} of {len(rounds)}, within {slowest * 1000:.0f} ms."
    return Conclusion(note), [each.prompt for each in rounds]


def missed(subject: Subject, moment: Moment) -> Conclusion:
    last = subject.prompts[-1]
    how = f" before the turn ended with {said(last.answer)}" if last.answer else ""
    hint = " Try --permission allow." if last.was_refused and not subject.settings.allow else ""
    return Conclusion(f"No chance to cancel {moment.words}{how}.{hint}", exercised=False)


def too_short() -> Conclusion:
    return Conclusion("No turn lasted long enough.", exercised=False)


async def cancel(subject: Subject, prompt: Prompt, moment: Moment = AT_WORK) -> Round:
    """Cancel a running turn, and wait for its answer."""
    witness = "the scripted model had not let the turn end" if prompt.is_held else None
    moment.stop(subject, prompt)
    sent, barrier, margins = subject.mark(), subject.request(BARRIER), subject.margins
    await subject.until(
        lambda: prompt.answered or barrier.responded, 1.1 * margins.crossing, hold_permissions=True
    )
    if barrier.responded:
        await subject.until(
            lambda: prompt.answered, 1.1 * margins.overtaking, hold_permissions=True
        )
    # A client may not hold a permission request back, so that time is not the agent's.
    released = subject.mark() if subject.open_permissions else sent
    subject.answer_permissions()
    await subject.until(lambda: prompt.answered, subject.settings.cancel_timeout)
    end = prompt.answered or subject.mark()
    proof = why_not_crossed(
        prompt.answer,
        margins,
        after_cancel=_slack(sent, end),
        after_barrier=_slack(barrier.responded, end) if barrier.responded else None,
        witness=witness,
    )
    await subject.listen(QUIET_S)
    return Round(prompt, end.time - (released if released.time < end.time else sent).time, proof)


def unanswered(last: Round, moment: Moment = AT_WORK) -> Conclusion:
    what, rule = last.prompt.lacks(moment.rule_broken_by(None))
    seen = f"{what} {last.waited:.0f} s after a cancel {moment.words} (--cancel-timeout)"
    return Conclusion.failure(last.prompt.finding(rule, seen, CANCELLED))


async def wind_up(subject: Subject, prompt: Prompt, *, is_cancelled: bool = False) -> Conclusion:
    """Cancel a turn that has served its case. With `is_cancelled`, only wait for its answer."""
    if prompt.truth and not is_cancelled:  # A cancel at a chance moment would blur the usage.
        await subject.until(lambda: prompt.answered or prompt.is_held, subject.settings.timeout)
    if prompt.answered:
        return Conclusion()
    last = await cancel(subject, prompt, replace(AT_WORK, cancels=0 if is_cancelled else 1))
    return Conclusion() if prompt.answered else unanswered(last)


async def give_time_to_act(
    subject: Subject, has_acted: Callable[[], object], longer: float
) -> None:
    """Wait for a deed, until the agent has read all that was sent and has had time for it."""
    barrier, margins = subject.request(BARRIER), subject.margins
    await subject.until(lambda: has_acted() or barrier.responded, margins.crossing)
    await subject.until(has_acted, margins.overtaking + longer)


async def let_finish(subject: Subject, prompts: list[Prompt]) -> None:
    for prompt in prompts:
        if prompt.truth:
            prompt.truth.model.recover(prompt.truth.cue)
    await subject.until(lambda: all(each.answered for each in prompts), subject.settings.timeout)


async def _examine(subject: Subject, moment: Moment, first: Round) -> Conclusion:
    """Repeat, until a wrong answer is proved or the turn shows that it can end by itself."""
    wrong, cancelled, outlasted, may_race = [first], 1, 0, False
    for held_back in HELD_BACK:
        proofs = sum(bool(each.proof) for each in wrong)
        is_proved = proofs >= PROOFS or _chance(len(wrong), cancelled, outlasted) < CHANCE
        is_rare = cancelled >= FAIR_SAMPLE and 4 * len(wrong) < cancelled
        if is_proved or is_rare or not wrong[-1].prompt.answered:
            break
        prompt = await moment.reach(subject)
        held_back &= not wrong[-1].proof  # A second proof of that kind is the quicker way.
        if not prompt or (held_back and await _ends_by_itself(subject, prompt, wrong)):
            may_race = True
            break
        again = await cancel(subject, prompt, moment)
        outlasted, cancelled = outlasted + held_back, cancelled + (not held_back)
        if not again.prompt.answered or not (held_back or prompt.obeyed):
            wrong.append(again)

    if not wrong[-1].prompt.answered:
        return unanswered(wrong[-1], moment)
    proved = [each for each in wrong if each.proof]
    if len(proved) >= PROOFS:
        why = f"{proved[0].proof}; seen in {len(wrong)} of {cancelled} turns"
        return Conclusion.failure(_wrong_answer(proved[0], moment, why))
    if not may_race and _chance(len(wrong), cancelled, outlasted) < CHANCE:
        why = (
            f"{len(wrong)} of {cancelled} turns ended so, within "
            f"{max(each.waited for each in wrong) * 1000:.0f} ms, and {outlasted} of {outlasted} "
            "went on when the cancel was held back"
        )
        return Conclusion.failure(_wrong_answer(first, moment, why))
    why = f"seen in {len(wrong)} of {cancelled} turns, and it may have crossed the cancel"
    finding = _wrong_answer(first, moment, why, certain=False)
    if proved or (len(wrong) > 1 and not may_race):
        return Conclusion.doubt("Too seldom to prove, and too odd for a race.", finding)
    return Conclusion("The turn was ending.", (finding,), exercised=False)


def _chance(wrong: int, cancelled: int, outlasted: int) -> float:
    """How likely it is that only cancelled turns ended at once, if a cancel makes no difference."""
    turns = cancelled + outlasted
    if wrong == cancelled:  # Each turn went the way that a cancel predicts, at the likeliest odds.
        return (wrong / turns) ** wrong * (outlasted / turns) ** outlasted
    return math.comb(cancelled, wrong) / math.comb(turns, wrong)  # Fisher's exact test


async def _ends_by_itself(subject: Subject, prompt: Prompt, wrong: list[Round]) -> bool:
    """Wait clearly longer than any of those turns took to end after its cancel."""
    seconds = QUIET_S + 1.5 * max(each.waited for each in wrong)
    ended = await subject.until(lambda: prompt.answered, seconds, hold_permissions=True)
    if ended:
        subject.answer_permissions()
    return ended


def _slack(start: Mark, end: Mark) -> float:
    """The time between two marks that the output between them does not explain."""
    return end.time - start.time - (end.bytes_read - start.bytes_read) / BACKLOG_BYTES_PER_S


def _wrong_answer(wrong: Round, moment: Moment, why: str, *, certain: bool = True) -> Finding:
    answer = wrong.prompt.answer
    assert answer is not None
    seen = f"{said(answer)} after a cancel {moment.words}; {why}"
    allowed, rule = wrong.prompt.owes_a_cancel(moment.rule_broken_by(answer))
    return wrong.prompt.finding(rule, seen, allowed, certain=certain)
