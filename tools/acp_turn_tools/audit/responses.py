"""Follow each response to its request, and give up on a request that the log leaves open."""

from acp_turn.rpc.framing import Json
from acp_turn.tracing.format import Sender
from acp_turn.wire.common import decode_error
from acp_turn.wire.observed import version_chosen
from acp_turn_tools.audit import cancels
from acp_turn_tools.audit.connection import WireConnection
from acp_turn_tools.audit.faults import Fault, shown
from acp_turn_tools.audit.turn import PERMISSION, Request
from acp_turn_tools.traces.ledger import PROMPT, other

UNREADABLE = (-32700, -32600)  # the errors that JSON-RPC sends with a null id


def respond(link: WireConnection, sender: Sender, message: Json) -> None:
    asker, id = other(sender), message.get("id")
    if sender == "agent" and version_chosen(message) is not None:
        link.shake_hands(message)
    if not (request := link.ledger.awaited(asker, id) or _stray(link, sender, message)):
        return
    link.ledger.settle(asker, id, request)
    request.is_open = False
    link.draw(request.turn, sender, message)
    if sender == "agent":
        link.answers += request.method == PROMPT
        link.agent_responds(request, message)
        cancels.pass_barrier(link, request)
    else:
        if request.method == PERMISSION:
            link.report(request.turn, link.judge_permission(request, message))
        cancels.release(link, request)


def _stray(link: WireConnection, sender: Sender, message: Json) -> Request | None:
    """A response that no open request explains. It may answer one from before the log."""
    sessions, id, error = link.sessions, message.get("id"), decode_error(message)
    if not link.agent_seen and (sessions.from_the_start or link.ledger.open):
        link.run_ahead()
    before = link.ledger.answered(other(sender), id)
    link.is_mixed |= link.earlier_requests.awaited(other(sender), id) is not None
    if link.client_ran_ahead:
        return None
    if before and sessions.whole_since(before.at.frame) and sessions.client_seen:
        link.draw(before.turn, sender, message)
        rule = "ACP-answer" if before.method == PROMPT else "ACP-respond"
        seen = f"a second response to {before.method} ({before.at})"
        fault = Fault(rule, sender, seen, "exactly one", certain=not sessions.has_stranger)
        link.report(before.turn, [fault])
    elif sessions.from_the_start:
        if not (id is None and error and error.code in UNREADABLE):
            seen = f"a response with the id {shown(id)}, which no request has"
            allowed, certain = "one for each request", not sessions.has_stranger
            link.report(None, [Fault("ACP-respond", sender, seen, allowed, certain)])
    elif sender == "agent":
        return link.prompt_behind(message)
    return None


def give_up(link: WireConnection, request: Request) -> None:
    """No response to this request is in the log."""
    excused = request.at.frame <= link.excused_up_to or not link.agent_seen
    if request.turn and request.method == PROMPT:
        link.give_up_prompt(request.turn, excused=excused)
    elif request.method == PERMISSION and link.sessions.client_seen and not excused:
        link.report(request.turn, link.judge_permission(request, None))


def give_up_all(link: WireConnection) -> None:
    sessions = link.sessions
    for request in link.ledger.open.values():
        would_show = sessions.client_seen and sessions.whole_since(request.at.frame)
        if request.turn and request.holds_up_its_turn and would_show:
            request.turn.waits_on = request.turn.waits_on or request
    for request in link.ledger.open.values():
        give_up(link, request)
    link.give_up_turns()
