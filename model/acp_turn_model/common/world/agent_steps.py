"""All that can happen to the agent: its reader, its engine, and peers that are not ours.

The client's properties assume no step here to be fair, so the agent may be deaf or slow for ever.
"""

from typing import get_args

from acp_turn_model.common.vocabulary import Answer, Cause
from acp_turn_model.common.world.agent_outputs import AgentOutputs
from acp_turn_model.language.parts import only_if, step

PLAIN_UPDATES = ("occupancy", "content", "spend", "metered")


class AgentSteps(AgentOutputs):
    def engine_can_write(self) -> bool:
        return self.engine == "running" and self.agent_can_write()

    def session_open(self) -> bool:
        return self.agent["close_request"] == "none"

    def listening(self) -> bool:
        return self.client_output_open and self.engine != "gone"

    # Whether a frame of this turn is about the work that the engine has.
    def concerns_work(self, turn: int) -> bool:
        return turn == self.serving

    # Whether this work may use tools, ask and stop for any cause. If not, it only runs and ends.
    def has_full_range(self) -> bool:
        return True

    def close_is_due(self) -> bool:
        return self.agent["close_request"] == "pending" and self.agent["state"] in (
            "idle",
            "answered",
            "abandoned",
        )

    def end_agent_event(self) -> None:
        if self.cancel_raised:
            self.cancel_raised = False
            self.agent.fire("cancel")
        self.agent_notes.end_agent_duty()

    # The reader

    @step("agent", "The agent reads {frame}.", takes="to_agent", fair="peers")
    def agent_reads(self) -> None:
        only_if(len(self.to_agent) > 0 and self.engine != "gone")
        frame = self.to_agent.pop(0)
        self.event_turn = frame.turn
        current = self.concerns_work(frame.turn)
        if frame.kind == "permission_answer" and current and self.awaited > 0:
            self.awaited = 0 if frame.choice == "cancelled" else self.awaited - 1
        if self.session_open():
            if frame.kind == "prompt":
                self.agent_notes.expect_of_agent("start_or_refuse")
            elif frame.kind == "cancel":
                self.agent_notes.saw_cancel_read(current, self.engine == "running")
            self.agent.read(frame, "current" if current else "earlier")
            self.end_agent_event()
        elif frame.kind == "prompt":  # The session is unknown by now.
            self.reject_prompt(frame.turn)

    @step("link", "The client's output ends, though it can still read.", unusual=True)
    def client_output_ends(self) -> None:
        only_if(self.listening() and len(self.to_agent) == 0)
        self.client_output_open = False
        self.agent_notes.saw_cancel_read(True, self.engine == "running")
        self.agent.fire("output_ended")
        self.end_agent_event()

    # The engine

    @step("engine", "The engine sends an update: {kind}.", kind=PLAIN_UPDATES)
    def update(self, kind: str) -> None:
        only_if(self.engine_can_write() and self.has_full_range())
        self.emit(kind, self.serving)

    @step("engine", "The engine opens a tool call.")
    def open_tool(self) -> None:
        only_if(self.engine_can_write() and self.tools_opened < self.settings.tools)
        only_if(self.has_full_range())
        self.tools_opened += 1
        self.tools_open += 1
        self.emit("tool_open", self.serving)

    @step("engine", "The engine reports progress on a tool call.")
    def report_progress(self) -> None:
        only_if(self.engine_can_write() and self.tools_open > 0)
        self.emit("tool_open", self.serving)

    @step("engine", "The engine closes a tool call.")
    def close_tool(self) -> None:
        only_if(self.engine_can_write() and self.tools_open > 0)
        self.tools_open -= 1
        self.emit("tool_open" if self.tools_open > 0 else "tools_closed", self.serving)

    @step("engine", "The engine asks for permission.")
    def ask(self) -> None:
        only_if(self.engine_can_write() and self.requests_made < self.settings.permissions)
        only_if(self.has_full_range())
        self.requests_made += 1
        self.awaited += 1
        self.emit("permission_request", self.serving)

    @step("engine", "The engine stops waiting for its permission answer.")
    def give_up_request(self) -> None:
        only_if(self.engine_can_write() and self.awaited > 0)
        self.awaited -= 1
        self.drop_request()

    @step("engine", "The engine stops: {cause}.", fair="peers", cause=get_args(Cause))
    def engine_stops(self, cause: str) -> None:
        only_if(self.engine_can_write() and (self.awaited == 0 or self.told_to_stop))
        only_if(cause == "done" or self.has_full_range())
        self.drop_all_requests()
        self.engine = "stopped"
        self.told_to_stop = False
        self.agent_notes.saw_engine_stop(cause)
        self.agent.fire("engine_stopped", cause=cause)
        self.end_agent_event()

    @step("agent", "The agent's updates are written.", fair="peers")
    def flush(self) -> None:
        only_if(self.engine == "stopped" and self.agent_can_write())
        self.agent_notes.expect_of_agent("answer")
        self.agent.fire("flushed")
        self.end_agent_event()

    @step("clock", "The agent's own grace runs out, with its engine stuck.", fair="agent")
    def agent_grace_expires(self) -> None:
        only_if(self.agent["state"] == "cancelling" and self.engine_can_write())
        self.drop_all_requests()
        self.agent_notes.saw_agent_grace_expire()
        self.agent.fire("grace_expired")
        self.end_agent_event()

    @step("engine", "The engine that was abandoned stops at last.")
    def abandoned_engine_stops(self) -> None:
        only_if(self.engine == "abandoned" and self.agent_can_write())
        self.engine = "off"
        self.told_to_stop = False
        self.agent.fire("engine_stopped", cause="cancelled")
        self.end_agent_event()

    @step("engine", "A task that outlived the engine sends an update.")
    def late_update(self) -> None:
        only_if(self.serving > 0 and self.engine != "running" and self.agent_can_write())
        self.emit("content", self.serving)

    @step("engine", "A task of an earlier turn sends an update.")
    def stale_update(self) -> None:
        only_if(self.served_before > 0 and self.serving > 0 and self.agent_can_write())
        self.emit("content", self.served_before)

    def emit(self, kind: str, turn: int) -> None:
        self.event_kind = kind
        self.event_turn = turn
        if turn == self.serving and self.engine == "running":
            self.agent_notes.expect_of_agent("send")
        self.agent.fire("engine_output", turn="current" if turn == self.serving else "earlier")
        self.end_agent_event()

    def drop_all_requests(self) -> None:
        if self.awaited > 0:
            self.awaited = 0
            self.drop_request()  # One stands for them all.

    def drop_request(self) -> None:
        if self.client_output_open:
            self.agent_notes.expect_of_agent("withdraw")
            self.agent.fire("request_dropped")
            self.end_agent_event()

    # Peers that do not follow our tables

    @step(
        "agent",
        "Another make of agent answers {answer}, with no usage (cause: {cause}).",
        unusual=True,
        only=lambda answer, cause: cause == "none" or answer == "end_turn",
        answer=get_args(Answer)[1:],
        cause=("none", *get_args(Cause)),
    )
    def stranger_answers(self, answer: str, cause: str) -> None:
        only_if(self.engine_can_write() and self.has_full_range())
        self.send_ending(answer, cause, False)
        self.forget_agent()

    def forget_agent(self) -> None:
        """Our agent takes no further part, so runs that differ only in its past become one."""
        self.agent_notes.saw_agent_replaced()
        self.engine = "gone"
        self.told_to_stop = False
        self.serving = 0
        self.served_before = 0
        self.tools_opened = 0
        self.tools_open = 0
        self.requests_made = 0
        self.awaited = 0
        self.client_output_open = True

    @step("agent", "Another make of client sends a second prompt in mid-turn.", unusual=True)
    def stranger_prompts(self) -> None:
        only_if(self.listening() and self.session_open() and self.engine != "off")
        self.agent_notes.expect_of_agent("start_or_refuse")
        self.agent.fire("prompt")
        self.end_agent_event()

    @step("agent", "Another make of client sends its cancel a second time.", unusual=True)
    def stranger_cancels(self) -> None:
        only_if(self.listening() and self.session_open() and self.told_to_stop)
        self.agent_notes.saw_cancel_read(True, self.engine == "running")
        self.agent.fire("cancel")
        self.end_agent_event()

    @step("user", "Another make of client sends `$/cancel_request` for the prompt.", unusual=True)
    def stranger_cancels_request(self) -> None:
        only_if(self.listening() and self.session_open() and self.serving > 0)
        self.agent_notes.saw_cancel_read(True, self.engine == "running")
        self.agent.fire("cancel_request")
        self.end_agent_event()

    @step("user", "The agent reads `session/close`.", unusual=True)
    def close_session(self) -> None:
        only_if(self.listening() and self.session_open())
        self.agent_notes.saw_close_read()
        self.agent_notes.saw_cancel_read(True, self.engine == "running")
        self.agent.fire("close")
        self.end_agent_event()

    @step("agent", "The agent turns to the close.", urgent=True)
    def finish_close(self) -> None:
        only_if(self.close_is_due())
        self.agent.fire("close_due")
        self.end_agent_event()
