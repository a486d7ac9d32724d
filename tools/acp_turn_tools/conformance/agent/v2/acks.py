"""The cases on a prompt's acknowledgement, and on what may follow it.

The judge checks each acknowledgement against its echo and its states, in every case.
"""

from acp_turn.wire import v2
from acp_turn.wire.common import Call
from acp_turn_tools.audit.endings import said
from acp_turn_tools.audit.faults import shown
from acp_turn_tools.conformance.agent.cancels import (
    QUIET_S,
    TELLING_S,
    UNDER_WAY,
    Moment,
    give_time_to_act,
    missed,
    too_short,
    wind_up,
)
from acp_turn_tools.conformance.agent.conclusion import Conclusion
from acp_turn_tools.conformance.agent.prompt import Prompt
from acp_turn_tools.conformance.agent.subject import Subject


def is_being_inserted(turn: Prompt) -> bool:
    """Whether the first of its echo, its acknowledgement and its `running` has come."""
    states = turn.states
    return bool(states.has_echoed_since(turn.sent) or turn.responded or states.since(turn.sent))


AT_INSERTION = Moment("as the prompt is being inserted", is_being_inserted, rounds=(3, 3))


async def ack_and_echo(subject: Subject) -> Conclusion:
    """The second prompt has the same words, and must still get an id of its own."""
    session_id, ids = await subject.fresh_session(), []
    for _ in range(2):
        prompt = await UNDER_WAY.reach_in(subject, session_id) or subject.prompts[-1]
        if not await _is_acknowledged(subject, prompt):
            seen = f"no acknowledgement {TELLING_S:g} s into the prompt's work"
            finding = prompt.finding("ACP-ack", seen, "one as soon as the message is inserted")
            return Conclusion.failure(finding) if prompt.active else missed(subject, UNDER_WAY)
        if rejection := prompt.rejection:
            return Conclusion.doubt(f"The prompt got {said(rejection)}.")
        if not (ended := await wind_up(subject, prompt)).is_clean:
            return ended
        ids.append(prompt.message_id)
    if ids[0] is not None and ids[0] == ids[1]:
        seen = f"the messageId {shown(ids[0])} for two prompts"
        return Conclusion.failure(prompt.finding("ACP-ack", seen, "an id of its own for each"))
    return Conclusion(f"It begins a turn with {_opening_order(prompt)}.")


def _opening_order(prompt: Prompt) -> str:
    running = next((each.at for each in prompt.states.since(prompt.sent)), None)
    echo = prompt.states.echoes.get(prompt.message_id)
    marks = {"the echo": echo, "the acknowledgement": prompt.responded, "`running`": running}
    lines = {name: mark.line for name, mark in marks.items() if mark}
    return ", ".join(sorted(lines, key=lines.__getitem__))


async def _is_acknowledged(subject: Subject, prompt: Prompt) -> bool:
    return await subject.until(lambda: prompt.responded, TELLING_S)


async def cancel_request_after_ack(subject: Subject) -> Conclusion:
    prompt = await UNDER_WAY.reach(subject)
    if not (prompt and await _is_acknowledged(subject, prompt)) or prompt.answered:
        return too_short()
    was_held = prompt.is_held
    subject.connection.notify("$/cancel_request", {"requestId": prompt.request_id})
    await give_time_to_act(subject, lambda: prompt.answered, 1)
    if not prompt.answer:
        return Conclusion("The work went on.") + await wind_up(subject, prompt)
    if not was_held and (prompt.asked or not prompt.obeyed):  # It may have ended by itself.
        return too_short()
    seen = f"{said(prompt.answer)} after $/cancel_request for a prompt that was acknowledged"
    return Conclusion.failure(prompt.finding("ACP-cancel-request", seen, "the work to go on"))


async def retry_with_key(subject: Subject) -> Conclusion:
    """Send a prompt again, under its key: first during its work, and then behind it."""
    prompt = subject.prompt(await subject.fresh_session(), "stall", idempotencyKey="probe-key")
    await subject.until(
        lambda: prompt.answered or (prompt.responded and UNDER_WAY.has_come(prompt)),
        subject.settings.timeout,
    )
    if prompt.message_id is None:
        return Conclusion("The first prompt was not acknowledged.", exercised=False)
    for when in ("during its work", "behind its work"):
        if wrong := await _retry(subject, prompt, when):
            return wrong
        if not (ended := await wind_up(subject, prompt)).is_clean:
            return ended
    await give_time_to_act(subject, lambda: not prompt.states.is_idle, QUIET_S)
    if prompt.answered and prompt.states.has_worked_since(prompt.answered):
        seen = "a second round of work for a prompt's retry"
        return Conclusion.failure(prompt.finding("ACP-retry", seen, "no new work"))
    return Conclusion("Both retries got the first one's id.")


async def _retry(subject: Subject, prompt: Prompt, when: str) -> Conclusion | None:
    retry = subject.request(Call("session/prompt", prompt.params))
    await subject.until(lambda: retry.responded, subject.settings.cancel_timeout)
    if (message_id := v2.decode_message_id(retry.result)) == prompt.message_id:
        return None
    got = str(retry) if message_id is None else f"the messageId {shown(message_id)}"
    seen, allowed = f"{got} for a retry {when}", f"the first messageId, {shown(prompt.message_id)}"
    return Conclusion.failure(prompt.finding("ACP-retry", seen, allowed, at=retry.responded))
