"""One connection's sessions, and how much of that connection the log is known to hold."""

from abc import ABC, abstractmethod
from collections import OrderedDict
from dataclasses import dataclass
from typing import Generic, TypeVar

from acp_turn_tools.audit.turn import MOST_REMEMBERED, Request, Spot


@dataclass(slots=True)
class WireSession(ABC):
    id: str | None
    seen_at: int = 0  # the last frame that showed whether the agent is at work in it
    idle_cancel: Spot | None = None
    load: Request | None = None  # the last request for its history, which is replayed in reply

    @property
    @abstractmethod
    def is_busy(self) -> bool:
        """Whether it holds a turn that has yet to be reported."""


Session = TypeVar("Session", bound=WireSession)


class Sessions(ABC, Generic[Session]):
    def __init__(self) -> None:
        self.by_id: OrderedDict[str | None, Session] = OrderedDict()
        self.from_the_start = False  # the handshake is in the log, and no frame is missing since
        self.client_seen = False  # some logs hold the agent's side alone
        self.has_stranger = False  # Output has named a session that nothing else in the log names.
        self._last_gap = -1

    @abstractmethod
    def _new(self, id: str | None) -> Session: ...

    def _forget(self, session: Session) -> None:
        """It has made way for a newer one."""

    def named(self, id: str | None) -> Session:
        if (session := self.by_id.get(id)) is None:
            if len(self.by_id) >= MOST_REMEMBERED:
                oldest = self.by_id.popitem(last=False)[1]
                if oldest.is_busy:
                    self.by_id[oldest.id] = oldest
                else:
                    self._forget(oldest)
            session = self.by_id[id] = self._new(id)
        return session

    def gap_after(self, frame: int) -> None:
        self._last_gap, self.from_the_start = frame, False

    def whole_since(self, frame: int) -> bool:
        return self._last_gap < frame

    def is_replaying(self, session: WireSession) -> bool:
        load = session.load
        return load is not None and load.is_open and self.whole_since(load.at.frame)
