"""The properties that v2 adds for the agent, exactly: responses to prompts, and states."""

from acp_turn_model.common.world.agent_observer import AgentObserver
from acp_turn_model.language.parts import count, flag, overrides


class PromptObserver(AgentObserver):
    # The current event
    ack_due = flag(scratch=True)
    errors_due = count(2, scratch=True)
    state_due = flag(scratch=True)

    unresponded = count(2)  # prompts

    @overrides
    def end_agent_duty(self) -> None:
        if self.ack_due:
            self.breaks("one-response", "The agent turns to a prompt, and does not acknowledge it.")
        elif self.errors_due > 0:
            self.breaks("held-dropped", "A prompt that was cancelled is still held.")
        elif self.state_due:
            self.breaks("states-told", "The client is not told the session's state.")
        super().end_agent_duty()

    # Events

    @overrides
    def expect_of_agent(self, duty: str) -> None:
        super().expect_of_agent(duty)
        if duty == "start_or_refuse":
            self.unresponded += 1

    def saw_insertion(self, starts_work: bool) -> None:
        self.ack_due = True
        if starts_work:
            self.saw_work_chosen()

    def saw_work_chosen(self) -> None:
        self.agent_duty = "start_or_refuse"

    @overrides
    def saw_cancel_read(self, current: bool, engine_runs: bool) -> None:
        super().saw_cancel_read(current, engine_runs)
        self.errors_due = self.unresponded

    def saw_cancel_request_read(self) -> None:
        self.errors_due = 1 if self.unresponded > 0 else 0

    def saw_resume_read(self) -> None:
        self.state_due = True

    def saw_resumed(self, is_open: bool) -> None:
        if not is_open:
            self.breaks("session-free", "The session is resumed, yet it stays closed.")

    @overrides
    def saw_agent_replaced(self) -> None:
        super().saw_agent_replaced()
        self.unresponded = 0

    # Outputs

    @overrides
    def saw_engine_start(self, busy: bool) -> None:
        self.saw_work_chosen()  # In v2 an agent needs no prompt for that.
        super().saw_engine_start(busy)
        self.state_due = True

    def saw_prompt_held(self) -> None:
        self.agent_meets("start_or_refuse")

    def saw_response_queued(self, is_ack: bool) -> None:
        if is_ack:
            self.ack_due = False
        elif self.errors_due == 0:
            self.breaks("held-dropped", "A prompt is given up, though nothing cancelled it.")
        else:
            self.errors_due -= 1
        self.unresponded = self.unresponded - 1 if self.unresponded > 0 else 0

    def saw_state_reported(self, running: bool) -> None:
        if running != self.prompt_open:
            self.breaks("states-told", "The state that the agent reports is not the session's.")
        self.state_due = False

    # In every state

    def check_held(self, holding: int) -> None:
        if holding != self.unresponded:
            self.breaks("one-response", "A prompt is neither held nor has it had one response.")
