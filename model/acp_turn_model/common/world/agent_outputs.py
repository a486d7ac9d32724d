"""The agent's surroundings, and what each output of its table does to them."""

from acp_turn_model.common.world.agent_observer import AgentObserver
from acp_turn_model.common.world.wires import Wires
from acp_turn_model.common.world.words import UPDATE_KINDS
from acp_turn_model.language.domains import Frame
from acp_turn_model.language.parts import choice, count, flag


class AgentOutputs(Wires):
    agent_notes: AgentObserver

    serving = count("turns")  # the turn of the latest prompt that started the engine
    served_before = count("turns")
    # An engine that has `stopped` is `off` once its answer is queued. One that is still running
    # when the answer is queued is `abandoned`. It is `gone` once the agent has died, or
    # another make of agent has answered in its place.
    engine = choice("off", "running", "stopped", "abandoned", "gone")
    told_to_stop = flag()
    tools_opened = count("tools")
    tools_open = count("tools")
    requests_made = count("permissions")
    awaited = count("permissions")  # the requests whose answers the engine waits for

    # The frame that the current event is about, and what the event leads to
    event_kind = choice("none", "permission_request", *UPDATE_KINDS, scratch=True)
    event_turn = count("turns", scratch=True)
    cancel_raised = flag(scratch=True)
    prompts_refused = count(2, scratch=True)
    closes_answered = count(2, scratch=True)

    def agent_sends(self, frame: Frame) -> None:
        self.to_client.append(frame)

    def agent_start_engine(self) -> None:
        self.agent_notes.saw_engine_start(self.engine != "off")
        self.served_before = self.serving
        self.serving = self.event_turn
        self.engine = "running"
        self.told_to_stop = False

    def agent_stop_engine(self) -> None:
        self.agent_notes.saw_engine_cancelled()
        self.told_to_stop = self.engine in ("running", "abandoned")

    def agent_refuse(self) -> None:
        self.agent_notes.saw_prompt_refused(self.engine != "off")
        self.prompts_refused += 1
        if self.event_turn > 0:  # Otherwise the prompt was another client's.
            self.reject_prompt(self.event_turn)

    def reject_prompt(self, turn: int) -> None:
        self.agent_sends(Frame("bare_answer", turn, answer="error"))

    def agent_send(self) -> None:
        if self.event_kind != "none":
            self.agent_notes.saw_output_sent(self.event_turn == self.serving)
            self.agent_sends(Frame(self.event_kind, self.event_turn))

    def agent_withdraw_request(self) -> None:
        self.agent_notes.saw_request_withdrawn()
        self.agent_sends(Frame("withdrawal", self.serving))

    def agent_close_tools(self) -> None:
        if self.tools_open > 0:
            self.agent_notes.saw_tools_closed(self.engine == "running")
            self.tools_open = 0
            self.agent_sends(Frame("tools_closed", self.serving))  # One stands for them all.

    def agent_send_answer(self, answer: str) -> None:
        self.agent_notes.saw_answer_queued(
            answer, self.agent["cause"], self.tools_open > 0, self.engine == "running"
        )
        if self.engine == "running":
            self.engine = "abandoned"
        elif self.engine == "stopped":
            self.engine = "off"
        self.tools_opened = 0
        self.tools_open = 0
        self.requests_made = 0
        self.send_ending(answer, self.agent["cause"], True)

    def send_ending(self, answer: str, cause: str, usage: bool) -> None:
        kind = "answer" if usage else "bare_answer"
        self.agent_sends(Frame(kind, self.serving, answer=answer, cause=cause))

    def agent_raise_cancel(self) -> None:
        self.cancel_raised = True

    def agent_answer_close(self) -> None:
        self.agent_notes.saw_close_answered()
        self.closes_answered += 1
