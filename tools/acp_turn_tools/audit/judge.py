"""Take the frames of a log in order, and give each to the turn and the rules that it bears on.

The judge holds only what is still open, so its memory does not grow with the frames. The same
frames can be right in one version of ACP and wrong in the other, so a connection's first frames
wait until one of them shows the version.
"""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import count

from acp_turn.rpc.framing import Json
from acp_turn.tracing.allowed import keep
from acp_turn.tracing.format import Sender
from acp_turn.tracing.redaction import Redactor
from acp_turn.wire.common import session_of
from acp_turn.wire.observed import CHUNKS, version_chosen, version_sign
from acp_turn_tools.audit import cancels, permissions, responses
from acp_turn_tools.audit.connection import CannotJudge, Listener, Shortfall, WireConnection
from acp_turn_tools.audit.faults import Fault, shown
from acp_turn_tools.audit.turn import PERMISSION, Request, Spot, WireTurn
from acp_turn_tools.audit.v1.connection import V1Connection
from acp_turn_tools.audit.v2.connection import V2Connection
from acp_turn_tools.findings import Finding

__all__ = ["CHUNKS", "Judge", "findings_in"]

CONNECTIONS: dict[int, type[WireConnection]] = {1: V1Connection, 2: V2Connection}
MOST_WAITING = 1000  # frames. After so many, the judge goes by the version that is more likely.
UPDATE = "session/update"
RESPONSE_KEYS = frozenset({"jsonrpc", "id", "result", "error"})


