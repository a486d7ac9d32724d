"""Judge the client's duty towards a request for permission, once it has cancelled the turn."""

from collections.abc import Iterator

from acp_turn.rpc.framing import Json
from acp_turn.wire.common import decode_error, decode_options, object_at
from acp_turn.wire.observed import decode_outcome
from acp_turn_tools.audit.connection import WireConnection
from acp_turn_tools.audit.crossing import IN_A_LOG
from acp_turn_tools.audit.decisions import client_rule
from acp_turn_tools.audit.endings import GRACE_S
from acp_turn_tools.audit.faults import Fault, shown
from acp_turn_tools.audit.turn import CANCEL, Request, Spot, WireTurn

RULE = "ACP-permission-cancelled"
CANCELLED = 'the outcome "cancelled"'


def refusals(message: Json) -> tuple[str, ...]:
    options = decode_options(object_at(message, "params"))
    return tuple(each.id for each in options if each.kind in ("reject_once", "reject_always"))


def said(response: Json) -> str:
    error, (kind, option) = decode_error(response), decode_outcome(response)
    words = f"error {error.code}" if error else f"the outcome {shown(kind)}"
    return f"{words} ({shown(option)})" if option else words


def faults_in(link: WireConnection, request: Request, response: Json | None) -> Iterator[Fault]:
    """`response` is None if the log holds none."""
    if not (turn := request.turn):
        return
    if response is not None:
        kind, option = decode_outcome(response)
        turn.may_give_up |= kind != "selected" or option in request.refusals
        if kind == "cancelled" or (request.withdrawn and not kind):
            return
    if not (turn.cancel and (rule := _rule_broken(link, turn, request, turn.cancel))):
        return
    if response is not None:
        seen = f"{said(response)} for a permission request ({request.at}), after the cancel"
        yield Fault(rule, "client", f"{seen} ({turn.cancel})", CANCELLED)
    else:  # This is certain only if the log goes on for long enough to show that it moved on.
        waited = link.here.since(max(request.at, turn.cancel)) or 0
        moved_on = bool(turn.next_prompt) or waited > GRACE_S
        seen = f"no answer to this permission request up to {link.here}, despite the cancel"
        certain = moved_on and link.sessions.whole_since(request.at.frame)
        yield Fault(rule, "client", f"{seen} ({turn.cancel})", CANCELLED, certain, request.at)


def _rule_broken(
    link: WireConnection, turn: WireTurn, request: Request, cancel: Spot
) -> str | None:
    """ACP binds a client that had the request as it cancelled. For a later one, our table does."""
    if turn.unordered or turn.cancel_method != CANCEL:  # A close binds only the agent.
        return None
    if link.listener.at_agent():  # There the order does not tell, since the two may have crossed.
        was_pending = (cancel.since(request.at) or 0) > IN_A_LOG.crossing
    else:
        was_pending = request.at.frame < cancel.frame
    if was_pending:
        return RULE
    rule = client_rule(turn.phase, "permission_request")
    return rule.id if "answer_permission cancelled" in rule.outputs else None
