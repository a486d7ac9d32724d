"""Which turn a frame belongs to. Frames name a session at most, and a log may start anywhere."""

from bisect import bisect_left
from collections import OrderedDict
from dataclasses import dataclass, field
from itertools import islice
from operator import attrgetter

from acp_turn_tools.audit.sessions import Sessions, WireSession
from acp_turn_tools.audit.turn import WireTurn


@dataclass(slots=True)
class TurnSession(WireSession):
    running: list[WireTurn] = field(default_factory=list)  # more than one if prompts overlap
    last: WireTurn | None = None  # the turn that was answered last, until the next begins

    @property
    def is_busy(self) -> bool:
        return bool(self.running)

    @property
    def headless(self) -> WireTurn | None:
        """The running turn, if its prompt is not in the log."""
        return self.running[0] if self.running and not self.running[0].prompt_seen else None

    def begin(self, turn: WireTurn) -> None:
        if turn.prompt_seen:
            turn.idle_cancel = self.idle_cancel
        elif not self.seen_at:  # that cancel was not idle after all
            turn.stop = turn.cancel = self.idle_cancel
        self.running.append(turn)
        self.last, self.idle_cancel, self.seen_at = None, None, turn.start.frame

    def end(self, turn: WireTurn) -> None:
        position = bisect_left(self.running, turn.number, key=attrgetter("number"))
        if turn not in self.running[position : position + 1]:
            return
        answer = turn.evidence.answer
        # A result overtakes any earlier turn. A refused prompt leaves that turn running.
        del self.running[0 if answer and not answer.error else position : position + 1]
        if turn.end:
            self.last, self.seen_at = turn, turn.end.frame


class TurnSessions(Sessions[TurnSession]):
    def __init__(self) -> None:
        super().__init__()
        self._headless: OrderedDict[str | None, TurnSession] = OrderedDict()
        self._idle: OrderedDict[str | None, TurnSession] = OrderedDict()  # the longest unseen first

    def _new(self, id: str | None) -> TurnSession:
        self._index(session := TurnSession(id), just_seen=False)
        return session

    def _forget(self, session: TurnSession) -> None:
        self._idle.pop(session.id, None)

    def see(self, session: TurnSession, frame: int) -> None:
        session.seen_at = frame
        self._index(session, just_seen=True)

    def begin(self, session: TurnSession, turn: WireTurn) -> None:
        session.begin(turn)
        if session is self.by_id.get(session.id):
            self._index(session, just_seen=True)

    def end(self, turn: WireTurn) -> None:
        if (session := self.by_id.get(turn.session)) and session.running:
            session.end(turn)
            self._index(session, just_seen=turn.end is not None)

    def _index(self, session: TurnSession, *, just_seen: bool) -> None:
        """Keep the possible owners of a stray answer at hand, since every answer may be one."""
        self._headless.pop(session.id, None)
        self._idle.pop(session.id, None)
        if not session.running:
            self._idle[session.id] = session
            self._idle.move_to_end(session.id, last=just_seen)
        elif session.headless:
            self._headless[session.id] = session

    def may_hide_a_turn(self, session: TurnSession) -> bool:
        """Could the session be running a turn whose prompt is not in the log?"""
        known = self.client_seen and session.seen_at and self.whole_since(session.seen_at)
        return not (self.from_the_start or known or session.running)

    def owner_of_stray_answer(self) -> TurnSession:
        """An answer names no session. If more than one could be meant, it is given to none."""
        able = [*islice(self._headless.values(), 2)]
        able = able or [*filter(self.may_hide_a_turn, islice(self._idle.values(), 2))]
        return able[0] if len(able) == 1 else TurnSession(None)
