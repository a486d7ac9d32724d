"""Follow the ways to stop a turn: `session/cancel`, `session/close` and `$/cancel_request`."""

from collections.abc import Reversible
from itertools import takewhile

from acp_turn.rpc.framing import Json
from acp_turn.tracing.format import Sender
from acp_turn.wire.common import decode_withdrawal
from acp_turn_tools.audit.connection import WireConnection
from acp_turn_tools.audit.decisions import client_rule
from acp_turn_tools.audit.faults import Fault
from acp_turn_tools.audit.sessions import WireSession
from acp_turn_tools.audit.turn import CANCEL, Request, Spot, WireTurn
from acp_turn_tools.traces.ledger import PROMPT


def faults_in(method: str, session: WireSession, message: Json) -> list[Fault]:
    """A malformed cancel shows what the client wanted, but binds no agent."""
    if method == CANCEL and (message.get("id") is not None or session.id is None):
        seen = "a cancel with no sessionId" if session.id is None else "a cancel with an id"
        allowed = "a notification that names the session"
        return [Fault("ACP-cancel-notification", "client", seen, allowed)]
    return []


def reached(running: Reversible[WireTurn], *, binding: bool) -> list[WireTurn]:
    """Of a session's open turns, those begun since the last such cancel, or else the newest."""
    if not (newest := next(reversed(running), None)):
        return []
    if newest.unordered:  # The earlier ones have had their answers.
        return [newest]
    new = takewhile(lambda it: not (it.cancel if binding else it.stop), reversed(running))
    return [*new][::-1] or [newest]


def reach(
    link: WireConnection, turn: WireTurn, method: str, *, binding: bool, is_alone: bool
) -> None:
    """A cancel reaches this turn. `is_alone` says that its session has no other open."""
    turn.stop = turn.stop or link.here
    if binding and not turn.cancel:
        bind(link, turn, link.here, method)
    elif binding and method == turn.cancel_method == CANCEL and is_alone and not turn.unordered:
        rule = client_rule(turn.phase, "trigger", by="user", turn="current")
        if "queue_cancel" not in rule.outputs:
            seen = f"another cancel for this turn, after the one at {turn.cancel}"
            link.report(turn, [Fault(rule.id, "client", seen, "one cancel a turn")])


def bind(link: WireConnection, turn: WireTurn, cancel: Spot, method: str) -> None:
    turn.cancel, turn.cancel_method = cancel, method
    if not turn.unordered:
        link.awaiting_barrier.append(turn)


def withdraw(link: WireConnection, sender: Sender, message: Json) -> None:
    id = decode_withdrawal(message)
    if crossed := link.ledger.answered(sender, id):  # It crossed the response.
        crossed.withdrawn = crossed.withdrawn or link.here
    if request := link.ledger.awaited(sender, id):
        request.withdrawn = request.withdrawn or link.here
        link.draw(request.turn, sender, message)
        if request.method == PROMPT and (turn := request.turn):
            turn.withdrawal = turn.withdrawal or link.here
            turn.stop = turn.stop or link.here


def pass_barrier(link: WireConnection, request: Request) -> None:
    """The agent has responded to this request, so it has read every cancel ahead of it."""
    waiting = link.awaiting_barrier
    while waiting and (waiting[0].cancel or request.at) <= request.at:
        waiting.popleft().barrier = link.here


def release(link: WireConnection, request: Request) -> None:
    """The client has responded. An agent that was waiting for that has read the cancel too."""
    turn = request.turn
    if turn and turn.cancel and not turn.unordered and request.holds_up_its_turn:
        turn.waited_on = request
        held = link.here.since(max(request.at, turn.cancel)) or 0
        turn.held_s = max(turn.held_s, held)
