"""Follow one connection's frames, turn by turn and across sessions, and report what breaks a rule.

The judge holds only what is still open, so its memory does not grow with the frames.
"""

from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from acp_turn.rpc.framing import Json
from acp_turn.wire.v1 import PROTOCOL_VERSION, decode_answer, decode_error, object_at, string_at
from acp_turn_model.common.vocabulary import REQUEST_CANCELLED
from acp_turn_tools.audit import endings, requests
from acp_turn_tools.audit.decisions import client_rule
from acp_turn_tools.audit.endings import Fault, shown
from acp_turn_tools.audit.requests import BLOCKING, PERMISSION, PROMPT, Ledger, Request
from acp_turn_tools.audit.sessions import Session, Sessions
from acp_turn_tools.audit.timeline import Timeline
from acp_turn_tools.audit.turn import MOST_REMEMBERED, Spot, Turn
from acp_turn_tools.findings import Finding
from acp_turn_tools.traces.trace_file import Sender

CHUNKS = ("agent_message_chunk", "agent_thought_chunk")
TURN_OUTPUT = (*CHUNKS, "tool_call", "tool_call_update")
REOPENING = ("session/load", "session/resume")
RESPONSE_KEYS = frozenset({"jsonrpc", "id", "result", "error"})
UNREADABLE = (-32700, -32600)  # the errors that JSON-RPC sends with a null id


class OtherVersion(Exception):
    """The traffic is not ACP v1."""


