"""Take the frames of a log in order, and give each to the turn and the rules that it bears on.

The judge holds only what is still open, so its memory does not grow with the frames.
"""

from collections.abc import Callable, Iterable
from itertools import count

from acp_turn.rpc.framing import Json
from acp_turn.tracing.format import Sender
from acp_turn.tracing.redaction import Redactor
from acp_turn.wire.v1 import LOAD_SESSION, decode_tool, session_of, update_name, update_of
from acp_turn_tools.audit import cancels, permissions, responses
from acp_turn_tools.audit.connection import CannotJudge, Listener, Shortfall, WireConnection
from acp_turn_tools.audit.decisions import client_rule
from acp_turn_tools.audit.faults import Fault, shown
from acp_turn_tools.audit.sessions import WireSession
from acp_turn_tools.audit.turn import PERMISSION, Request, Spot, WireTurn
from acp_turn_tools.findings import Finding
from acp_turn_tools.traces.ledger import PROMPT

CHUNKS = frozenset({"agent_message_chunk", "agent_thought_chunk"})
TURN_OUTPUT = CHUNKS | {"tool_call", "tool_call_update"}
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
        self._listener = Listener(on_turn, on_finding, count(1), timelines)
        self._link = WireConnection(self._listener)

    @property
    def frames(self) -> int:
        return self._link.frame

    def feed(
        self, t: float | None, sender: Sender, message: Json | str, line: int | None = None
    ) -> None:
        """Take one frame. A string stands for a line on the wire that was no message."""
        method = message.get("method") if isinstance(message, dict) else None
        if method == "initialize" and sender == "client":
            self._reconnect(line)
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
        elif method == "session/update" and sender == "agent":
            self._update(message)
        elif type(method) is str:
            self._call(sender, method, message)
        elif len(RESPONSE_KEYS.intersection(message)) > 1:
            responses.respond(link, sender, message, at_agent=self.at_agent)
        else:
            self._noise(sender, None)

    def gap(self, *, was_sent: bool = False) -> None:
        """Frames are missing here, so nothing may be concluded from a frame's absence.

        With `was_sent`, our own trace could not hold them. They may be responses.
        """
        self._link.gap()
        if was_sent:
            self._link.excused_up_to = self.frames

    def finish(self) -> None:
        """The log, or this connection's part of it, ends."""
        link = self._link
        responses.give_up_all(link, at_agent=self.at_agent)
        if link.sessions.by_id and link.agent_seen != link.sessions.client_seen:
            self.shortfalls.add("agent_only" if link.agent_seen else "client_only")
        if link.is_mixed:
            self.shortfalls.add("mixed")
        self._link = WireConnection(self._listener, link)

    def _reconnect(self, line: int | None) -> None:
        link = self._link
        if link.handshakes and link.answers and not link.sessions.client_seen:
            raise CannotJudge(
                f"line {line}: the client's frames begin behind all of the agent's, so the sides "
                "are not interleaved; put the client's capture first, or audit each by itself"
            )
        self.finish()
        self._link.sessions.from_the_start = True

    def _update(self, message: Json) -> None:
        link, update = self._link, update_of(message) if "params" in message else {}
        session = link.sessions.named(session_of(message))
        name = update_name(update)
        is_output = name in TURN_OUTPUT
        if session.load and is_output and self._is_history(session, update):
            return
        turn = session.running[0] if session.running else link.turn_in(session, is_output)
        if turn:
            is_chunk = name in CHUNKS
            if not is_chunk or "_meta" in update:  # Most are mere text, which no rule reads.
                turn.add_update(update)
            if is_output:
                turn.has_output = True
                if is_chunk and not turn.cancel:
                    turn.last_chunk = link.frame
                elif turn.barrier:
                    turn.cancel_read = f"it went on past a later response ({turn.barrier})"
            if turn.timeline:
                turn.timeline.add_frame(link.t, "agent", message)
        elif is_output and (turn := session.last):
            link.draw(turn, "agent", message)
            obeyed = turn.cancel and (turn.cancel_read or turn.answered_cancelled)
            rule = "ACP-updates-first" if obeyed else "P-agent-updates-first"
            seen = f"{name} after the turn's answer ({turn.end})"
            link.report(turn, [Fault(rule, "agent", seen, "content and tool updates before it")])
        elif is_output and not session.seen_at:  # It may come from another capture.
            link.sessions.has_stranger = True
            link.note_use(session)

    def _is_history(self, session: WireSession, update: Json) -> bool:
        """During a replay, only an update to a tool call of the running turn is surely live."""
        if not self._link.sessions.is_replaying(session):
            return False
        if not session.running:
            return True
        turn, tool = session.running[0], decode_tool(update)
        turn.mixed_with_replay = True
        return not (tool and tool.id in turn.evidence.tools)

    def _call(self, sender: Sender, method: str, message: Json) -> None:
        link, session_id, id = self._link, session_of(message), message.get("id")
        request = Request(method, link.here)
        if method == "$/cancel_request":
            cancels.withdraw(link, sender, message)
        elif sender == "agent":
            if session_id is not None:
                session = link.sessions.named(session_id)
                if (running := link.turn_in(session, id is not None)) and id is not None:
                    running.has_output = True
                request.turn = running or session.last
                link.draw(request.turn, sender, message)
            if method == PERMISSION:
                request.refusals = permissions.refusals(message)
        elif method == PROMPT and id is not None:
            request.turn = self._prompt(link.sessions.named(session_id), message)
        elif method == "session/cancel" or (method == "session/close" and link.offers_close):
            cancels.cancel(link, link.sessions.named(session_id), method, message)
        elif method == "session/close":  # The log may lack the handshake that offered it.
            for turn in link.sessions.named(session_id).running[:1]:
                turn.may_give_up = True
        elif method in (LOAD_SESSION, "session/resume"):  # The agent may now replay old turns.
            session = link.sessions.named(session_id)
            session.last = None
            session.load = request if method == LOAD_SESSION and id is not None else None
            link.sessions.see(session, link.frame)
        if id is not None and (displaced := link.ledger.add(sender, id, request)):
            link.is_mixed |= link.follows_another
            responses.give_up(link, displaced, at_agent=self.at_agent)
            link.gap()

    def _prompt(self, session: WireSession, message: Json) -> WireTurn:
        link = self._link
        link.note_use(session)
        if headless := session.headless:
            responses.give_up(
                link, Request(PROMPT, headless.start, headless), at_agent=self.at_agent
            )
        if not link.agent_seen and (link.sessions.from_the_start or session.running):
            link.run_ahead()
        if not link.client_ran_ahead:
            session.load = None  # A client prompts once it has the history.
            if session.running and not link.sessions.whole_since(session.running[-1].start.frame):
                session.running.clear()  # Their answers may be missing from the log.
        earlier = session.running[-1] if session.running else session.last
        turn = link.begin(session, prompt_seen=True)
        link.draw(turn, "client", message)
        if earlier:
            earlier.next_prompt, turn.earlier_stop = turn.start, earlier.stop
        if earlier and not earlier.end and not turn.unordered:
            turn.overlaps = True
            if "queue_prompt" not in (rule := client_rule(earlier.phase, "submit")).outputs:
                seen = f"a prompt while the session's last ({earlier.start}) is unanswered"
                link.report(turn, [Fault(rule.id, "client", seen, "one prompt at a time")])
        return turn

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
