"""Which turn a frame belongs to. Frames name a session at most, and a log may start anywhere."""

from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Any

from acp_turn.decoding import string_at
from acp_turn_tools.audit.turn import MOST_REMEMBERED, Spot, Turn


@dataclass(slots=True)
class Session:
    id: str | None
    seen_at: int = 0  # the last frame that showed whether a turn is running
    running: list[Turn] = field(default_factory=list)  # more than one if prompts overlap
    last: Turn | None = None  # the turn that was answered last, until the next begins
    idle_cancel: Spot | None = None

    @property
    def headless(self) -> Turn | None:
        """The running turn, if its prompt is not in the log."""
        return self.running[0] if self.running and not self.running[0].prompt_seen else None

    def begin(self, turn: Turn) -> None:
        if turn.prompt_seen:
            turn.idle_cancel = self.idle_cancel
        elif not self.seen_at:  # that cancel was not idle after all
            turn.stop = turn.cancel = self.idle_cancel
        self.running.append(turn)
        self.last, self.idle_cancel, self.seen_at = None, None, turn.start.frame

    def end(self, turn: Turn) -> None:
        if turn not in self.running:
            return
        position, answer = self.running.index(turn), turn.evidence.answer
        # A result overtakes any earlier turn. A refused prompt leaves that turn running.
        del self.running[0 if answer and not answer.error else position : position + 1]
        if turn.end:
            self.last, self.seen_at = turn, turn.end.frame


class Sessions:
    """One connection's sessions, and how much of that connection the log is known to hold."""

    def __init__(self) -> None:
        self.by_id: OrderedDict[str | None, Session] = OrderedDict()
        self.from_the_start = False  # the handshake is in the log, and no frame is missing since
        self.client_seen = False  # some logs hold the agent's side alone
        self._last_gap = -1

    def named_in(self, holder: Any) -> Session:
        id = string_at(holder, "sessionId")
        if (session := self.by_id.get(id)) is None:
            if len(self.by_id) >= MOST_REMEMBERED:
                oldest = self.by_id.popitem(last=False)[1]
                if oldest.running:
                    self.by_id[oldest.id] = oldest
            session = self.by_id[id] = Session(id)
        return session

    def end(self, turn: Turn) -> None:
        if session := self.by_id.get(turn.session):
            session.end(turn)

    def gap_after(self, frame: int) -> None:
        self._last_gap, self.from_the_start = frame, False

    def whole_since(self, frame: int) -> bool:
        return self._last_gap < frame

    def may_hide_a_turn(self, session: Session) -> bool:
        """Could the session be running a turn whose prompt is not in the log?"""
        known = self.client_seen and session.seen_at and self.whole_since(session.seen_at)
        return not (self.from_the_start or known or session.running)

    def owner_of_stray_answer(self) -> Session:
        """An answer names no session. If more than one could be meant, it is given to none."""
        sessions = self.by_id.values()
        able = [each for each in sessions if each.headless]
        able = able or [each for each in sessions if self.may_hide_a_turn(each)]
        return able[0] if len(able) == 1 else Session(None)
