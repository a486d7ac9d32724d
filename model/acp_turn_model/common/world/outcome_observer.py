"""The properties of the client's outcome, exactly.

The observer notes what the client reads, and looks at the table's variables only once they are the
caller's outcome. It leaves the stop-reason tables alone, and says what each ending means.
"""

from typing import get_args

from acp_turn_model.common.vocabulary import Answer, Cause, Trigger, UsageSource
from acp_turn_model.common.world.words import LIMITS
from acp_turn_model.language.domains import Frame
from acp_turn_model.language.parts import Observer, choice, flag


class OutcomeObserver(Observer):
    collecting = flag()
    first_trigger = choice("none", *get_args(Trigger))
    read_answer = choice(*get_args(Answer))
    read_cause = choice("none", *get_args(Cause))
    read_usage = choice("unavailable", *(u for u in get_args(UsageSource) if u != "unavailable"))
    read_tools = choice("none", "open", "closed")

    def saw_new_turn(self) -> None:
        self.collecting = True
        self.first_trigger = "none"
        self.read_answer = "none"
        self.read_cause = "none"
        self.read_usage = "unavailable"
        self.read_tools = "none"

    def saw_stop_asked(self, by: str) -> None:
        if self.collecting and self.first_trigger == "none":
            self.first_trigger = by

    def saw_evidence(self, frame: Frame) -> None:
        if self.collecting:
            if frame.kind == "tool_open":
                self.read_tools = "open"
            elif frame.kind == "tools_closed":
                self.read_tools = "closed"
            elif frame.kind == "spend":
                self.read_usage = "token_usage"
            elif frame.kind == "metered" and self.read_usage == "unavailable":
                self.read_usage = "update_meta"

    def saw_answer(self, answer: str, cause: str, usage: bool) -> None:
        if self.collecting:
            self.read_answer = answer
            self.read_cause = cause
        if usage:
            self.saw_usage()

    def saw_usage(self) -> None:
        if self.collecting:
            self.read_usage = "response"

    def saw_evidence_sealed(self) -> None:
        self.collecting = False

    # In every state in which the caller has the outcome, so that it can never change

    def check_outcome(self) -> None:
        self.check_verdict(self.client["verdict"])
        self.check_condition(self.client["stop_condition"])
        self.check_evidence()

    def check_verdict(self, verdict: str) -> None:
        if verdict == "none":
            self.breaks("success-earned", "The turn is done, and has no verdict.")
        elif self.timed_out() and verdict != "timed_out":
            self.breaks("timeout-stays", "A deadline passed, but the verdict is not `timed_out`.")
        if verdict == "completed" and not self.finished():
            self.breaks("success-earned", "The verdict is `completed`, but the work was cut short.")
        elif self.finished() and verdict != "completed":
            self.breaks("verdict-follows", "The agent finished its work, and is not credited.")
        elif self.limit_named() and verdict != "truncated":
            self.breaks("exact-cause", "The snapshot named a limit, and the verdict does not.")
        elif (verdict == "timed_out") != self.timed_out():
            self.breaks("verdict-follows", "`timed_out` is for a deadline, and for nothing else.")
        elif (verdict == "truncated") != self.cut_short():
            self.breaks("verdict-follows", "`truncated` is for a limit, and for nothing else.")
        elif (verdict == "refused") != self.agent_says("refusal"):
            self.breaks("verdict-follows", "`refused` is for a refusal, and for nothing else.")
        elif (verdict == "cancelled") != (self.called_off() or self.agent_gave_up()):
            self.breaks("verdict-follows", "`cancelled` is for a cancel, and for nothing else.")
        elif (verdict == "failed") != (self.agent_says("error") or self.agent_says("none")):
            self.breaks("verdict-follows", "`failed` is for an error or a lost agent, and no more.")

    def check_condition(self, condition: str) -> None:
        if self.client["trigger"] != self.first_trigger:
            self.breaks("verdict-follows", "The outcome's trigger is not what stopped the turn.")
        if self.limit_named() and not self.is_true(condition):
            self.breaks("exact-cause", "The snapshot named a limit, and the outcome does not.")
        elif not self.is_true(condition):
            self.breaks("verdict-follows", "The stop condition is not what happened.")

    def check_evidence(self) -> None:
        if self.client["usage"] != self.read_usage:
            if self.read_usage == "unavailable":
                self.breaks("nothing-invented", "The outcome has usage, but no spend was read.")
            else:
                self.breaks("evidence-kept", "The usage that was read is not in the outcome.")
        if self.client["answer"] != self.read_answer or self.client["cause"] != self.read_cause:
            if self.read_answer == "none":
                self.breaks("nothing-invented", "The outcome has an answer or cause never read.")
            else:
                self.breaks("evidence-kept", "The answer that was read is not in the outcome.")
        if self.client["tools"] != self.read_tools:
            if self.client["tools"] == "closed" or self.read_tools == "none":
                self.breaks(
                    "nothing-invented", "A tool has a status that the agent did not give it."
                )
            else:
                self.breaks("evidence-kept", "A tool update that was read is not in the outcome.")

    # What happened

    def timed_out(self) -> bool:
        return self.first_trigger in ("wall", "idle")

    def called_off(self) -> bool:
        return self.first_trigger in ("user", "abort")

    def limit_named(self) -> bool:
        return self.first_trigger == "none" and self.read_cause in LIMITS

    def agent_says(self, ending: str) -> bool:
        """The client left the turn alone, and this is the agent's account of it."""
        return (
            self.first_trigger == "none"
            and self.read_cause not in LIMITS
            and ending == (self.read_cause if self.admits_failure() else self.read_answer)
        )

    def admits_failure(self) -> bool:
        return self.read_answer == "end_turn" and self.read_cause in (
            "error",
            "refusal",
            "cancelled",
        )

    def finished(self) -> bool:
        return self.agent_says("end_turn")

    def cut_short(self) -> bool:
        return (
            self.limit_named()
            or self.agent_says("max_tokens")
            or self.agent_says("max_turn_requests")
        )

    def agent_gave_up(self) -> bool:
        return self.agent_says("cancelled") or self.agent_says("error_cancelled")

    def ran_into(self, limit: str) -> bool:
        return self.limit_named() and self.read_cause == limit

    def is_true(self, condition: str) -> bool:
        """Each stop condition is a claim about the turn, and exactly one of them is true."""
        return (
            (condition == "none" and self.finished())
            or (condition == "wall_timeout" and self.first_trigger == "wall")
            or (condition == "idle_timeout" and self.first_trigger == "idle")
            or (condition == "user_cancelled" and self.first_trigger == "user")
            or (condition == "aborted" and self.first_trigger == "abort")
            or (condition == "max_turns" and self.ran_into("max_total_turns"))
            or (condition == "max_turns" and self.agent_says("max_turn_requests"))
            or (condition == "max_output_tokens" and self.ran_into("token_budget"))
            or (condition == "max_output_tokens" and self.agent_says("max_tokens"))
            or (condition in ("max_total_tokens", "compaction_failed") and self.ran_into(condition))
            or (condition == "refusal" and self.agent_says("refusal"))
            or (condition == "agent_cancelled" and self.agent_gave_up())
            or (condition == "agent_error" and self.agent_says("error"))
            or (condition == "connection_lost" and self.agent_says("none"))
            or (condition == "unknown_stop_reason" and self.agent_says("unrecognised"))
        )
