"""The cases on what goes with an idle: a failure, withdrawn requests, and the usage."""

from acp_turn.client.permissions import PermissionRequest
from acp_turn.wire import v2
from acp_turn.wire.common import object_at, permission_result
from acp_turn_tools.audit.endings import said
from acp_turn_tools.conformance.agent import billing, model_endings
from acp_turn_tools.conformance.agent.cancels import (
    IN_PERMISSION,
    TELLING_S,
    missed,
    too_short,
    wind_up,
)
from acp_turn_tools.conformance.agent.conclusion import Conclusion
from acp_turn_tools.conformance.agent.own_endings import never_answered, whole_turn
from acp_turn_tools.conformance.agent.subject import Subject


async def permission_withdrawn(subject: Subject) -> Conclusion:
    """A client of v2 need not answer the request. If it does allow it, that comes too late."""
    if not (prompt := await IN_PERMISSION.reach(subject)) or not subject.open_permissions:
        return missed(subject, IN_PERMISSION)
    request = subject.open_permissions.pop()
    subject.cancel(prompt.session_id)
    allowed = "$/cancel_request for it, and the idle, with no wait for its answer"
    if not await subject.until(lambda: prompt.answered, subject.settings.cancel_timeout):
        subject.connection.respond(request["id"], permission_result(None))
        if not (ended := await wind_up(subject, prompt, is_cancelled=True)).is_clean:
            return ended
        seen = "no idle after a cancel until its permission request was answered"
        return Conclusion.failure(prompt.finding("ACP-withdraw", seen, allowed))
    if not prompt.obeyed:
        return too_short()
    if not await subject.until(lambda: request["id"] in subject.withdrawn, TELLING_S):
        seen = "a permission request that was left open behind a cancel"
        return Conclusion.failure(prompt.finding("ACP-withdraw", seen, allowed))
    # Only the scripted model's command is known to be harmless, and shows whether it runs.
    truth = prompt.truth
    late = PermissionRequest.decode(object_at(request, "params"), v2).allow() if truth else None
    subject.connection.respond(request["id"], permission_result(late))
    if truth and await subject.until(lambda: truth.heartbeats, subject.settings.listen):
        seen = "a command that ran, though its permission was given only behind the cancel"
        return Conclusion.failure(prompt.finding("ACP-withdraw", seen, "to count it as refused"))
    return Conclusion("Withdrew the request, and did not wait for its answer.")


async def error_idle(subject: Subject) -> Conclusion:
    prompt = await model_endings.meet(subject, model_endings.BAD_REQUEST)
    if unmet := model_endings.not_met(subject, prompt):
        return unmet
    assert prompt.answer
    allowed = 'an acknowledgement, and an idle with the stop reason "error" and its details'
    if prompt.rejection:
        seen = f"{said(prompt.rejection)} as the response to a prompt that the model had worked on"
        return Conclusion.failure(prompt.finding("ACP-ack", seen, allowed))
    if not prompt.failed:  # The case `bad-request` judges that.
        return Conclusion(f"The turn ended with {said(prompt.answer)}.", exercised=False)
    conclusion = Conclusion(f"Went idle with {said(prompt.answer)}.")
    if not prompt.answer.error:
        finding = prompt.finding("P-agent-codes", '"error", with no error object', allowed)
        conclusion += Conclusion(findings=(finding,))
    later = await whole_turn(subject, prompt.session_id)
    if not (later.answer and later.truth):
        return conclusion + never_answered(subject, later)
    if not later.truth.finished:
        seen = f"the prompt after a failed turn got {said(later.answer)}, without its work"
        conclusion += Conclusion.failure(later.finding("A-prompt", seen, "a turn like any other"))
    return conclusion


async def usage_carriers(subject: Subject) -> Conclusion:
    """A client reads one carrier or the other, so each that is sent must be right by itself."""
    prompt = await whole_turn(subject, await subject.fresh_session())
    if not prompt.answer:
        return never_answered(subject, prompt)
    carriers = {"on the idle": prompt.answer.usage, "in updates": prompt.spent_in_updates}
    sent = {where: usage for where, usage in carriers.items() if usage}
    for where, usage in sent.items():
        if not (conclusion := billing.compare(subject, [prompt], usage)).is_clean:
            return Conclusion(f"See its usage {where}.") + conclusion
    if not sent:
        return billing.compare(subject, [prompt], None)
    return Conclusion(f"Reported what the model billed, {' and '.join(sent)}.")
