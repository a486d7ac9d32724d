"""Follow the frames of ACP v2: each session's state, its prompts, and its close and resume."""

from collections.abc import Iterable

from acp_turn.client.work import DOUBTED
from acp_turn.rpc.framing import Json
from acp_turn.tracing.format import Sender
from acp_turn.wire import observed, v2
from acp_turn.wire.common import (
    META,
    decode_answer,
    decode_error,
    decode_new_session,
)
from acp_turn_tools.audit import cancels, endings
from acp_turn_tools.audit.connection import Listener, WireConnection
from acp_turn_tools.audit.faults import Fault
from acp_turn_tools.audit.turn import CANCEL, CLOSE, RESUME, Request, WireTurn
from acp_turn_tools.audit.v2 import rules
from acp_turn_tools.audit.v2.matching import Matcher
from acp_turn_tools.audit.v2.work import Prompt, Work, WorkSession, WorkSessions
from acp_turn_tools.traces.ledger import PROMPT

MOST_MESSAGES = 100  # of the agent's that may be under way at once


class V2Connection(WireConnection):
    protocol = 2
    sessions: WorkSessions

    def __init__(self, listener: Listener, earlier: WireConnection | None = None) -> None:
        super().__init__(listener, earlier)
        self.sessions = WorkSessions()
        self._matcher = Matcher(self)

    def report(self, turn: WireTurn | None, faults: Iterable[Fault]) -> None:
        if not isinstance(turn, Work):
            super().report(turn, faults)
        elif turn.owner:
            super().report(turn.owner, faults)
        else:
            for fault in faults:
                placed = fault._replace(at=fault.at or self.here)
                turn.faults.setdefault((fault.rule, fault.certain), placed)

    def draw(self, turn: WireTurn | None, sender: Sender, message: Json) -> None:
        if turn and turn.timeline and (session := self.sessions.by_id.get(turn.session)):
            self._draw_in(session, sender, message)

    def _draw_in(self, session: WorkSession, sender: Sender, message: Json) -> None:
        """Whose frame it is may show only later, so every turn that is open gets it."""
        if self.listener.wants_timelines:
            last = session.last and (session.last.owner or session.last)
            turns: list[WireTurn | None] = [*session.running, session.work]
            for turn in turns if any(turns) else [last]:
                super().draw(turn, sender, message)

    # The client's frames

    def client_calls(self, request: Request, message: Json) -> None:
        method, has_id = request.method, message.get("id") is not None
        if method == PROMPT and has_id:
            request.turn = self._prompt(self.sessions.named(request.session), message)
        elif method in (CANCEL, CLOSE):
            session = self.sessions.named(request.session)
            session.close = request if method == CLOSE else session.close
            self._cancel(session, method, message)
        elif method == RESUME and has_id:
            session = self.sessions.named(request.session)
            session.closed = session.close = session.last = None
            session.load = None if self.client_ran_ahead else request
            session.replay_is_complete = not observed.asks_for_replay(message)
            session.state_since_resume, session.seen_at = False, session.seen_at or self.frame

    def _prompt(self, session: WorkSession, message: Json) -> Prompt:
        self.note_use(session)
        if not self.agent_seen and self.sessions.from_the_start:
            self.run_ahead()
        number = next(self.listener.numbers)
        prompt = Prompt(number, session.id, self.here, True, self.timeline(), self.protocol)
        prompt.may_be_retry = observed.may_be_retry(message)
        prompt.sent_during_work = session.state == "active"
        prompt.unordered = self.client_ran_ahead
        prompt.idle_cancel, session.idle_cancel = session.idle_cancel, None
        if last := session.last:
            last.next_prompt, prompt.earlier_stop = last.next_prompt or prompt.start, last.stop
        earlier = session.newest
        if earlier and not self.sessions.whole_since(earlier.start.frame):
            session.running.clear()  # Their endings may be missing from the log.
        is_new = not (earlier and earlier.may_be_retry and prompt.may_be_retry)
        if earlier and is_new and self.agent_seen and rules.shows_all_since(self, earlier.start):
            self.report(prompt, [rules.prompt_during(earlier)])
        session.running[prompt] = session.unplaced[prompt] = None
        self._draw_in(session, "client", message)
        return prompt

    def _cancel(self, session: WorkSession, method: str, message: Json) -> None:
        faults, last = cancels.faults_in(method, session, message), session.newest
        binding, work = not faults, session.work
        self._draw_in(session, "client", message)
        self.report(last, faults)
        for prompt in cancels.reached(session.running, binding=binding):
            cancels.reach(self, prompt, method, binding=binding, is_alone=len(session.running) == 1)
        if binding and not last:
            session.idle_cancel = self.here
        if work and work.started:
            if binding and work.cancel and work.cancel < work.started:
                work.cancel = None  # This one surely finds it active.
            cancels.reach(self, work, method, binding=binding, is_alone=False)

    def judge_permission(self, request: Request, response: Json | None) -> Iterable[Fault]:
        return rules.permission(self, request, response)

    # The agent's updates and requests

    def update(self, message: Json) -> None:
        session_id, name, update = observed.read_update(message)
        session = self.sessions.named(session_id)
        self._draw_in(session, "agent", message)
        if session.closed:
            self._after_close(session, name)
        elif name in observed.V2_OUTPUT:
            self._output(session, name, update)
        elif name == v2.STATE_UPDATE:
            self._state(session, update)
        elif name in v2.ECHOES:
            if session.unplaced or not self._is_replaying(session):
                self._matcher.echo(session, v2.decode_message_id(update))
        elif name == observed.REPLAY_COMPLETE:
            session.replay_is_complete, session.state_since_resume = True, False
        elif session.work or session.running:
            self._matcher.work_in(session).add_update(update)

    def _is_replaying(self, session: WorkSession) -> bool:
        return self.sessions.is_replaying(session) and not session.replay_is_complete

    def _output(self, session: WorkSession, name: str, update: Json) -> None:
        work, is_message = session.work, name in observed.V2_MESSAGES
        if session.load and self._is_replaying(session):
            # Only an update to a tool call of the running work is surely live.
            if not work:
                return
            work.mixed_with_replay, tool = True, v2.decode_tool(update)
            if not (tool and tool.id in work.evidence.tools):
                return
        if not (work and work.started):
            if not self.sessions.knows_state(session):
                work = self._start(session)
            elif self._is_outside_work(session, name, update):
                return
            else:
                work = self._matcher.work_in(session)
        work.has_output = True
        if not is_message:
            known = len(work.evidence.tools)
            work.add_update(update)
            work.last_begun = self.here if len(work.evidence.tools) > known else work.last_begun
        else:
            if (id := v2.decode_message_id(update)) not in work.message_ids:
                work.message_ids[id], work.last_begun = None, self.here
                if len(work.message_ids) > MOST_MESSAGES:
                    del work.message_ids[next(iter(work.message_ids))]
            if META in update:  # Most are mere text, which no rule reads.
                work.add_update(update)
            if not work.cancel:
                work.last_chunk = self.frame

    def _is_outside_work(self, session: WorkSession, name: str, update: Json) -> bool:
        """Output while idle may be background work's, or belong to the work that has ended."""
        if session.has_background:
            return True
        if fault := rules.update_behind_idle(self, session, name, update):
            self.report(session.last, [fault])
            return True
        return not (session.work or session.running)

    def _state(self, session: WorkSession, update: Json) -> None:
        if not (state := v2.decode_state(update)):
            return
        is_resuming = self.sessions.is_replaying(session)
        was_known = self.sessions.knows_state(session)
        before, work = session.state, session.work
        session.background = observed.decode_background(update)
        session.state, session.seen_at, session.state_since_resume = state, self.frame, True
        if state == "active" and not (work and work.started):
            work = self._start(session)
            is_whole = was_known and rules.shows_all_since(self, work.start)
            work.started_by_agent = is_whole and not is_resuming
        elif state == "idle":
            has_reason = v2.decode_idle(update).stop_reason is not None
            is_inserted = work and (work.prompts or work.unclaimed_echoes or session.unechoed)
            if work and work.started:
                self._end(session, work, update, is_doubted=before == "unknown")
            elif is_resuming:
                return
            elif work and before == "unknown":
                self._end(session, work, update, is_doubted=True)
            elif work and work.message_ids and has_reason and (is_inserted or not was_known):
                self.report(work, [rules.NEVER_RAN] if was_known else [])
                self._end(session, self._start(session), update, is_doubted=False)
            elif before is None and has_reason and not session.running:
                self._end(session, self._start(session), update, is_doubted=False)

    def _start(self, session: WorkSession) -> Work:
        work = self._matcher.work_in(session)
        work.started, work.predecessor = self.here, None
        oldest = next(iter(session.running), None)
        last_end = session.last.end if session.last else None
        if oldest and oldest.cancel and not (last_end and oldest.cancel < last_end):
            # That cancel may have crossed this frame.
            work.stop = oldest.stop
            cancels.bind(self, work, oldest.cancel, oldest.cancel_method)
        return work

    def _end(self, session: WorkSession, work: Work, idle: Json, *, is_doubted: bool) -> None:
        answer = DOUBTED if is_doubted else v2.decode_idle(idle)
        work.is_doubted, session.idle_cancel = is_doubted, None
        work.add_answer(answer, self.here, idle)
        background = session.background
        if not (background and background.has_others):
            listed = background.tool_call_ids if background else ()
            work.open_tools = [id for id in work.evidence.pending_tool_call_ids if id not in listed]
        self._matcher.end(session, work, answer)

    def agent_calls(self, request: Request, message: Json) -> None:
        session, has_id = self.sessions.named(request.session), message.get("id") is not None
        self._draw_in(session, "agent", message)
        if session.closed:
            self._after_close(session, request.method)
        elif has_id and session.work and session.work.started:
            # An agent lists background work before it asks on that work's behalf.
            if self.sessions.knows_state(session) and not session.has_background:
                request.turn, session.work.has_output = session.work, True
                if update := v2.update_implied_by(message):
                    session.work.add_update(update)
            else:
                session.work.may_give_up = True

    def _after_close(self, session: WorkSession, what: str | None) -> None:
        if session.closed and rules.shows_all_since(self, session.closed):
            seen = f"{what} after the result of session/close ({session.closed})"
            fault = Fault("ACP-close", "agent", seen, "only responses to prompts")
            self.report(session.last, [fault])
        else:
            session.closed = None

    # The agent's responses

    def agent_responds(self, request: Request, message: Json) -> None:
        if isinstance(request.turn, Prompt):
            self._respond_to_prompt(self.sessions.named(request.session), request.turn, message)
        elif decode_error(message):
            return
        elif request.method == CLOSE:
            self._closed(self.sessions.named(request.session), request)
        elif request.method == RESUME:
            self.report(None, rules.resume(self, self.sessions.named(request.session), request))
        elif (session_id := decode_new_session(message.get("result"))) is not None:
            session = self.sessions.named(session_id)
            session.state, session.seen_at = session.state or "idle", self.frame

    def _respond_to_prompt(self, session: WorkSession, prompt: Prompt, message: Json) -> None:
        prompt.response = self.here
        if decode_error(message):
            prompt.rejection = decode_answer(message)
            prompt.add_answer(prompt.rejection, self.here, {})
            self.report(prompt, rules.refused(prompt, prompt.rejection, session))
            self._matcher.reject(session, prompt)
        else:
            prompt.message_id = v2.decode_message_id(message.get("result"))
            self.report(prompt, [rules.NO_MESSAGE_ID] if prompt.message_id is None else [])
            self._matcher.ack(session, prompt)

    def _closed(self, session: WorkSession, request: Request) -> None:
        if session.close is not request or not rules.shows_all_since(self, request.at):
            return
        session.closed, work = self.here, session.work
        if work and session.state == "active" and self.sessions.knows_state(session):
            self.report(work, [rules.CLOSED_AT_WORK])
        session.state = "idle"
        self._matcher.give_up(session, excused=True)

    # The end of the log

    def give_up_prompt(self, turn: WireTurn, *, excused: bool) -> None:
        assert isinstance(turn, Prompt)
        lost = not self.sessions.whole_since(turn.start.frame)
        faults = endings.unanswered(turn, self.here, "ACP-answer", "response", frames_lost=lost)
        self.report(turn, () if excused else faults)
        self._matcher.do_without_response(self.sessions.named(turn.session), turn)

    def give_up_turns(self) -> None:
        for session in self.sessions.by_id.values():
            may_be_lost = self.excused_up_to >= max(session.seen_at, 1)
            excused = may_be_lost or not self.agent_seen
            self._matcher.give_up(session, excused=excused)
