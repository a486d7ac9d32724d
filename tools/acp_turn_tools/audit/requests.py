"""Requests that await a response, and the client's duty towards those that ask permission."""

from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from acp_turn.wire.v1 import object_at
from acp_turn_tools.audit.crossing import IN_A_LOG
from acp_turn_tools.audit.decisions import client_rule
from acp_turn_tools.audit.endings import GRACE_S, Fault, shown
from acp_turn_tools.audit.turn import MOST_REMEMBERED, Spot, Turn
from acp_turn_tools.traces.trace_file import Sender

PROMPT = "session/prompt"
PERMISSION = "session/request_permission"

# An agent sends these for the sake of the response, so it waits for that response.
BLOCKING = frozenset({PERMISSION, "fs/read_text_file", "elicitation/create"})

ID_TYPES = frozenset({int, str, float})  # 2.0 is 2
MOST_ANSWERED = 1000
CANCELLED = 'the outcome "cancelled"'


@dataclass(slots=True)
class Request:
    method: str
    at: Spot
    turn: Turn | None = None
    withdrawn: bool = False  # by `$/cancel_request`


class Ledger:
    """The open requests, and those answered lately. Each side has its own ids."""

    def __init__(self) -> None:
        self.open: OrderedDict[Any, Request] = OrderedDict()
        self._answered: OrderedDict[Any, Request] = OrderedDict()

    def awaited(self, asker: Sender, id: Any) -> Request | None:
        return self.open.get(_key(asker, id))

    def answered(self, asker: Sender, id: Any) -> Request | None:
        return self._answered.get(_key(asker, id))

    def add(self, asker: Sender, id: Any, request: Request) -> Request | None:
        """Returns the open request that had to make way, if there is one."""
        key = _key(asker, id)
        displaced = self.open.pop(key, None)
        self.open[key] = request
        return self.open.popitem(last=False)[1] if len(self.open) > MOST_REMEMBERED else displaced

    def settle(self, asker: Sender, id: Any, request: Request) -> None:
        key = _key(asker, id)
        self.open.pop(key, None)
        self._answered[key] = request
        if len(self._answered) > MOST_ANSWERED:
            self._answered.popitem(last=False)

    def clear(self) -> None:
        self.open.clear()
        self._answered.clear()


def _key(asker: Sender, id: Any) -> tuple[Sender, Any]:
    """Any JSON can stand where an id should. 1 and "1" are different ids."""
    return asker, id if type(id) in ID_TYPES else (repr(id),)


def permission_answered(
    request: Request, response: dict[str, Any], *, at_agent: bool
) -> Iterator[Fault]:
    turn = request.turn
    outcome = object_at(response.get("result"), "outcome")
    if not turn or outcome.get("outcome") == "cancelled" or (request.withdrawn and not outcome):
        return
    rule = client_rule(turn.phase, "permission_request")
    if turn.cancel and "answer_permission cancelled" in rule.outputs:
        said = shown(outcome or response.get("error") or response.get("result"))
        seen = f"{said} for a permission request ({request.at}), after the cancel ({turn.cancel})"
        pending = _was_pending(request, turn.cancel, at_agent)
        yield Fault("ACP-permission-cancelled" if pending else rule.id, "client", seen, CANCELLED)


def permission_unanswered(
    request: Request, last: Spot, *, at_agent: bool, frames_lost: bool
) -> Iterator[Fault]:
    """Certain only if the log goes on for long enough to show that the client moved on."""
    turn = request.turn
    if not turn or not turn.cancel:
        return
    owed_since = max(request.at, turn.cancel)
    moved_on = turn.next_prompt or (last.since(owed_since) or 0) > GRACE_S
    pending = _was_pending(request, turn.cancel, at_agent)
    yield Fault(
        "ACP-permission-cancelled" if pending else client_rule(turn.phase, "permission_request").id,
        "client",
        f"no answer to this permission request up to {last}, despite the cancel ({turn.cancel})",
        CANCELLED,
        certain=bool(moved_on) and not frames_lost,
        at=request.at,
    )


def _was_pending(request: Request, cancel: Spot, at_agent: bool) -> bool:
    """Had the client the request when it cancelled? At the agent's end, order does not tell."""
    if at_agent:
        return (cancel.since(request.at) or 0) > IN_A_LOG.crossing
    return request.at.frame < cancel.frame
