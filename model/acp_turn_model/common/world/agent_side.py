"""Everything around the agent's table: its reader, its engine, and peers that are not ours.

No step here is fair, so the agent may be deaf or slow for ever.
"""

from typing import get_args

from acp_turn_model.common.vocabulary import Cause
from acp_turn_model.common.world.wires import Wires
from acp_turn_model.language.domains import Frame
from acp_turn_model.language.parts import (
    choice,
    count,
    only_if,
    step,
)


class AgentSide(Wires):
    serving = count("turns")  # the turn of the latest prompt that started the engine
    served_before = count("turns")
    # Then `running`, and `stopped` until the answer is queued. `gone` once a stranger has answered.
    engine = choice("off", "running", "stopped", "gone")
    tools_opened = count("tools")
    tools_open = count("tools")
    requests_made = count("permissions")
    # The frame that the current event is about. Both are cleared before the step ends.
    event_kind = choice(
        "none",
        "content",
        "occupancy",
        "spend",
        "tool_open",
        "tools_closed",
        "permission_request",
        scratch=True,
    )
    event_turn = count("turns", scratch=True)

    def engine_can_write(self) -> bool:
        return self.engine == "running" and self.agent_can_write()

    def in_bounds(self, cause: str) -> bool:
        return (
            self.settings.all_causes > 0
            or cause == "done"
            or (cause in ("max_total_tokens", "error") and self.settings.all_frames == 0)
        )

    @step("agent", "The agent reads {frame}.", takes="to_agent")
    def agent_reads(self) -> None:
        only_if(len(self.to_agent) > 0 and self.engine != "gone")
        frame = self.to_agent.pop(0)
        self.event_turn = frame.turn
        if frame.kind == "prompt":
            self.agent.fire("prompt")
        elif frame.kind == "cancel":
            if self.engine != "off":
                self.observer.saw_cancel_read(frame.turn == self.serving, self.engine == "running")
            self.agent.fire("cancel")
            self.observer.end()
        self.event_turn = 0

    @step("engine", "The engine sends an update: {kind}.", kind=("occupancy", "content", "spend"))
    def update(self, kind: str) -> None:
        only_if((self.settings.all_frames > 0 or kind == "occupancy") and self.engine_can_write())
        self.emit(kind, self.serving)

    @step("engine", "The engine opens a tool call.")
    def open_tool(self) -> None:
        only_if(self.engine_can_write() and self.tools_opened < self.settings.tools)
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
        self.requests_made += 1
        self.emit("permission_request", self.serving)

    @step("engine", "The engine stops: {cause}.", cause=get_args(Cause))
    def engine_stops(self, cause: str) -> None:
        only_if(self.in_bounds(cause) and self.engine_can_write())
        self.engine = "stopped"
        self.tools_opened = 0
        self.requests_made = 0
        self.observer.saw_engine_stop(cause)
        self.agent.fire("engine_stopped", cause=cause)

    @step("agent", "The agent's updates are written.")
    def flush(self) -> None:
        only_if(self.engine == "stopped" and self.agent_can_write())
        self.agent.fire("flushed")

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
        self.agent.fire("engine_output", turn="current" if turn == self.serving else "earlier")
        self.event_kind = "none"
        self.event_turn = 0

    # Peers that do not follow our tables

    @step(
        "agent",
        "Another make of agent answers {answer}, with no usage (cause: {cause}).",
        answer=("end_turn", "max_tokens", "max_turn_requests", "error_cancelled", "unrecognised"),
        cause=("none", "max_total_turns"),
    )
    def stranger_answers(self, answer: str, cause: str) -> None:
        only_if(self.settings.all_frames > 0 and (cause == "none" or answer == "end_turn"))
        only_if(self.settings.all_causes > 0 or (cause == "none" and answer == "end_turn"))
        only_if(self.engine_can_write())
        self.engine = "gone"
        self.send_to_client(Frame("bare_answer", self.serving, answer=answer, cause=cause))
        self.serving = 0

    @step("agent", "Another make of client sends a second prompt in mid-turn.")
    def stranger_prompts(self) -> None:
        only_if(
            self.settings.all_frames > 0
            and self.connected
            and self.engine in ("running", "stopped")
        )
        self.agent.fire("prompt")

    @step("agent", "Another make of client sends its cancel a second time.")
    def stranger_cancels(self) -> None:
        only_if(
            self.settings.all_frames > 0 and self.connected and self.agent["state"] == "cancelling"
        )
        self.agent.fire("cancel")

    # What the outputs of the agent's rules do

    def agent_start_engine(self) -> None:
        self.observer.saw_engine_start(self.engine != "off")
        self.served_before = self.serving
        self.serving = self.event_turn
        self.engine = "running"

    def agent_stop_engine(self) -> None:
        self.observer.saw_engine_cancelled()

    def agent_refuse(self) -> None:
        if self.event_turn > 0:
            self.send_to_client(Frame("bare_answer", self.event_turn, answer="error"))

    def agent_send(self) -> None:
        if self.event_kind != "none":
            self.send_to_client(Frame(self.event_kind, self.event_turn))

    def agent_close_tools(self) -> None:
        if self.tools_open > 0:
            self.tools_open = 0
            self.send_to_client(Frame("tools_closed", self.serving))  # one stands for them all

    # No step raises the events of the rules that have these three outputs.

    def agent_raise_cancel(self) -> None:
        self.event_kind = "none"

    def agent_answer_close(self) -> None:
        self.event_kind = "none"

    def agent_withdraw_request(self) -> None:
        self.event_kind = "none"

    def agent_send_answer(self, answer: str) -> None:
        self.observer.saw_answer_queued(answer, self.agent["cause"], self.tools_open)
        self.engine = "off"
        self.tools_open = 0
        self.send_to_client(Frame("answer", self.serving, answer=answer, cause=self.agent["cause"]))