class Judge:
    """Call `feed` for each frame in the order seen, then `finish`. Either can raise `CannotJudge`.

    `on_turn` gets each turn when its outcome is known. `on_finding` gets the first breach of each
    rule in each turn. `at_agent` says that the frames were logged at the agent's end.
    """

    def __init__(
        self,
        on_turn: Callable[[WireTurn], None],
        on_finding: Callable[[Finding, Spot, WireTurn | None], None],
        *,
        at_agent: bool = False,
        timelines: bool = False,
    ) -> None:
        self.at_agent = at_agent
        self.shortfalls: set[Shortfall] = set()
        self._listener = Listener(
            on_turn, on_finding, count(1), timelines, lambda: self.at_agent, self.shortfalls
        )
        self._link: WireConnection = V1Connection(self._listener)
        self._expect_connection()

    def _expect_connection(self) -> None:
        self._waiting: list[Callable[[], None]] | None = []
        self._likely_version: int | None = None
        self._version_is_known = False

    @property
    def frames(self) -> int:
        """How many have been judged."""
        return self._link.frame

    def feed(
        self, t: float | None, sender: Sender, message: Json | str, line: int | None = None
    ) -> None:
        """Take one frame. A string stands for a line on the wire that was no message."""
        method = None
        if isinstance(message, dict):
            method, link = message.get("method"), self._link
            if (
                method == UPDATE
                and sender == "agent"
                and self._version_is_known
                and link.agent_seen
            ):
                link.frame, link.t, link.line = link.frame + 1, t, line  # the short way, for speed
                link.update(message)
                return
            if method == "initialize" and sender == "client":
                self._reconnect(line)
            if method is None or not self._version_is_known:
                self._learn_version(sender, message, line)
        if self._waiting is None:
            self._take(t, sender, method, message, line)
            return
        if method == UPDATE:  # It may be large, and no rule reads its content.
            message = keep(message)
        self._waiting.append(partial(self._take, t, sender, method, message, line))
        if len(self._waiting) >= MOST_WAITING:
            self._stop_waiting()

    def gap(self, *, was_sent: bool = False) -> None:
        """Frames are missing here, so nothing may be concluded from a frame's absence.

        With `was_sent`, our own trace could not hold them. They may be responses.
        """
        if self._waiting is not None:
            self._waiting.append(partial(self.gap, was_sent=was_sent))
            if len(self._waiting) >= MOST_WAITING:
                self._stop_waiting()
            return
        self._link.gap()
        if was_sent:
            self._link.excused_up_to = self.frames

    def finish(self) -> None:
        """The log, or this connection's part of it, ends."""
        self._stop_waiting()
        link = self._link
        responses.give_up_all(link)
        if link.sessions.by_id and link.agent_seen != link.sessions.client_seen:
            self.shortfalls.add("agent_only" if link.agent_seen else "client_only")
        if link.is_mixed:
            self.shortfalls.add("mixed")
        self._expect_connection()

    def _reconnect(self, line: int | None) -> None:
        self._stop_waiting()
        link = self._link
        if link.handshakes and link.answers and not link.sessions.client_seen:
            raise CannotJudge(
                f"line {line}: the client's frames begin behind all of the agent's, so the sides "
                "are not interleaved; put the client's capture first, or audit each by itself"
            )
        self.finish()

    def _learn_version(self, sender: Sender, message: Json, line: int | None) -> None:
        if sender == "agent" and (version := version_chosen(message)) is not None:
            if version not in CONNECTIONS:
                place = f"line {line}: " if line else ""
                raise CannotJudge(f"{place}this is ACP v{version}; only v1 and v2 are judged")
        elif self._version_is_known or not (sign := version_sign(message)):
            return
        elif sign.is_proof:
            version = sign.version
        else:  # The signs of v1 are mostly things left out, which say less.
            self._likely_version = max(sign.version, self._likely_version or 1)
            return
        if self._waiting is None and version != self._link.protocol:
            # What came before was another connection, or was read in the wrong version.
            self.gap(was_sent=True)
            self.finish()
        self._likely_version, self._version_is_known = version, True
        self._stop_waiting()
        self._link.version_is_guessed = False

    def _stop_waiting(self) -> None:
        waiting, self._waiting = self._waiting, None
        if waiting is not None:
            self._link = CONNECTIONS[self._likely_version or 1](self._listener, self._link)
            self._link.version_is_guessed = self._likely_version is None
            for take in waiting:
                take()

    def _take(
        self, t: float | None, sender: Sender, method: object, message: Json | str, line: int | None
    ) -> None:
        link = self._link
        link.frame += 1
        link.t, link.line = t, line
        if sender == "client":
            link.sessions.client_seen |= method is not None
            link.client_ran_ahead &= not link.agent_seen
        elif not link.agent_seen:
            link.agent_seen = True
            if link.client_ran_ahead:
                self.shortfalls.add("not_interleaved")
        if not isinstance(message, dict):
            self._noise(sender, message)
        elif method == UPDATE and sender == "agent":
            link.update(message)
        elif type(method) is str:
            self._call(sender, method, message)
        elif len(RESPONSE_KEYS.intersection(message)) > 1:
            responses.respond(link, sender, message)
        else:
            self._noise(sender, None)

    def _call(self, sender: Sender, method: str, message: Json) -> None:
        link, id = self._link, message.get("id")
        request = Request(method, link.here, session_of(message))
        if method == "$/cancel_request":
            cancels.withdraw(link, sender, message)
        elif sender == "agent":
            if request.session is not None:
                link.agent_calls(request, message)
            if method == PERMISSION:
                request.refusals = permissions.refusals(message)
        elif method == "initialize":
            link.offers += 1
            link.sessions.from_the_start = True
        else:
            link.client_calls(request, message)
        if id is not None and (displaced := link.ledger.add(sender, id, request)):
            link.is_mixed |= link.follows_another
            responses.give_up(link, displaced)
            link.gap()

    def _noise(self, sender: Sender, text: str | None) -> None:
        """`text` is None for a JSON object that is no message."""
        if sender == "agent":
            quote = "" if text is None else f": {shown(Redactor().text(text[:1000]))}"
            seen = f"a line that is no JSON-RPC message{quote}"
            self._link.report(None, [Fault("ACP-stdout", "agent", seen, "logs on stderr")])
        if text and "{" in text:  # it may have been meant as a frame
            self.gap()


def findings_in(
    frames: Iterable[tuple[float | None, Sender, Json | str]], *, at_agent: bool = False
) -> list[Finding]:
    """Judge a short exchange in one call. Each frame counts as a line, as it does in a trace."""
    found: list[Finding] = []
    judge = Judge(lambda turn: None, lambda it, spot, turn: found.append(it), at_agent=at_agent)
    for line, frame in enumerate(frames, start=1):
        judge.feed(*frame, line)
    judge.finish()
    return found
