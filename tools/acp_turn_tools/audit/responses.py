"""Follow each response to its request, and give up on a request that the log leaves open."""

from acp_turn.rpc.framing import Json
from acp_turn.tracing.format import Sender
from acp_turn.wire.v1 import (
    decode_answer,
    decode_error,
    decode_new_session,
    decode_version,
    object_at,
)
from acp_turn_model.common.vocabulary import REQUEST_CANCELLED
from acp_turn_tools.audit import cancels, endings, permissions
from acp_turn_tools.audit.connection import CannotJudge, WireConnection
from acp_turn_tools.audit.faults import Fault, shown
from acp_turn_tools.audit.turn import PERMISSION, Request, WireTurn
from acp_turn_tools.traces.ledger import PROMPT, other

UNREADABLE = (-32700, -32600)  # the errors that JSON-RPC sends with a null id


def respond(link: WireConnection, sender: Sender, message: Json, *, at_agent: bool) -> None:
    asker, id, result = other(sender), message.get("id"), object_at(message, "result")
    request = link.ledger.awaited(asker, id)
    may_be_handshake = sender == "agent" and (not request or request.method == "initialize")
    if may_be_handshake and type(decode_version(result)) is int:
        _shake_hands(link, result)
    if not (request := request or _stray(link, sender, message)):
        return
    link.ledger.settle(asker, id, request)
    request.is_open = False
    link.draw(request.turn, sender, message)
    if sender == "client":
        if request.method == PERMISSION:
            faults = permissions.answered(request, message, at_agent=at_agent)
            link.report(request.turn, faults)
        cancels.release(link, request)
        return
    if request.turn:
        _answer(link, request.turn, message)
    elif (session_id := decode_new_session(result)) is not None:
        link.sessions.see(link.sessions.named(session_id), link.frame)
    cancels.pass_barrier(link, request)


def _shake_hands(link: WireConnection, result: Json) -> None:
    link.require_version(decode_version(result))
    link.handshakes += 1
    if link.handshakes > 1 and link.client_ran_ahead:
        raise CannotJudge(
            f"{link.here}: the client's frames of several connections are followed by the agent's, "
            "so answers cannot be matched to prompts; audit each capture by itself"
        )
    offers = object_at(result.get("agentCapabilities"), "sessionCapabilities")
    link.offers_close = offers.get("close") is not None


def _answer(link: WireConnection, turn: WireTurn, message: Json) -> None:
    result = object_at(message, "result")
    if "messageId" in result and "stopReason" not in result and not link.sessions.from_the_start:
        link.require_version(2)
    link.answers += 1
    turn.end = link.here
    answer = turn.evidence.answer = decode_answer(message)
    turn.answered_cancelled, turn.cause = answer.answer == "cancelled", turn.evidence.cause
    lost = not link.sessions.whole_since(turn.start.frame)
    link.end(turn, endings.answered(turn, answer, result, frames_lost=lost))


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
    elif sender == "agent" and "stopReason" in object_at(message, "result"):
        session = sessions.owner_of_stray_answer()
        turn = session.headless or link.begin(session, prompt_seen=False)
        return Request(PROMPT, turn.start, turn)
    elif sender == "agent" and error and error.code == REQUEST_CANCELLED:
        headless = sessions.owner_of_stray_answer().headless
        if headless and headless.cancel:
            return Request(PROMPT, headless.start, headless)
    return None


def give_up(link: WireConnection, request: Request, *, at_agent: bool) -> None:
    """No response to this request is in the log."""
    turn, lost = request.turn, not link.sessions.whole_since(request.at.frame)
    excused = request.at.frame <= link.excused_up_to or not link.agent_seen
    if turn and request.method == PROMPT:
        lost = lost or not turn.prompt_seen
        faults = () if excused else endings.unanswered(turn, link.here, frames_lost=lost)
        link.end(turn, faults)
    elif request.method == PERMISSION and link.sessions.client_seen and not excused:
        link.report(
            turn,
            permissions.unanswered(request, link.here, at_agent=at_agent, frames_lost=lost),
        )


def give_up_all(link: WireConnection, *, at_agent: bool) -> None:
    sessions = link.sessions
    for request in link.ledger.open.values():
        would_show = sessions.client_seen and sessions.whole_since(request.at.frame)
        if request.turn and request.holds_up_its_turn and would_show:
            request.turn.waits_on = request.turn.waits_on or request
    for request in link.ledger.open.values():
        give_up(link, request, at_agent=at_agent)
    for session in sessions.by_id.values():
        if turn := session.headless:
            give_up(link, Request(PROMPT, turn.start, turn), at_agent=at_agent)
