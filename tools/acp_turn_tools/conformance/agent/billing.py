"""Compare the usage that the agent reports with what the scripted model billed.

Every reply of the turn that arrived whole must be counted. A side request, such as for a title, may
be counted or not, and so may a reply that broke off. So each count has a range, which is narrow.
"""

from collections.abc import Iterable
from dataclasses import replace

from acp_turn.wire.common import Counts
from acp_turn_tools.audit.endings import said
from acp_turn_tools.conformance.agent.cancels import cancel_at
from acp_turn_tools.conformance.agent.conclusion import Conclusion
from acp_turn_tools.conformance.agent.halting import IN_STALL
from acp_turn_tools.conformance.agent.own_endings import never_answered, whole_turn
from acp_turn_tools.conformance.agent.prompt import Prompt
from acp_turn_tools.conformance.agent.subject import Subject
from acp_turn_tools.findings import Finding
from acp_turn_tools.scripted_model.model import Call


async def usage_at_end(subject: Subject) -> Conclusion:
    """A second turn in the session shows a count that is cumulative."""
    session_id = await subject.fresh_session()
    for _ in range(2):
        prompt = await whole_turn(subject, session_id)
        if not (prompt.answer and prompt.truth):
            return never_answered(subject, prompt)
        if not prompt.truth.finished:
            return Conclusion.doubt(f"The turn ended with {said(prompt.answer)}, unfinished.")
        if not (conclusion := compare_turn(subject, prompt)).is_clean:
            break
    return conclusion


async def usage_at_cancel(subject: Subject) -> Conclusion:
    """Cancel once two requests have been billed, and then in a turn's very first request."""
    conclusion, obeyed = await cancel_at(subject, replace(IN_STALL, script="stall-later"))
    if not obeyed or not (conclusion := compare_turn(subject, obeyed[-1])).is_clean:
        return conclusion
    early, obeyed = await cancel_at(subject, IN_STALL)
    if not obeyed:
        return early
    if (usage := obeyed[-1].told.usage[0]) and not any(usage.values()):
        seen = "a usage of zero, for a turn that was cancelled while the model was replying"
        finding = obeyed[-1].finding("P-agent-no-usage", seen, "no usage, if it knows of none")
        return conclusion + Conclusion(findings=(finding,))
    return conclusion + Conclusion.failure(*miscounts(subject, obeyed[-1:], usage))


def compare_turn(subject: Subject, prompt: Prompt) -> Conclusion:
    return compare(subject, [prompt], prompt.told.usage[0])


def compare(subject: Subject, prompts: list[Prompt], usage: Counts | None) -> Conclusion:
    """A wrong count fails. A missing one is a warning, since ACP does not ask for any."""
    billed = _sum(_billed(prompts))["total_tokens"]
    if not billed:
        return Conclusion("The model had billed nothing by then.", exercised=False)
    if usage is None:
        allowed = f"the {billed:,} tokens that the model billed"
        return Conclusion(findings=(prompts[-1].finding("P-agent-usage", "no usage", allowed),))
    if findings := miscounts(subject, prompts, usage):
        return Conclusion.failure(*findings)
    return Conclusion(f"Reported the {billed:,} tokens that the model billed.")


def miscounts(subject: Subject, prompts: list[Prompt], usage: Counts | None) -> tuple[Finding, ...]:
    """`usage` is what the agent gave for these prompts together."""
    billed = _billed(prompts)
    least, spare = _sum(billed), _sum(_optional(prompts))
    for name, count in (usage or {}).items():
        if name in least and not least[name] <= count <= least[name] + spare[name]:
            seen = f"{count:,} {name.replace('_', ' ')}{_guess(subject, prompts, name, count)}"
            parts = " + ".join(f"{_sum([call])[name]:,}" for call in billed[:6])
            parts += " + ..." if billed[6:] else ""
            when = "for these prompts" if prompts[1:] else "in this turn"
            allowed = f"the {least[name]:,} that the model billed {when} ({parts or 'none'})"
            return (prompts[-1].finding("P-agent-usage", seen, allowed),)
    return ()


def _guess(subject: Subject, prompts: list[Prompt], name: str, count: int) -> str:
    """Which requests the agent seems to have counted."""
    assert subject.model
    billed = _billed(prompts)
    session = [each for each in subject.prompts if each.session_id == prompts[0].session_id]
    guesses = {
        "the last call only": billed[-1:],
        "the first call only": billed[:1],
        "all but the last call": billed[:-1],
        "the last prompt only": _billed(prompts[-1:]),
        "cumulative for the session": _billed(session),
        "each call twice": billed * 2,
    }
    spare = _sum(subject.model.calls_for(None))[name]
    for words, calls in guesses.items():
        if count and calls and 0 <= count - _sum(calls)[name] <= spare:
            return f", which is {words}"
    return ""


def _billed(prompts: list[Prompt]) -> list[Call]:
    truths = [each.truth for each in prompts if each.truth]
    return [call for truth in truths for call in truth.calls_at_answer if call.is_billed]


def _optional(prompts: list[Prompt]) -> list[Call]:
    truths = [each.truth for each in prompts if each.truth]
    begun = [call for truth in truths for call in truth.calls if call.text and not call.is_billed]
    return begun + truths[0].model.calls_for(None)


def _sum(calls: Iterable[Call]) -> Counts:
    tokens = [call.tokens for call in calls]
    inputs, outputs = sum(each[0] for each in tokens), sum(each[1] for each in tokens)
    return {"total_tokens": inputs + outputs, "input_tokens": inputs, "output_tokens": outputs}
