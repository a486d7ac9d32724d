"""Who sent a message, in a log that does not say or says it in words of its own."""

import re
from collections import deque
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from acp_turn.rpc.framing import Json
from acp_turn.tracing.format import Sender
from acp_turn.wire.common import decode_version, decode_withdrawal, object_at, session_of
from acp_turn_tools.traces.forms import INWARD, OUTWARD, STATED_SENDERS
from acp_turn_tools.traces.ledger import PROMPT, Ledger, other

_AGENT_METHODS = ("session/update", "session/request_permission")
_AGENT_FAMILIES = ("fs/", "terminal/", "elicitation/")
_CLIENT_METHODS = (
    *("initialize", "authenticate", "logout"),
    *("auth/login", "auth/logout", "tool_call/cancel", "terminal/cancel"),  # of v2
)
_IN_AGENTS_RESULT = ("stopReason", "messageId", "sessionId")
_SIDES: tuple[Sender, Sender] = ("client", "agent")


@lru_cache(maxsize=256)
def _caller(method: str) -> Sender | None:
    """The side that calls this method of ACP. Either may call an extension."""
    if method in _CLIENT_METHODS:
        return "client"
    if method in _AGENT_METHODS or method.startswith(_AGENT_FAMILIES):
        return "agent"
    return "client" if method.startswith("session/") else None


def sender_by_shape(message: Json) -> Sender | None:
    """The side that a method, or a result's fields, give away. MCP's version is a string."""
    if type(method := message.get("method")) is str:
        return _caller(method)
    result = object_at(message, "result")
    if not result.keys().isdisjoint(_IN_AGENTS_RESULT) or type(decode_version(result)) is int:
        return "agent"
    return "client" if "outcome" in result else None


class Asked(NamedTuple):
    method: str
    prompt_unseen: bool  # It is the agent's, and may belong to a turn whose prompt the log lacks.


class Senders:
    """Labels are learnt from the methods that they appear with. Failing those, ids decide.

    Call `of` for each message, and then `note` if it was a frame with an id.
    """

    def __init__(self, ahead: Callable[[], Iterable[Json]]) -> None:
        self.at_agent = False
        self._ahead = ahead
        self._labels: dict[str, Sender | None] = {}  # None if it was seen with both sides
        self._unplaced: deque[Any] = deque(maxlen=100)  # ids of requests by an unknown side
        self._begin_connection(from_the_start=False)

    def _begin_connection(self, *, from_the_start: bool) -> None:
        self._ledger: Ledger[Asked] = Ledger()
        self._from_the_start = from_the_start
        self._agent_heard = False
        self._prompts: dict[str | None, Any] = {}  # the id of each session's last open prompt

    def of(self, label: str, message: Json) -> Sender | None:
        if label in STATED_SENDERS:
            return STATED_SENDERS[label]
        if sender := sender_by_shape(message):
            if label and self._labels.get(label) != sender:
                self._learn(label, sender)
            if sender == "agent":
                self._agent_heard = True
            return sender
        # A word that never varies, such as the logger's name, is no direction.
        if (sender := self._labels.get(label)) and {*self._labels.values()} >= {*_SIDES}:
            return sender
        if (method := message.get("method")) is None:
            return self._by_id(message)
        if method == "$/cancel_request":
            askers = self._askers(decode_withdrawal(message))
            return askers[0] if len(askers) == 1 else None
        if "id" in message:
            self._unplaced.append(message["id"])
        return None

    def note(self, sender: Sender, message: Json) -> None:
        method, id = message.get("method"), message["id"]
        if type(method) is not str:
            if asked := self._ledger.awaited(other(sender), id):
                self._ledger.settle(other(sender), id, asked)
            return
        session = session_of(message)
        if method == "initialize":
            self._begin_connection(from_the_start=True)
        elif method == PROMPT:
            self._prompts[session] = id
            if len(self._prompts) > 2 * len(self._ledger.open) + 100:
                self._prompts = {s: id for s, id in self._prompts.items() if self._is_running(s)}
                self._prompts[session] = id
        unseen = sender == "agent" and not (self._from_the_start or self._is_running(session))
        self._ledger.add(sender, id, Asked(method, unseen))

    def gap(self) -> None:
        self._from_the_start = False

    def _is_running(self, session: str | None) -> bool:
        return bool(self._ledger.awaited("client", self._prompts.get(session)))

    def _learn(self, label: str, sender: Sender) -> None:
        if label in self._labels or len(self._labels) < 100:
            self._labels[label] = None if label in self._labels else sender
        if re.fullmatch(OUTWARD if sender == "agent" else INWARD, label):
            self.at_agent = True

    def _askers(self, id: Any) -> list[Sender]:
        """The sides that have a request open under this id, or else had one lately."""
        askers = [side for side in _SIDES if self._ledger.awaited(side, id)]
        return askers or [side for side in _SIDES if self._ledger.answered(side, id)]

    def _by_id(self, response: Json) -> Sender | None:
        """Each side numbers its own requests, so both can have one open under the same id."""
        id = response.get("id")
        if id in self._unplaced:
            self._unplaced.remove(id)
            return None
        if not self._agent_heard and ("error" not in response or len(self._ledger.open) > 1):
            return None  # In a log of the client alone, it answers a request that is not there.
        askers = self._askers(id)
        theirs = self._ledger.awaited("agent", id) or self._ledger.answered("agent", id)
        if "error" in response and theirs and theirs.prompt_unseen:
            return None  # the prompt, which is not in the log, may have this id too
        if len(askers) < 2:
            return other(askers[0]) if askers else None
        asked = self._ledger.awaited("client", id)
        if asked and asked.method == PROMPT and "result" in response:
            return "client"  # A prompt's result has a stop reason or a message's id.
        twin = next((each for each in self._ahead() if each.get("id") == id), {})
        side = None if "method" in twin else sender_by_shape(twin)
        return other(side) if asked and side else None
