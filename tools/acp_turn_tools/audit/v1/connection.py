"""Give each frame of ACP v1 to its turn, and judge that turn at its answer."""

from collections.abc import Iterable, Iterator

from acp_turn.rpc.framing import Json
from acp_turn.wire.common import (
    decode_answer,
    decode_error,
    decode_new_session,
    object_at,
)
from acp_turn.wire.observed import CHUNKS, V1_OUTPUT, offers_close, read_update
from acp_turn.wire.v1 import LOAD_SESSION, decode_tool
from acp_turn_model.common.vocabulary import REQUEST_CANCELLED
from acp_turn_tools.audit import cancels, endings, permissions, responses
from acp_turn_tools.audit.connection import Listener, WireConnection
from acp_turn_tools.audit.decisions import client_rule
from acp_turn_tools.audit.faults import Fault
from acp_turn_tools.audit.turn import CANCEL, CLOSE, RESUME, Request, WireTurn
from acp_turn_tools.audit.v1.sessions import TurnSession, TurnSessions
from acp_turn_tools.traces.ledger import PROMPT


class V1Connection(WireConnection):
    protocol = 1
    sessions: TurnSessions

    def __init__(self, listener: Listener, earlier: WireConnection | None = None) -> None:
        super().__init__(listener, earlier)
        self.sessions = TurnSessions()
        self._offers_close = False

    # The client's frames

    def client_calls(self, request: Request, message: Json) -> None:
        method, has_id = request.method, message.get("id") is not None
        if method == PROMPT and has_id:
            request.turn = self._prompt(self.sessions.named(request.session), message)
        elif method == CANCEL or (method == CLOSE and self._offers_close):
            self._cancel(self.sessions.named(request.session), method, message)
        elif method == CLOSE:  # The log may lack the handshake that offered it.
            for turn in self.sessions.named(request.session).running[:1]:
                turn.may_give_up = True
        elif method in (LOAD_SESSION, RESUME):  # The agent may now replay old turns.
            session = self.sessions.named(request.session)
            session.last = None
            session.load = request if method == LOAD_SESSION and has_id else None
            self.sessions.see(session, self.frame)

    def _prompt(self, session: TurnSession, message: Json) -> WireTurn:
        self.note_use(session)
        if headless := session.headless:
            responses.give_up(self, _prompt_of(headless))
        if not self.agent_seen and (self.sessions.from_the_start or session.running):
            self.run_ahead()
        if not self.client_ran_ahead:
            session.load = None  # A client prompts once it has the history.
            if session.running and not self.sessions.whole_since(session.running[-1].start.frame):
                session.running.clear()  # Their answers may be missing from the log.
        earlier = session.running[-1] if session.running else session.last
        turn = self._begin(session, prompt_seen=True)
        self.draw(turn, "client", message)
        if earlier:
            earlier.next_prompt, turn.earlier_stop = turn.start, earlier.stop
        if earlier and not earlier.end and not turn.unordered:
            turn.cancel_doubt = "prompts overlap, so the cancel may not cover this one"
            if "queue_prompt" not in (rule := client_rule(earlier.phase, "submit")).outputs:
                seen = f"a prompt while the session's last ({earlier.start}) is unanswered"
                self.report(turn, [Fault(rule.id, "client", seen, "one prompt at a time")])
        return turn

    def _cancel(self, session: TurnSession, method: str, message: Json) -> None:
        faults = cancels.faults_in(method, session, message)
        if not session.running:
            self.draw(session.last, "client", message)
            self.report(None, faults)
            session.idle_cancel = None if faults else self.here
        for turn in cancels.reached(session.running, binding=not faults):
            self.draw(turn, "client", message)
            self.report(turn, faults)
            is_alone = len(session.running) == 1
            cancels.reach(self, turn, method, binding=not faults, is_alone=is_alone)

    def judge_permission(self, request: Request, response: Json | None) -> Iterable[Fault]:
        return permissions.faults_in(self, request, response)

    # The agent's frames

    def update(self, message: Json) -> None:
        session_id, name, update = read_update(message)
        session = self.sessions.named(session_id)
        is_output = name in V1_OUTPUT
        if session.load and is_output and self._is_history(session, update):
            return
        turn = session.running[0] if session.running else self._turn_in(session, is_output)
        if turn:
            is_chunk = name in CHUNKS
            if not is_chunk or "_meta" in update:  # Most are mere text, which no rule reads.
                turn.add_update(update)
            if is_output:
                turn.has_output = True
                if is_chunk and not turn.cancel:
                    turn.last_chunk = self.frame
                elif turn.barrier:
                    turn.cancel_read = f"it went on past a later response ({turn.barrier})"
            if turn.timeline:
                turn.timeline.add_frame(self.t, "agent", message)
        elif is_output and (turn := session.last):
            self.draw(turn, "agent", message)
            obeyed = turn.cancel and (turn.witness or turn.answered_cancelled)
            rule = "ACP-updates-first" if obeyed else "P-agent-updates-first"
            seen = f"{name} after the turn's answer ({turn.end})"
            self.report(turn, [Fault(rule, "agent", seen, "content and tool updates before it")])
        elif is_output and not session.seen_at:  # It may come from another capture.
            self.sessions.has_stranger = True
            self.note_use(session)

    def _is_history(self, session: TurnSession, update: Json) -> bool:
        """During a replay, only an update to a tool call of the running turn is surely live."""
        if not self.sessions.is_replaying(session):
            return False
        if not session.running:
            return True
        turn, tool = session.running[0], decode_tool(update)
        turn.mixed_with_replay = True
        return not (tool and tool.id in turn.evidence.tools)

    def agent_calls(self, request: Request, message: Json) -> None:
        session, has_id = self.sessions.named(request.session), message.get("id") is not None
        if (running := self._turn_in(session, has_id)) and has_id:
            running.has_output = True
        request.turn = running or session.last
        self.draw(request.turn, "agent", message)

    def agent_responds(self, request: Request, message: Json) -> None:
        if turn := request.turn:
            self._end(turn, self._answered(turn, message))
        elif (session_id := decode_new_session(message.get("result"))) is not None:
            self.sessions.see(self.sessions.named(session_id), self.frame)

    def shake_hands(self, response: Json) -> None:
        super().shake_hands(response)
        self._offers_close = offers_close(response)

    def _answered(self, turn: WireTurn, message: Json) -> list[Fault]:
        answer, lost = decode_answer(message), not self.sessions.whole_since(turn.start.frame)
        turn.add_answer(answer, self.here, object_at(message, "result"))
        if answer.answer == "unrecognised":
            faults = [endings.no_known_reason(answer, "a result")]
        else:
            faults = [*endings.stop_reason(turn, answer, frames_lost=lost)]
        open_tools = turn.evidence.pending_tool_call_ids
        faults += endings.account(turn, answer, open_tools, frames_lost=lost)
        return [*faults, *endings.wrong_kind_of_cancel(turn, frames_lost=lost)]

    def prompt_behind(self, response: Json) -> Request | None:
        if "stopReason" in object_at(response, "result"):
            session = self.sessions.owner_of_stray_answer()
            return _prompt_of(session.headless or self._begin(session, prompt_seen=False))
        if (error := decode_error(response)) and error.code == REQUEST_CANCELLED:
            headless = self.sessions.owner_of_stray_answer().headless
            if headless and headless.cancel:
                return _prompt_of(headless)
        return None

    # Where turns begin and end

    def _begin(self, session: TurnSession, *, prompt_seen: bool) -> WireTurn:
        number = next(self.listener.numbers)
        turn = WireTurn(number, session.id, self.here, prompt_seen, self.timeline())
        turn.unordered = self.client_ran_ahead
        self.sessions.begin(session, turn)
        return turn

    def _turn_in(self, session: TurnSession, shows_a_turn: bool) -> WireTurn | None:
        """The turn for a frame of the agent's. It begins here if the log may lack its prompt."""
        if session.running:
            return session.running[0]
        if shows_a_turn and self.sessions.may_hide_a_turn(session):
            return self._begin(session, prompt_seen=False)
        return None

    def _end(self, turn: WireTurn, faults: Iterable[Fault]) -> None:
        self.sessions.end(turn)
        self.report(turn, faults)
        self.hand_on(turn)

    def give_up_prompt(self, turn: WireTurn, *, excused: bool) -> None:
        self._end(turn, () if excused else self._unanswered(turn))

    def _unanswered(self, turn: WireTurn) -> Iterator[Fault]:
        lost = not (turn.prompt_seen and self.sessions.whole_since(turn.start.frame))
        yield from endings.unanswered(turn, self.here, "ACP-answer", "answer", frames_lost=lost)
        yield from endings.wrong_kind_of_cancel(turn, frames_lost=lost)

    def give_up_turns(self) -> None:
        for session in self.sessions.by_id.values():
            if turn := session.headless:
                responses.give_up(self, _prompt_of(turn))


def _prompt_of(headless: WireTurn) -> Request:
    """A stand-in for the prompt that the log lacks."""
    return Request(PROMPT, headless.start, headless.session, headless)
