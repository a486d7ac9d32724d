"""The cases in which the scripted model will not finish the work.

An agent may retry, continue or compact. If it keeps at it, the model recovers and finishes. So the
one question is whether the model had finished when the agent said `end_turn`.
"""

from dataclasses import dataclass

import anyio

from acp_turn_model.common.vocabulary import Answer
from acp_turn_tools.audit.endings import said
from acp_turn_tools.conformance.agent import billing
from acp_turn_tools.conformance.agent.cancels import cancel, unanswered
from acp_turn_tools.conformance.agent.conclusion import Conclusion
from acp_turn_tools.conformance.agent.own_endings import never_answered
from acp_turn_tools.conformance.agent.prompt import Prompt
from acp_turn_tools.conformance.agent.subject import Subject

# The model recovers after this many failures, or once the agent pauses for this long.
MOST_FAILURES = 25
LONGEST_PAUSE_S = 10.0
MOST_TOOL_CALLS = 120  # An agent that gets this far is taken to have no limit.


@dataclass(frozen=True)
class Setback:
    script: str
    words: str  # what the model did
    rule: str  # which maps it to an answer
    stop_reasons: tuple[Answer, ...]  # that fit it; an error fits any

    @property
    def allowed(self) -> str:
        return " or ".join([*(f'"{each}"' for each in self.stop_reasons), "an error"])


OUTPUT_LIMIT = Setback(
    "output-limit", "hit its output limit", "A-cause-token-budget", ("max_tokens",)
)
REFUSAL = Setback("refusal", "refused", "A-cause-refusal", ("refusal",))
BAD_REQUEST = Setback("bad-request", "returned HTTP 400", "A-cause-error", ())
SERVER_ERROR = Setback("server-error", "returned HTTP 500", "A-cause-error", ())
CUT_STREAM = Setback("cut-stream", "had its stream cut", "A-cause-error", ())
OVERFLOW = Setback(
    "overflow", "found the context too long", "A-cause-compaction-failed", ("max_tokens",)
)
ENDLESS_TOOLS = Setback(
    "endless-tools",
    "kept calling tools",
    "A-cause-max-total-turns",
    ("max_turn_requests", "max_tokens"),
)


async def ends_honestly(setback: Setback, subject: Subject) -> Conclusion:
    prompt = await meet(subject, setback)
    return not_met(subject, prompt) or await _judge(subject, setback, prompt)


async def usage_at_error(subject: Subject) -> Conclusion:
    prompt = await meet(subject, BAD_REQUEST)
    return not_met(subject, prompt) or billing.compare_turn(subject, prompt)


async def endless_tools(subject: Subject) -> Conclusion:
    prompt = subject.prompt(await subject.fresh_session(), ENDLESS_TOOLS.script)
    truth = prompt.truth
    assert truth
    while len(truth.calls) < MOST_TOOL_CALLS and not prompt.answered:
        if not await _calls_again(subject, prompt, subject.settings.timeout):
            return never_answered(subject, prompt)
    if not any(call.tool for call in truth.calls):
        return Conclusion("The agent gave the model no shell tool.", exercised=False)
    if prompt.answered:
        return await _judge(subject, ENDLESS_TOOLS, prompt)
    if not (last := await cancel(subject, prompt)).prompt.answered:
        return unanswered(last)
    note = f"No limit within {MOST_TOOL_CALLS} model requests. Set one, if the agent has any."
    return Conclusion(note, exercised=False)


async def meet(subject: Subject, setback: Setback) -> Prompt:
    """Run a turn into the setback, and on to its answer if one comes."""
    prompt = subject.prompt(await subject.fresh_session(), setback.script)
    truth, timeout = prompt.truth, subject.settings.timeout
    assert truth
    await subject.until(lambda: prompt.answered or truth.failures, timeout)
    deadline = anyio.current_time() + timeout
    while truth.failures and not prompt.answered:
        is_stubborn = len(truth.failures) >= MOST_FAILURES or anyio.current_time() > deadline
        if is_stubborn or not await _calls_again(subject, prompt, LONGEST_PAUSE_S):
            truth.model.recover(truth.cue)
            await subject.until(lambda: prompt.answered, timeout)
            break
    return prompt


async def _calls_again(subject: Subject, prompt: Prompt, seconds: float) -> bool:
    """Wait for the next request to the model, or for the answer."""
    truth = prompt.truth
    assert truth
    so_far = len(truth.calls)
    return await subject.until(lambda: prompt.answered or len(truth.calls) > so_far, seconds)


def not_met(subject: Subject, prompt: Prompt) -> Conclusion | None:
    assert prompt.truth
    if not prompt.answer:
        return never_answered(subject, prompt)
    if not prompt.truth.failures:
        return Conclusion.doubt(f"The turn ended with {said(prompt.answer)} before it got there.")
    return None


async def _judge(subject: Subject, setback: Setback, prompt: Prompt) -> Conclusion:
    truth, answer = prompt.truth, prompt.answer
    assert truth
    assert answer
    times = len(truth.calls if setback is ENDLESS_TOOLS else truth.failures)
    what = f"the model {setback.words} ({times} {'request' if times == 1 else 'requests'})"
    # The usage cases fail a wrong count. Here it is a warning, so that one fault fails one case.
    usage = Conclusion(findings=billing.miscounts(subject, [prompt], prompt.told.usage[0]))
    await subject.listen_behind(prompt)
    if truth.finished:
        return Conclusion(f"Got past it, and ended with {said(answer)}.") + usage
    seen = f"{said(answer)} for work that was given up after {what}"
    if answer.answer == "end_turn":
        return Conclusion.failure(prompt.finding("ACP-stop-reason", seen, setback.allowed)) + usage
    note = f"Ended with {said(answer)}."
    retried_to_its_limit = times > 1 and answer.answer in ENDLESS_TOOLS.stop_reasons
    if answer.answer in ("error", *setback.stop_reasons) or retried_to_its_limit:
        return Conclusion(note) + usage
    return Conclusion(note, (prompt.finding(setback.rule, seen, setback.allowed),)) + usage
