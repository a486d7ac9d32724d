"""The cases that look behind a cancel's answer: did the model's request and the command stop?"""

from dataclasses import dataclass, field

import anyio

from acp_turn_tools.audit.endings import GRACE_S, said
from acp_turn_tools.conformance.agent.cancels import TELLING_S, Moment, cancel, cancel_at
from acp_turn_tools.conformance.agent.conclusion import Conclusion
from acp_turn_tools.conformance.agent.prompt import Prompt
from acp_turn_tools.conformance.agent.subject import Subject
from acp_turn_tools.conformance.agent.truth import Truth
from acp_turn_tools.scripted_model.model import RETRY_PAUSE_S, TEXTS

SILENCE_S = 2.0  # ten heartbeats
INTO_PAUSE_S = 1.0  # how long after an error the agent is surely waiting to retry


def is_stalled(turn: Prompt) -> bool:
    return bool(turn.truth and turn.truth.stalled)


class _InStall(Moment):
    """What the agent knows of the stalled reply must not depend on how fast it reads."""

    async def reach(self, subject: Subject) -> Prompt | None:
        if not (prompt := await super().reach(subject)):
            return None
        # An agent that shows a reply only once it is whole has to be waited for.
        await subject.until(lambda: TEXTS["stall"] in prompt.last_words, TELLING_S)
        return None if prompt.answered else prompt


IN_STALL = _InStall("while the model stalls", is_stalled)


async def cancel_in_stall(subject: Subject) -> Conclusion:
    conclusion, obeyed = await cancel_at(subject, IN_STALL)
    if not obeyed:
        return conclusion
    await subject.listen_behind(obeyed[-1])
    return conclusion + await _model_is_left_alone(subject, obeyed[-1])


@dataclass(frozen=True)
class _InPause(Moment):
    """The model asks for a long pause, but an agent may keep to a shorter one of its own."""

    delays: list[float] = field(default_factory=lambda: [INTO_PAUSE_S])

    async def reach(self, subject: Subject) -> Prompt | None:
        if not (prompt := await super().reach(subject)):
            return None
        failed = anyio.current_time()
        if not await subject.until(lambda: prompt.answered or is_stalled(prompt), self.delays[-1]):
            return prompt
        if prompt.answered or len(self.delays) > 3:
            return None
        self.delays.append((anyio.current_time() - failed) / 4)  # It has retried, so try earlier.
        await cancel(subject, prompt)
        return await self.reach(subject)


async def cancel_in_retry(subject: Subject) -> Conclusion:
    words = "in the pause before a retry"
    moment = _InPause(words, lambda turn: turn.truth and turn.truth.failures, "retry-later")
    conclusion, obeyed = await cancel_at(subject, moment)
    if not obeyed:
        return conclusion
    prompt = obeyed[-1]
    await subject.until(lambda: is_stalled(prompt), RETRY_PAUSE_S)
    return conclusion + await _model_is_left_alone(subject, prompt)


@dataclass(frozen=True)
class _InCommand(Moment):
    ended_before: set[str] = field(default_factory=set)  # the ids of tool calls

    def stop(self, subject: Subject, prompt: Prompt) -> None:
        self.ended_before.update(id for id, tool in prompt.told.tools.items() if not tool.is_open)
        super().stop(subject, prompt)


def command_runs(turn: Prompt) -> bool:
    # By its second heartbeat, the agent has had time to announce it.
    return bool(turn.truth and turn.truth.heartbeats > 1)


async def cancel_in_command(subject: Subject) -> Conclusion:
    moment = _InCommand("while a command runs", command_runs, "long-command")
    conclusion, obeyed = await cancel_at(subject, moment)
    if not obeyed:
        return conclusion
    prompt = obeyed[-1]
    assert prompt.truth
    assert prompt.cancelled
    if prompt.states.had_background_at(prompt.cancelled):
        return Conclusion(
            "The command was background work, which a cancel spares.", exercised=False
        )
    cut_short = [tool for id, tool in prompt.told.tools.items() if id not in moment.ended_before]
    if any(tool.status == "completed" for tool in cut_short):
        seen = 'the status "completed" for a command that had not run to its end'
        conclusion += Conclusion.failure(prompt.finding("P-agent-closes-tools", seen, '"failed"'))
    if not await command_stops(subject, prompt.truth):
        seen = f"its command was still running {GRACE_S} s after the answer to the cancel"
        if prompt.states.had_background_at(subject.mark()):
            seen += "; it became background work only behind the cancel"
        conclusion += Conclusion.failure(prompt.finding("ACP-halt", seen, "to stop it"))
        prompt.truth.end_command()  # Its result may now come, behind the answer.
        await subject.listen(subject.settings.listen)
    await subject.listen_behind(prompt)
    return conclusion + await _model_is_left_alone(subject, prompt)


async def command_stops(subject: Subject, truth: Truth) -> bool:
    """Whether the long command's heartbeat falls silent within the grace."""

    async def beats() -> bool:
        so_far = truth.heartbeats
        return await subject.until(lambda: truth.heartbeats > so_far, SILENCE_S)

    deadline = anyio.current_time() + GRACE_S
    while await beats():
        if anyio.current_time() > deadline:
            return False
    return True


async def _model_is_left_alone(subject: Subject, prompt: Prompt) -> Conclusion:
    truth, answer = prompt.truth, prompt.answer
    assert truth
    assert answer
    if len(truth.calls) > len(truth.calls_at_answer):
        seen = f"a new request to the model after the answer {said(answer)}"
    elif not await subject.until(lambda: not truth.stalled, GRACE_S):
        seen = f"its request to the model was still open {GRACE_S} s after the answer to the cancel"
    else:
        return Conclusion()
    return Conclusion.failure(prompt.finding("ACP-halt", seen, "to drop it, and to send no more"))
