"""Who sent a message, in a log that does not say or says it in words of its own."""

import re
from collections import deque
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

from acp_turn.rpc.framing import Json
from acp_turn.wire.v1 import object_at
from acp_turn_tools.audit.requests import PROMPT, Ledger
from acp_turn_tools.traces.forms import INWARD, OUTWARD
from acp_turn_tools.traces.trace_file import Sender

_AGENT_METHODS = ("session/update", "session/request_permission")
_AGENT_FAMILIES = ("fs/", "terminal/", "elicitation/")
_CLIENT_METHODS = ("initialize", "authenticate", "logout")
_SIDES: tuple[Sender, Sender] = ("client", "agent")


@lru_cache(maxsize=256)
def caller(method: str) -> Sender | None:
    """The side that calls this method of ACP. Either may call an extension."""
    if method in _AGENT_METHODS or method.startswith(_AGENT_FAMILIES):
        return "agent"
    return "client" if method in _CLIENT_METHODS or method.startswith("session/") else None


def responder(message: Json) -> Sender | None:
    """The side that a result's shape gives away."""
    result = object_at(message, "result")
    if "stopReason" in result or "protocolVersion" in result:
        return "agent"
    return "client" if "outcome" in result else None


class Senders:
    """Labels are learnt from the methods that they appear with. Failing those, ids decide."""

    def __init__(self, ledger: Ledger) -> None:
        self.at_agent = False
        self._ledger = ledger
        self._labels: dict[str, Sender | None] = {}  # None if it was seen with both sides
        self._unplaced: deque[Any] = deque(maxlen=100)  # ids of requests by an unknown side

    def of(self, label: str, message: Json, ahead: Callable[[], Iterable[Json]]) -> Sender | None:
        method = message.get("method")
        sender = caller(method) if type(method) is str else responder(message)
        if sender:
            if label and self._labels.get(label) != sender:
                self._learn(label, sender)
            return sender
        # A word that never varies, such as the logger's name, is no direction.
        if (sender := self._labels.get(label)) and {*self._labels.values()} >= {*_SIDES}:
            return sender
        if method is None:
            return self._by_id(message, ahead)
        if method == "$/cancel_request":
            askers = self._askers(object_at(message, "params").get("requestId"))
            return askers[0] if len(askers) == 1 else None
        if "id" in message:
            self._unplaced.append(message["id"])
        return None

    def _learn(self, label: str, sender: Sender) -> None:
        if label in self._labels or len(self._labels) < 100:
            self._labels[label] = None if label in self._labels else sender
        if re.fullmatch(OUTWARD if sender == "agent" else INWARD, label):
            self.at_agent = True

    def _askers(self, id: Any) -> list[Sender]:
        return [side for side in _SIDES if self._ledger.awaited(side, id)]

    def _by_id(self, response: Json, ahead: Callable[[], Iterable[Json]]) -> Sender | None:
        """Each side numbers its own requests, so both can have one open under the same id."""
        id = response.get("id")
        if id in self._unplaced:
            self._unplaced.remove(id)
            return None
        askers = self._askers(id) or [side for side in _SIDES if self._ledger.answered(side, id)]
        theirs = self._ledger.awaited("agent", id) or self._ledger.answered("agent", id)
        if "error" in response and theirs and theirs.turn and not theirs.turn.prompt_seen:
            return None  # the prompt, which is not in the log, may have this id too
        if len(askers) < 2:
            return _other(askers[0]) if askers else None
        asked = self._ledger.awaited("client", id)
        if asked and asked.method == PROMPT and "result" in response:
            return "client"  # a prompt's result has a stop reason
        twin = next((each for each in ahead() if each.get("id") == id), {})
        return _other(side) if asked and (side := responder(twin)) else None


def _other(side: Sender) -> Sender:
    return "agent" if side == "client" else "client"
