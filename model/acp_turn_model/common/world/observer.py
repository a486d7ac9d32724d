"""The properties, exactly. The observer sees frames, timers and outcomes, and keeps its own notes.

It looks at the client's variables only once they are the caller's outcome, so no rule can satisfy a
property by setting a flag. It also leaves the stop-reason tables alone, and states what it expects.
"""

from typing import get_args

from acp_turn_model.common.vocabulary import Answer, Cause, StopCondition, Trigger, Verdict
from acp_turn_model.language.domains import Frame
from acp_turn_model.language.parts import Observer as Notes
from acp_turn_model.language.parts import (
    choice,
    count,
    flag,
    total,
)

LIMITS = ("max_total_turns", "max_total_tokens", "token_budget", "compaction_failed")


class Observer(Notes):
    # The current event. `stale` is an earlier turn's, and `ending` may end the grace. Before it
    # ends, `evidence` must be delivered and `halting` must cancel the engine.
    handling = choice("other", "stale", "ending", "evidence", "halting", scratch=True)

    # The client's latest turn
    must_end = flag()  # `turn-ends` holds if this cannot stay true for ever
    sealed = flag(True)
    first_trigger = choice("none", *get_args(Trigger))
    cancel_duty = choice("none", "owed", "met")  # then `owed`, then `met`
    armed_ms = total("grace", "drain", most="cleanup")
    unanswered = count("longest_queue")
    read_answer = choice(*get_args(Answer))
    read_cause = choice("none", *get_args(Cause))
    read_usage = choice("unavailable", "token_usage", "response")
    read_tools = choice("none", "open", "closed")
    given_verdict = choice("none", *get_args(Verdict))
    given_condition = choice("none", *get_args(StopCondition))

    # The agent's latest turn
    heard_cancel = flag()
    engine_cause = choice("none", *get_args(Cause))

    def begin(self, kind: str) -> None:
        self.handling = kind

    def end(self) -> None:
        if self.handling == "evidence":
            self.breaks("evidence-kept", "An update that was read is not added to the evidence.")
        elif self.handling == "halting":
            self.breaks("agent-tidy", "The agent has read a cancel, and lets its engine run on.")
        self.handling = "other"

    def saw_effect(self) -> None:
        if self.handling == "stale":
            self.breaks("turns-apart", "An event of an earlier turn acts on this one.")

    # At the client

    def saw_prompt(self, overlapping: bool, has_wall: bool) -> None:
        if overlapping:
            self.breaks("turns-apart", "A turn begins before the last one is done.")
        self.must_end = has_wall
        self.sealed = False
        self.first_trigger = "none"
        self.cancel_duty = "none"
        self.armed_ms = 0
        self.read_answer = "none"
        self.read_cause = "none"
        self.read_usage = "unavailable"
        self.read_tools = "none"
        self.given_verdict = "none"
        self.given_condition = "none"

    def saw_trigger(self, by: str) -> None:
        if not self.sealed and self.first_trigger == "none":
            self.first_trigger = by
            self.must_end = True
            if self.cancel_duty == "none":
                self.cancel_duty = "owed"

    def saw_cancel_queued(self) -> None:
        self.saw_effect()
        if self.cancel_duty == "met":
            self.breaks("one-cancel", "The turn needs no further cancel, but one is queued.")
        self.cancel_duty = "met"

    def saw_withdrawal(self) -> None:
        self.saw_effect()
        self.cancel_duty = "met"
        self.begin("ending")

    def saw_local_cancellation(self) -> None:
        self.saw_effect()
        if self.cancel_duty == "owed":
            self.breaks(
                "one-cancel", "The client cancels its own tasks, and has not told the agent."
            )

    def saw_armed(self, timer: str) -> None:
        self.saw_effect()
        if timer in ("grace", "drain") and self.first_trigger != "none":
            armed = self.armed_ms + (
                self.settings.grace if timer == "grace" else self.settings.drain
            )
            if armed > self.settings.cleanup:
                self.breaks("within-budget", "The timers armed since the trigger exceed `cleanup`.")
                self.armed_ms = self.settings.cleanup
            else:
                self.armed_ms = armed

    def saw_read(self, frame: Frame, current: bool) -> None:
        if frame.kind == "permission_request":
            self.unanswered += 1
        if not current:
            self.begin("stale")
        elif not self.sealed:
            if frame.kind in ("content", "tool_open", "tools_closed", "spend"):
                self.begin("evidence")
            if frame.kind == "tool_open":
                self.read_tools = "open"
            elif frame.kind == "tools_closed":
                self.read_tools = "closed"
            elif frame.kind == "spend":
                self.read_usage = "token_usage"
            elif frame.kind in ("answer", "bare_answer"):
                self.begin("ending")
                self.read_answer = frame.answer
                self.read_cause = frame.cause
                if frame.kind == "answer":
                    self.read_usage = "response"

    def saw_delivery(self) -> None:
        self.saw_effect()
        if self.sealed:
            self.breaks("evidence-kept", "An update is added to evidence that was sealed.")
        elif self.handling == "evidence":
            self.handling = "other"

    def saw_permissions_answered(self, count: int, choice: str) -> None:
        if choice == "chosen" and self.first_trigger != "none":
            self.breaks("permissions-answered", "A grant can be queued after the trigger.")
        if count > self.unanswered:
            self.breaks("permissions-answered", "A request is answered twice.")
        else:
            self.unanswered -= count

    def saw_seal(self) -> None:
        self.saw_effect()
        if not self.sealed and self.handling != "ending" and self.first_trigger != "none":
            self.breaks(
                "grace-kept",
                "The evidence is sealed within the grace, so the agent's answer and usage will be "
                "dropped.",
            )
        self.sealed = True

    def saw_finish(self) -> None:
        self.saw_seal()
        self.must_end = False
        self.armed_ms = 0
        self.given_verdict = self.client["verdict"]
        self.given_condition = self.client["stop_condition"]

    # At the agent

    def saw_engine_start(self, overlapping: bool) -> None:
        if overlapping:
            self.breaks("turns-apart", "A prompt displaces one that has not been answered.")
        self.heard_cancel = False
        self.engine_cause = "none"

    def saw_cancel_read(self, current: bool, engine_runs: bool) -> None:
        if engine_runs and not self.heard_cancel:
            self.begin("halting")
        if not current:
            self.breaks("turns-apart", "The cancel of another turn reaches this one.")
        self.heard_cancel = True
        self.engine_cause = "none"

    def saw_engine_cancelled(self) -> None:
        self.handling = "other"
        if not self.heard_cancel:
            self.breaks("turns-apart", "The agent cancels a turn for which it has read no cancel.")

    def saw_engine_stop(self, cause: str) -> None:
        if not self.heard_cancel:
            self.engine_cause = cause

    def saw_answer_queued(self, answer: str, cause: str, open_tools: int) -> None:
        if open_tools > 0:
            self.breaks("agent-tidy", "The agent answers with a tool call still open.")
        if self.heard_cancel:
            if answer != "cancelled":
                self.breaks(
                    "cancel-answered", "The agent has read a cancel, but answers otherwise."
                )
        elif answer == "cancelled" and self.engine_cause != "cancelled":
            self.breaks("turns-apart", "The agent answers `cancelled` with no cancel read.")
        elif self.engine_cause in LIMITS:
            if answer == "end_turn":
                self.breaks(
                    "limits-told", "A limit stopped the engine, but the answer is `end_turn`."
                )
            elif answer not in ("max_tokens", "max_turn_requests"):
                self.breaks("limits-told", "A limit stopped the engine, but the answer names none.")
            if cause != self.engine_cause:
                self.breaks("exact-cause", "The snapshot does not name the limit that was reached.")
        elif answer == "end_turn" and self.engine_cause not in ("done", "depth_limit"):
            self.breaks(
                "success-earned", "The engine did not finish, but the answer is `end_turn`."
            )
        self.heard_cancel = False
        self.engine_cause = "none"

    # In every state

    def check_debts(self) -> None:
        if self.cancel_duty == "owed":
            self.breaks("one-cancel", "The turn was triggered, and no cancel is queued.")
        if self.unanswered > 0 and (self.sealed or self.first_trigger != "none"):
            self.breaks("permissions-answered", "The turn is ending, and a request has no answer.")

    def check_wait(self, bounded: bool) -> None:
        if self.first_trigger != "none" and not bounded:
            self.breaks("within-budget", "The turn was triggered, and no timer bounds the wait.")

    def check_outcome(self) -> None:
        if self.given_verdict == "none":
            self.breaks("success-earned", "The turn is done, and has no verdict.")
        elif self.given_verdict == "completed" and not self.finished_its_work():
            self.breaks("success-earned", "The verdict is `completed`, but the work was cut short.")
        if (
            self.client["verdict"] != self.given_verdict
            or self.client["stop_condition"] != self.given_condition
        ):
            self.breaks("evidence-kept", "The outcome changes after the caller has it.")

        if self.first_trigger in ("wall", "idle") and self.client["verdict"] != "timed_out":
            self.breaks("timeout-stays", "A deadline passed, but the verdict is not `timed_out`.")
        if self.first_trigger == "none" and self.read_cause in LIMITS and not self.names_limit():
            self.breaks("exact-cause", "The snapshot named a limit, and the outcome does not.")

        if self.client["usage"] != self.read_usage:
            if self.read_usage == "unavailable":
                self.breaks("nothing-invented", "The outcome has usage, but no spend was read.")
            else:
                self.breaks("evidence-kept", "The usage that was read is not in the outcome.")
        if self.client["answer"] != self.read_answer or self.client["cause"] != self.read_cause:
            if self.client["answer"] != "none":
                self.breaks("nothing-invented", "The outcome has an answer that was not read.")
            if self.read_answer != "none":
                self.breaks("evidence-kept", "The answer that was read is not in the outcome.")
        if self.client["tools"] != self.read_tools:
            if self.client["tools"] == "closed" or self.read_tools == "none":
                self.breaks(
                    "nothing-invented", "A tool has a status that the agent did not give it."
                )
            else:
                self.breaks("evidence-kept", "A tool update that was read is not in the outcome.")

    def finished_its_work(self) -> bool:
        return self.first_trigger == "none" and self.read_answer == "end_turn"

    def names_limit(self) -> bool:
        return self.client["verdict"] == "truncated" and self.client["stop_condition"] == (
            "max_turns"
            if self.read_cause == "max_total_turns"
            else "max_output_tokens"
            if self.read_cause == "token_budget"
            else self.read_cause
        )
