"""Match responses to requests, in bounded memory."""

from collections import OrderedDict
from typing import Any, Generic, TypeVar

from acp_turn.tracing.format import Sender

PROMPT = "session/prompt"

ID_TYPES = frozenset({int, str, float})  # 2.0 is 2
MOST_OPEN = 10_000
MOST_ANSWERED = 1000

Entry = TypeVar("Entry")


class Ledger(Generic[Entry]):
    """The open requests, and those answered lately. Each side has its own ids."""

    def __init__(self) -> None:
        self.open: OrderedDict[Any, Entry] = OrderedDict()
        self._answered: OrderedDict[Any, Entry] = OrderedDict()

    def awaited(self, asker: Sender, id: Any) -> Entry | None:
        return self.open.get(_key(asker, id))

    def answered(self, asker: Sender, id: Any) -> Entry | None:
        return self._answered.get(_key(asker, id))

    def add(self, asker: Sender, id: Any, request: Entry) -> Entry | None:
        """Returns the open request that had to make way, if there is one."""
        key = _key(asker, id)
        displaced = self.open.pop(key, None)
        self.open[key] = request
        return self.open.popitem(last=False)[1] if len(self.open) > MOST_OPEN else displaced

    def settle(self, asker: Sender, id: Any, request: Entry) -> None:
        key = _key(asker, id)
        self.open.pop(key, None)
        self._answered[key] = request
        if len(self._answered) > MOST_ANSWERED:
            self._answered.popitem(last=False)


def other(side: Sender) -> Sender:
    return "agent" if side == "client" else "client"


def _key(asker: Sender, id: Any) -> tuple[Sender, Any]:
    """Any JSON can stand where an id should. 1 and "1" are different ids."""
    return asker, id if type(id) in ID_TYPES else (repr(id),)
