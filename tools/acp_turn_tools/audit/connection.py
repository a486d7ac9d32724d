"""What is known of one connection so far, and the way out for its turns and findings."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from acp_turn.rpc.framing import Json
from acp_turn.tracing.format import Sender
from acp_turn.wire.v1 import PROTOCOL_VERSION
from acp_turn_tools.audit.faults import Fault
from acp_turn_tools.audit.sessions import Sessions, WireSession
from acp_turn_tools.audit.timeline import Timeline
from acp_turn_tools.audit.turn import MOST_REMEMBERED, Request, Spot, WireTurn
from acp_turn_tools.findings import Finding
from acp_turn_tools.traces.ledger import Ledger

# How a log can fall short of showing two sides that talk to each other.
Shortfall = Literal["client_only", "agent_only", "not_interleaved", "mixed"]


class CannotJudge(Exception):
    """The frames can be read, but a verdict on them would mislead."""


@dataclass
class Listener:
    """Where the turns and findings of all a log's connections go."""

    on_turn: Callable[[WireTurn], None]
    on_finding: Callable[[Finding, Spot, WireTurn | None], None]
    numbers: Iterator[int]  # for the turns, which are counted across connections
    wants_timelines: bool


class WireConnection:
    """`earlier` is the connection that came before this one in the log."""

    def __init__(self, listener: Listener, earlier: "WireConnection | None" = None) -> None:
        self.frame: int = (
            earlier.frame if earlier else 0
        )  # the one in hand; its line and time follow
        self.line: int | None = None
        self.t: float | None = None
        self.ledger: Ledger[Request] = Ledger()
        self.sessions = Sessions()
        self.offers_close = False
        self.awaiting_barrier: deque[WireTurn] = deque(maxlen=MOST_REMEMBERED)
        self.excused_up_to = 0  # Requests up to this frame may have had a response that we lost.
        self.agent_seen = False
        self.handshakes = 0  # the agent's responses to `initialize`
        self.answers = 0
        self.client_ran_ahead = False
        self.is_mixed = False  # An earlier connection goes on among this one's frames.
        self.follows_another = bool(earlier and earlier.frame)
        self.earlier_sessions = set(earlier.sessions.by_id if earlier else ())
        self.earlier_requests: Ledger[Request] = earlier.ledger if earlier else Ledger()
        self._listener = listener
        self._cited: set[tuple[str, str, bool]] = set()

    @property
    def here(self) -> Spot:
        return Spot(self.frame, self.line, self.t)

    def gap(self) -> None:
        self.sessions.gap_after(self.frame)

    def run_ahead(self) -> None:
        """The client has sent what it could not have sent without hearing the agent.

        So the agent's frames are missing, or follow in a capture of their own. Until the client
        speaks after the agent, the order between the sides means nothing.
        """
        if not self.client_ran_ahead:
            self.client_ran_ahead = True
            self.awaiting_barrier.clear()
            for request in self.ledger.open.values():
                if request.turn:
                    request.turn.unordered = True

    def note_use(self, session: WireSession) -> None:
        """A session of an earlier connection has to be loaded before this one can use it."""
        self.is_mixed |= not session.seen_at and session.id in self.earlier_sessions

    def require_version(self, version: int) -> None:
        if version != PROTOCOL_VERSION:
            raise CannotJudge(f"{self.here}: this is ACP v{version}; only v1 is judged")

    def begin(self, session: WireSession, *, prompt_seen: bool) -> WireTurn:
        listener = self._listener
        timeline = Timeline(self.t) if listener.wants_timelines else None
        turn = WireTurn(next(listener.numbers), session.id, self.here, prompt_seen, timeline)
        turn.unordered = self.client_ran_ahead
        self.sessions.begin(session, turn)
        return turn

    def turn_in(self, session: WireSession, shows_a_turn: bool) -> WireTurn | None:
        """The turn for a frame of the agent's. It begins here if the log may lack its prompt."""
        if session.running:
            return session.running[0]
        if shows_a_turn and self.sessions.may_hide_a_turn(session):
            return self.begin(session, prompt_seen=False)
        return None

    def end(self, turn: WireTurn, faults: Iterable[Fault]) -> None:
        """Take the turn out of its session, judge it, and hand it on."""
        self.sessions.end(turn)
        turn.frames_missing = not self.sessions.whole_since(
            turn.start.frame if turn.prompt_seen else 0
        )
        self.report(turn, faults)
        self._listener.on_turn(turn)
        turn.forget_evidence()

    def draw(self, turn: WireTurn | None, sender: Sender, message: Json) -> None:
        if turn and turn.timeline:
            turn.timeline.add_frame(self.t, sender, message)

    def report(self, turn: WireTurn | None, faults: Iterable[Fault]) -> None:
        cited = turn.cited if turn else self._cited
        for rule, side, seen, allowed, certain, at, policy in faults:
            if (rule, side, certain) not in cited:
                cited.add((rule, side, certain))
                spot, is_sure = at or self.here, certain and not self.is_mixed
                finding = Finding.of(rule, side, seen, allowed, str(spot), certain=is_sure)
                if policy and is_sure:
                    finding = replace(finding, level="warning")
                if turn and turn.timeline:
                    turn.timeline.add_finding(finding)
                self._listener.on_finding(finding, spot, turn)
