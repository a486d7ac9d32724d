"""The properties of the agent's conduct, exactly. It works as `client_observer.py` does."""

from typing import get_args

from acp_turn_model.common.vocabulary import Cause
from acp_turn_model.common.world.words import LIMITS
from acp_turn_model.language.parts import Observer, choice, flag


class AgentObserver(Observer):
    # The current event
    agent_duty = choice(
        "none", "start_or_refuse", "halt", "send", "withdraw", "answer", scratch=True
    )
    may_leave_engine = flag(scratch=True)

    # The latest turn
    prompt_open = flag()
    heard_cancel = flag()
    engine_cause = choice("none", *get_args(Cause))
    close_owed = flag()

    def expect_of_agent(self, duty: str) -> None:
        self.agent_duty = duty

    def agent_meets(self, duty: str) -> None:
        if self.agent_duty == duty:
            self.agent_duty = "none"

    def end_agent_duty(self) -> None:
        if self.agent_duty == "start_or_refuse":
            self.breaks("one-answer", "The agent has a prompt before it, and does nothing.")
        elif self.agent_duty == "halt":
            self.breaks("agent-tidy", "The agent has read a cancel, and lets its engine run on.")
        elif self.agent_duty == "send":
            self.breaks("updates-sent", "The engine's update or request is dropped.")
        elif self.agent_duty == "withdraw":
            self.breaks("agent-tidy", "Nobody waits for the request, and the client is not told.")
        elif self.agent_duty == "answer" and self.prompt_open:
            self.breaks("one-answer", "The engine has stopped, and the prompt is not answered.")
        self.agent_duty = "none"

    # Events

    def saw_cancel_read(self, current: bool, engine_runs: bool) -> None:
        """`$/cancel_request`, `session/close` and the end of the client's output count too."""
        if self.prompt_open and current:
            if engine_runs and not self.heard_cancel:
                self.agent_duty = "halt"
            self.heard_cancel = True
            self.engine_cause = "none"

    def saw_engine_stop(self, cause: str) -> None:
        if not self.heard_cancel:
            self.engine_cause = cause

    def saw_agent_grace_expire(self) -> None:
        self.may_leave_engine = self.heard_cancel

    def saw_close_read(self) -> None:
        self.close_owed = True

    def saw_agent_replaced(self) -> None:
        self.prompt_open = False
        self.heard_cancel = False
        self.engine_cause = "none"
        self.close_owed = False

    # Outputs

    def saw_engine_start(self, busy: bool) -> None:
        if self.agent_duty != "start_or_refuse":
            self.breaks("one-answer", "The engine is started with no prompt to work on.")
        elif busy:
            self.breaks("turns-apart", "A prompt is started while the last one's work goes on.")
        self.agent_meets("start_or_refuse")
        self.prompt_open = True
        self.heard_cancel = False
        self.engine_cause = "none"

    def saw_prompt_refused(self, busy: bool) -> None:
        if self.agent_duty != "start_or_refuse":
            self.breaks("one-answer", "The agent refuses a prompt that is not waiting for that.")
        elif not busy:
            self.breaks("session-free", "The agent has no work, yet it refuses the prompt.")
        self.agent_meets("start_or_refuse")

    def saw_engine_cancelled(self) -> None:
        self.agent_meets("halt")
        if self.prompt_open and not self.heard_cancel:
            self.breaks("turns-apart", "The agent cancels a turn for which it has read no cancel.")

    def saw_output_sent(self, current: bool) -> None:
        if not current:
            self.breaks("turns-apart", "The agent sends an update of an earlier turn.")
        elif self.agent_duty != "send":
            self.breaks("updates-sent", "An update is sent twice, or after the engine's turn.")
        self.agent_meets("send")

    def saw_request_withdrawn(self) -> None:
        if self.agent_duty != "withdraw":
            self.breaks("agent-tidy", "The agent withdraws a request that it has not dropped.")
        self.agent_meets("withdraw")

    def saw_tools_closed(self, engine_runs: bool) -> None:
        if engine_runs and not self.heard_cancel:
            self.breaks("agent-tidy", "A tool call is reported as failed while it still runs.")

    def saw_answer_queued(self, answer: str, cause: str, tool_open: bool, runs: bool) -> None:
        if not self.prompt_open:
            self.breaks("one-answer", "The prompt is answered a second time.")
        elif runs and not self.may_leave_engine:
            self.breaks("answer-follows", "The agent answers while its engine is still at work.")
        elif self.heard_cancel:
            if answer != "cancelled":
                self.breaks(
                    "cancel-answered", "The agent has read a cancel, but answers otherwise."
                )
            elif cause != "cancelled":
                self.breaks("answer-follows", "The snapshot does not say that it was cancelled.")
        else:
            self.check_answer(answer, cause)
        if tool_open:
            self.breaks("agent-tidy", "The agent answers with a tool call still open.")
        self.prompt_open = False
        self.heard_cancel = False
        self.engine_cause = "none"

    def check_answer(self, answer: str, cause: str) -> None:
        if answer == "cancelled" and self.engine_cause != "cancelled":
            self.breaks("turns-apart", "The agent answers `cancelled` with no cancel read.")
        elif self.engine_cause in LIMITS:
            if answer == "end_turn":
                self.breaks(
                    "limits-told", "A limit stopped the engine, but the answer is `end_turn`."
                )
            elif answer != ("max_turn_requests" if self.counts_requests() else "max_tokens"):
                self.breaks("limits-told", "The answer does not name the limit that was reached.")
        elif self.engine_cause in ("done", "depth_limit"):
            if answer != "end_turn":
                self.breaks("answer-follows", "The engine finished, but the answer says otherwise.")
        elif answer == "end_turn":
            self.breaks(
                "success-earned", "The engine did not finish, but the answer is `end_turn`."
            )
        elif answer != self.engine_cause:
            self.breaks("answer-follows", "The answer does not say why the engine stopped.")
        if cause != self.engine_cause:
            if self.engine_cause in LIMITS:
                self.breaks("exact-cause", "The snapshot does not name the limit that was reached.")
            else:
                self.breaks("answer-follows", "The snapshot does not name the engine's cause.")

    def counts_requests(self) -> bool:
        return self.engine_cause == "max_total_turns"

    def saw_close_answered(self) -> None:
        if not self.close_owed:
            self.breaks("close-answered", "The agent responds to a close that is not waiting.")
        elif self.prompt_open:
            self.breaks("close-answered", "The close is answered ahead of the prompt.")
        self.close_owed = False

    # In every state

    def check_close(self) -> None:
        if self.close_owed and not self.prompt_open:
            self.breaks("close-answered", "No prompt is open, and the close has no response.")