class Judge:
    """Call `feed` for each frame in the order seen, then `finish`.

    `on_turn` gets each turn when its outcome is known. `on_finding` gets the first breach of each
    rule in each turn. `at_agent` says that the frames were logged at the agent's end.
    """

    def __init__(
        self,
        on_turn: Callable[[Turn], None],
        on_finding: Callable[[Finding, Spot, Turn | None], None],
        *,
        at_agent: bool = False,
        timelines: bool = False,
    ) -> None:
        self.at_agent = at_agent
        self.frames = 0
        self.ledger = Ledger()
        self._on_turn, self._on_finding, self._timelines = on_turn, on_finding, timelines
        self._turns = 0
        self._t: float | None = None
        self._line: int | None = None
        self._new_connection()

    def _new_connection(self) -> None:
        self.ledger.clear()
        self._sessions = Sessions()
        self._cited: set[tuple[str, str, bool]] = set()
        self._offers_close = False
        self._excused_up_to = 0
        self._awaiting_barrier: deque[Turn] = deque(maxlen=MOST_REMEMBERED)

    def feed(
        self, t: float | None, sender: Sender, message: Json | str, line: int | None = None
    ) -> None:
        """Take one frame. A string stands for a line on the wire that was no message."""
        method = message.get("method") if isinstance(message, dict) else None
        if method == "initialize" and sender == "client":
            self.finish()
            self._sessions.from_the_start = True
        self.frames += 1
        self._t, self._line = t, line
        if not isinstance(message, dict):
            self._noise(sender, message)
        elif method == "session/update" and sender == "agent":
            self._update(message)
        elif type(method) is str:
            self._call(sender, method, message)
        elif len(RESPONSE_KEYS.intersection(message)) > 1:
            self._response(sender, message)
        else:
            self._noise(sender, message)

    def gap(self) -> None:
        """Frames are missing here, so nothing may be concluded from a frame's absence."""
        self._sessions.gap_after(self.frames)

    def excuse_open_requests(self) -> None:
        """The missing frame was sent, and our own trace could not hold it. It may be a response."""
        self._excused_up_to = self.frames

    def finish(self) -> None:
        """The log, or this connection's part of it, ends."""
        for request in self.ledger.open.values():
            self._give_up(request)
        for session in self._sessions.by_id.values():
            self._end_headless(session)
        self._new_connection()

    # Frames

    def _update(self, message: Json) -> None:
        params = message.get("params")
        update = object_at(params, "update")
        session = self._sessions.named_in(params)
        name = update.get("sessionUpdate")
        is_output = name in TURN_OUTPUT
        if turn := session.running[0] if session.running else self._headless(session, is_output):
            turn.add_update(update)
            if name in CHUNKS and not turn.cancel:
                turn.last_chunk = self.frames
            elif is_output and turn.barrier:
                turn.cancel_read = f"it went on past a later request's response ({turn.barrier})"
            if turn.timeline:
                turn.timeline.add_frame(self._t, "agent", message)
        elif is_output and (turn := session.last):
            self._draw(turn, "agent", message)
            answer = turn.evidence.answer
            obeyed = turn.cancel and (turn.cancel_read or (answer and answer.answer == "cancelled"))
            rule = "ACP-updates-first" if obeyed else "P-agent-updates-first"
            seen = f"{name} after the turn's answer ({turn.end})"
            self._report(turn, [Fault(rule, "agent", seen, "content and tool updates before it")])

    def _call(self, sender: Sender, method: str, message: Json) -> None:
        params, is_request = message.get("params"), message.get("id") is not None
        self._sessions.client_seen |= sender == "client"
        turn = None
        if method == "$/cancel_request":
            self._withdraw(sender, message)
        elif sender == "agent":
            if string_at(params, "sessionId") is not None:
                session = self._sessions.named_in(params)
                turn = next(iter(session.running), None) or self._headless(session, is_request)
                turn = turn or session.last
                self._draw(turn, sender, message)
        elif method == PROMPT and is_request:
            turn = self._prompt(self._sessions.named_in(params), message)
        elif method == "session/cancel" or (method == "session/close" and self._offers_close):
            self._cancel(self._sessions.named_in(params), method, message)
        elif method in REOPENING:  # the agent may now replay old turns
            session = self._sessions.named_in(params)
            session.last = None
            self._sessions.see(session, self.frames)
        if is_request:
            displaced = self.ledger.add(sender, message["id"], Request(method, self._here, turn))
            if displaced:
                self._give_up(displaced)
                self.gap()

    def _prompt(self, session: Session, message: Json) -> Turn:
        self._end_headless(session)
        if session.running and not self._sessions.whole_since(session.running[-1].start.frame):
            session.running.clear()  # their answers may be in the gap
        earlier = session.running[-1] if session.running else session.last
        turn = self._begin(session, prompt_seen=True)
        self._draw(turn, "client", message)
        if earlier:
            earlier.next_prompt = turn.start
        if earlier and not earlier.end:
            turn.overlaps = True
            seen = f"a prompt while the session's last ({earlier.start}) is unanswered"
            rule = client_rule(earlier.phase, "submit")
            self._report(turn, [Fault(rule.id, "client", seen, "one prompt at a time")])
        return turn

    def _cancel(self, session: Session, method: str, message: Json) -> None:
        faults = []
        if method == "session/cancel" and (message.get("id") is not None or session.id is None):
            seen = "a cancel with no sessionId" if session.id is None else "a cancel with an id"
            allowed = "a notification that names the session"
            faults.append(Fault("ACP-cancel-notification", "client", seen, allowed))
        if not session.running:
            self._draw(session.last, "client", message)
            self._report(None, faults)
            session.idle_cancel = None if faults else self._here
        for turn in session.reached_by_cancel(binding=not faults):
            self._draw(turn, "client", message)
            self._report(turn, faults)
            turn.stop = turn.stop or self._here
            if not faults and not turn.cancel:
                turn.cancel, turn.cancel_method = self._here, method
                self._awaiting_barrier.append(turn)
            elif not faults and method == "session/cancel" and len(session.running) == 1:
                rule = client_rule(turn.phase, "trigger", by="user", turn="current")
                seen = f"another cancel for this turn, after the one at {turn.cancel}"
                self._report(turn, [Fault(rule.id, "client", seen, "one cancel a turn")])

    def _withdraw(self, sender: Sender, message: Json) -> None:
        request = self.ledger.awaited(sender, object_at(message, "params").get("requestId"))
        if request:
            request.withdrawn = True
            self._draw(request.turn, sender, message)
            if request.method == PROMPT and (turn := request.turn):
                turn.withdrawal = turn.withdrawal or self._here
                turn.stop = turn.stop or self._here

    def _response(self, sender: Sender, message: Json) -> None:
        asker: Sender = "client" if sender == "agent" else "agent"
        id = message.get("id")
        request = self.ledger.awaited(asker, id)
        request = request or self._stray(sender, message, self.ledger.answered(asker, id))
        if not request:
            return
        self.ledger.settle(asker, id, request)
        turn, result = request.turn, object_at(message, "result")
        self._draw(turn, sender, message)
        if sender == "client":
            self._client_responded(request, message)
        elif turn:
            self._answer(turn, message)
        elif request.method == "initialize" and "protocolVersion" in result:
            self._require_version(result["protocolVersion"])
            offers = object_at(result.get("agentCapabilities"), "sessionCapabilities")
            self._offers_close = offers.get("close") is not None
        elif string_at(result, "sessionId") is not None:
            self._sessions.see(self._sessions.named_in(result), self.frames)
        waiting = self._awaiting_barrier
        while sender == "agent" and waiting and (waiting[0].cancel or request.at) <= request.at:
            waiting.popleft().barrier = self._here

    def _client_responded(self, request: Request, message: Json) -> None:
        turn = request.turn
        if request.method == PERMISSION:
            faults = requests.permission_answered(request, message, at_agent=self.at_agent)
            self._report(turn, faults)
        waited_for = request.method in BLOCKING and not request.withdrawn
        if (
            turn
            and turn.cancel
            and not turn.end
            and waited_for
            and turn.last_chunk < request.at.frame
        ):
            turn.cancel_read = (
                f"the agent was waiting on {request.method}, answered behind the cancel"
            )

    def _answer(self, turn: Turn, message: Json) -> None:
        result = object_at(message, "result")
        if (
            "messageId" in result
            and "stopReason" not in result
            and not self._sessions.from_the_start
        ):
            self._require_version(2)
        turn.end = self._here
        answer = turn.evidence.answer = decode_answer(message)
        self._sessions.end(turn)
        lost = not self._sessions.whole_since(turn.start.frame)
        self._report(turn, endings.answered(turn, answer, message, frames_lost=lost))
        self._on_turn(turn)

    def _stray(self, sender: Sender, message: Json, before: Request | None) -> Request | None:
        """A response that no open request explains. It may answer one from before the log."""
        id, error = message.get("id"), decode_error(message)
        if before and self._sessions.whole_since(before.at.frame) and self._sessions.client_seen:
            self._draw(before.turn, sender, message)
            rule = "ACP-answer" if before.method == PROMPT else "ACP-respond"
            seen = f"a second response to {before.method} ({before.at})"
            self._report(before.turn, [Fault(rule, sender, seen, "exactly one")])
        elif self._sessions.from_the_start:
            if not (id is None and error and error.code in UNREADABLE):
                seen = f"a response with the id {shown(id)}, which no request has"
                self._report(None, [Fault("ACP-respond", sender, seen, "one for each request")])
        elif sender == "agent" and "stopReason" in object_at(message, "result"):
            session = self._sessions.owner_of_stray_answer()
            turn = session.headless or self._begin(session, prompt_seen=False)
            return Request(PROMPT, turn.start, turn)
        elif sender == "agent" and error and error.code == REQUEST_CANCELLED:
            headless = self._sessions.owner_of_stray_answer().headless
            return (
                Request(PROMPT, headless.start, headless) if headless and headless.cancel else None
            )
        elif sender == "agent":  # the handshake, in a log of the agent's side alone
            result = object_at(message, "result")
            self._require_version(result.get("protocolVersion"))
        return None

    def _noise(self, sender: Sender, text: Any) -> None:
        if sender == "agent":
            seen = f"a line that is no JSON-RPC message: {shown(text)}"
            self._report(None, [Fault("ACP-stdout", "agent", seen, "logs on stderr")])
        if isinstance(text, str) and "{" in text:  # it may have been meant as a frame
            self.gap()

    def _require_version(self, version: Any) -> None:
        if type(version) is int and version != PROTOCOL_VERSION:
            raise OtherVersion(f"{self._here}: this is ACP v{version}; only v1 is judged")

    # Sessions and turns

    def _begin(self, session: Session, *, prompt_seen: bool) -> Turn:
        self._turns += 1
        timeline = Timeline(self._t) if self._timelines else None
        turn = Turn(self._turns, session.id, self._here, prompt_seen, timeline)
        self._sessions.begin(session, turn)
        return turn

    def _headless(self, session: Session, shows_a_turn: bool) -> Turn | None:
        if shows_a_turn and self._sessions.may_hide_a_turn(session):
            return self._begin(session, prompt_seen=False)
        return None

    def _end_headless(self, session: Session) -> None:
        if turn := session.headless:
            self._give_up(Request(PROMPT, turn.start, turn))

    def _give_up(self, request: Request) -> None:
        """No response to this request is in the log."""
        turn, lost = request.turn, not self._sessions.whole_since(request.at.frame)
        excused = request.at.frame <= self._excused_up_to
        if turn and request.method == PROMPT:
            self._sessions.end(turn)
            lost = lost or not turn.prompt_seen
            if not excused:
                self._report(turn, endings.unanswered(turn, self._here, frames_lost=lost))
            self._on_turn(turn)
        elif request.method == PERMISSION and self._sessions.client_seen and not excused:
            faults = requests.permission_unanswered(
                request, self._here, at_agent=self.at_agent, frames_lost=lost
            )
            self._report(turn, faults)

    # Reporting

    @property
    def _here(self) -> Spot:
        return Spot(self.frames, self._line, self._t)

    def _draw(self, turn: Turn | None, sender: Sender, message: Json) -> None:
        if turn and turn.timeline:
            turn.timeline.add_frame(self._t, sender, message)

    def _report(self, turn: Turn | None, faults: Iterable[Fault]) -> None:
        cited = turn.cited if turn else self._cited
        for rule, side, seen, allowed, certain, at in faults:
            if (rule, side, certain) not in cited:
                cited.add((rule, side, certain))
                spot = at or self._here
                finding = Finding.of(rule, side, seen, allowed, str(spot), certain=certain)
                if turn and turn.timeline:
                    turn.timeline.add_finding(finding)
                self._on_finding(finding, spot, turn)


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
