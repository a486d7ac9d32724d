"""Judge the client's duty towards a request for permission."""

from collections.abc import Iterator

from acp_turn.rpc.framing import Json
from acp_turn.wire.v1 import decode_error, decode_permission_request, object_at, string_at
from acp_turn_tools.audit.crossing import IN_A_LOG
from acp_turn_tools.audit.decisions import client_rule
from acp_turn_tools.audit.endings import GRACE_S
from acp_turn_tools.audit.faults import Fault, shown
from acp_turn_tools.audit.turn import Request, Spot, WireTurn

CANCELLED = 'the outcome "cancelled"'


def refusals(message: Json) -> tuple[str, ...]:
    _, options = decode_permission_request(object_at(message, "params"))
    return tuple(each.id for each in options if each.kind in ("reject_once", "reject_always"))


def answered(request: Request, response: Json, *, at_agent: bool) -> Iterator[Fault]:
    if not (turn := request.turn):
        return
    outcome = object_at(response.get("result"), "outcome")
    kind, option = string_at(outcome, "outcome"), string_at(outcome, "optionId")
    turn.may_give_up |= kind != "selected" or option in request.refusals
    if kind == "cancelled" or (request.withdrawn and not outcome):
        return
    if turn.cancel and (rule := _rule_broken(turn, request, turn.cancel, at_agent)):
        error = decode_error(response)
        said = f"error {error.code}" if error else f"the outcome {shown(kind)}"
        said += f" ({shown(option)})" if option else ""
        seen = f"{said} for a permission request ({request.at}), after the cancel ({turn.cancel})"
        yield Fault(rule, "client", seen, CANCELLED)


def unanswered(
    request: Request, last: Spot, *, at_agent: bool, frames_lost: bool
) -> Iterator[Fault]:
    """Certain only if the log goes on for long enough to show that the client moved on."""
    turn = request.turn
    if turn and turn.cancel and (rule := _rule_broken(turn, request, turn.cancel, at_agent)):
        moved_on = turn.next_prompt or (last.since(max(request.at, turn.cancel)) or 0) > GRACE_S
        seen = f"no answer to this permission request up to {last}, despite the cancel"
        certain = bool(moved_on) and not frames_lost
        yield Fault(rule, "client", f"{seen} ({turn.cancel})", CANCELLED, certain, request.at)


def _rule_broken(turn: WireTurn, request: Request, cancel: Spot, at_agent: bool) -> str | None:
    """ACP binds a client that had the request as it cancelled. For a later one, our table does."""
    if turn.unordered:
        return None
    if at_agent:  # There the order does not tell, since the two may have crossed.
        was_pending = (cancel.since(request.at) or 0) > IN_A_LOG.crossing
    else:
        was_pending = request.at.frame < cancel.frame
    if was_pending:
        return "ACP-permission-cancelled"
    rule = client_rule(turn.phase, "permission_request")
    return rule.id if "answer_permission cancelled" in rule.outputs else None
