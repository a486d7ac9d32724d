"""What is known of one connection so far, and the way out for its turns and findings."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

from acp_turn.rpc.framing import Json
from acp_turn.tracing.format import Sender
from acp_turn_tools.audit.faults import Fault
from acp_turn_tools.audit.sessions import Sessions, WireSession
from acp_turn_tools.audit.timeline import Timeline
from acp_turn_tools.audit.turn import MOST_REMEMBERED, Request, Spot, WireTurn
from acp_turn_tools.findings import Finding
from acp_turn_tools.traces.ledger import Ledger

# How a log can fall short of showing two sides that talk to each other.
Shortfall = Literal["client_only", "agent_only", "not_interleaved", "mixed", "no_version"]

# What breaks one of these in v1 may be allowed in v2.
NOT_IN_BOTH = (
    "ACP-abort-not-error",
    "ACP-permission-cancelled",
    "ACP-stop-reason",
    "ACP-updates-first",
)


class CannotJudge(Exception):
    """The frames can be read, but a verdict on them would mislead."""


@dataclass
class Listener:
    """Where the turns and findings of all a log's connections go."""

    on_turn: Callable[[WireTurn], None]
    on_finding: Callable[[Finding, Spot, WireTurn | None], None]
    numbers: Iterator[int]  # for the turns, which are counted across connections
    wants_timelines: bool
    at_agent: Callable[[], bool]  # whether the frames were logged at the agent's end
    shortfalls: set[Shortfall]


class WireConnection(ABC):
    """Each version of ACP has its own kind. `earlier` came before this one in the log."""

    protocol: ClassVar[int]
    sessions: Sessions[Any]

    def __init__(self, listener: Listener, earlier: "WireConnection | None" = None) -> None:
        self.listener = listener
        self.frame: int = earlier.frame if earlier else 0  # the one in hand, with its line and time
        self.line: int | None = None
        self.t: float | None = None
        self.ledger: Ledger[Request] = Ledger()
        self.version_is_guessed = False
        self.awaiting_barrier: deque[WireTurn] = deque(maxlen=MOST_REMEMBERED)
        self.excused_up_to = 0  # Requests up to this frame may have had a response that we lost.
        self.agent_seen = False
        # A client that falls back to a lower version sends `initialize` again.
        self.offers: int = earlier.offers if earlier and not earlier.sessions.by_id else 0
        self.handshakes = 0  # the agent's responses to `initialize`
        self.answers = 0
        self.client_ran_ahead = False
        self.is_mixed = False  # An earlier connection goes on among this one's frames.
        self.follows_another = bool(earlier and earlier.frame)
        self.earlier_sessions = set(earlier.sessions.by_id if earlier else ())
        self.earlier_requests: Ledger[Request] = earlier.ledger if earlier else Ledger()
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

    def shake_hands(self, response: Json) -> None:
        self.handshakes += 1
        if self.handshakes > max(self.offers, 1) and self.client_ran_ahead:
            raise CannotJudge(
                f"{self.here}: the client's frames of several connections are followed by the "
                "agent's, so answers cannot be matched to prompts; audit each capture by itself"
            )

    def note_use(self, session: WireSession) -> None:
        """A session of an earlier connection has to be loaded before this one can use it."""
        self.is_mixed |= not session.seen_at and session.id in self.earlier_sessions

    def timeline(self) -> Timeline | None:
        return Timeline(self.t) if self.listener.wants_timelines else None

    def hand_on(self, turn: WireTurn) -> None:
        since = turn.start.frame if turn.prompt_seen or turn.started_by_agent else 0
        turn.frames_missing = not self.sessions.whole_since(since)
        self.listener.on_turn(turn)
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
                if self.version_is_guessed and rule in NOT_IN_BOTH:
                    self.listener.shortfalls.add("no_version")
                    is_sure = False
                finding = Finding.of(
                    rule, side, seen, allowed, str(spot), certain=is_sure, protocol=self.protocol
                )
                if policy and is_sure:
                    finding = replace(finding, level="warning")
                if turn and turn.timeline:
                    turn.timeline.add_finding(finding)
                self.listener.on_finding(finding, spot, turn)

    # What each version does in its own way

    @abstractmethod
    def update(self, message: Json) -> None:
        """Take a `session/update`."""

    @abstractmethod
    def agent_calls(self, request: Request, message: Json) -> None:
        """Take any other request or notification of the agent's that names a session."""

    @abstractmethod
    def client_calls(self, request: Request, message: Json) -> None:
        """Take a request or a notification of the client's."""

    @abstractmethod
    def agent_responds(self, request: Request, message: Json) -> None: ...

    @abstractmethod
    def judge_permission(self, request: Request, response: Json | None) -> Iterable[Fault]:
        """`response` is None if the log holds none."""

    @abstractmethod
    def give_up_prompt(self, turn: WireTurn, *, excused: bool) -> None:
        """No response to its prompt is in the log. If `excused`, that may be the log's fault."""

    @abstractmethod
    def give_up_turns(self) -> None:
        """The log ends. Report the turns that are left."""

    def prompt_behind(self, response: Json) -> Request | None:
        """The prompt from before the log that this response answers, if that can be told."""
        return None
