"""The properties of the client's conduct, exactly.

The observer is told of events and outputs, and keeps its own notes. It never looks at the table's
variables, so no rule can satisfy a property by setting a flag. An event may lay a *duty* on the
client, which an output must meet before the event ends.
"""

from acp_turn_model.common.world.words import UPDATE_KINDS
from acp_turn_model.language.parts import Observer, choice, count, flag, total


class ClientObserver(Observer):
    # The current event
    duty = choice(
        "none", "run_or_refuse", "seal", "deliver", "keep_late", "ask_user", "pass_on_choice",
        "drop_request", "restart_drain", "end_drain",
        scratch=True,
    )  # fmt: skip
    stale = flag(scratch=True)  # it belongs to an earlier turn
    housekeeping = flag(scratch=True)  # it shows no progress by the agent
    may_seal = flag(scratch=True)
    may_abandon = flag(scratch=True)

    # The latest turn
    must_end = flag()  # `turn-ends` holds if this cannot stay true for ever
    wall_set = flag()
    sealed = flag(True)
    triggered = flag()
    answer_owed = flag()
    cancel_duty = choice("none", "owed", "met")
    armed_ms = total("grace", "drain", most="cleanup")  # since the trigger
    unanswered = count("longest_queue")  # permission requests

    def expect(self, duty: str) -> None:
        self.duty = duty

    def meet(self, duty: str) -> None:
        if self.duty == duty:
            self.duty = "none"

    def end_event(self, still_waiting: bool) -> None:
        if self.duty == "run_or_refuse":
            self.breaks("run-or-refused", "The submission is neither run nor refused.")
        elif self.duty == "seal":
            self.breaks("sealed-for-cause", "Nothing is left to wait for, but the turn waits on.")
        elif self.duty == "deliver":
            self.breaks("evidence-kept", "An update that was read is not added to the evidence.")
        elif self.duty == "keep_late":
            self.breaks("evidence-kept", "A frame that came too late is not kept apart.")
        elif self.duty == "ask_user":
            self.breaks("user-decides", "The permission request is not put to the user.")
        elif self.duty == "pass_on_choice":
            self.breaks("user-decides", "The user's choice is not sent to the agent.")
        elif self.duty == "drop_request":
            self.breaks("user-decides", "The agent has withdrawn its request, and it stays open.")
        elif self.duty == "restart_drain":
            self.breaks("updates-delivered", "The callback makes progress, and gets no more time.")
        elif self.duty == "end_drain" and still_waiting:
            self.breaks("drain-ends", "The caller will wait no longer, but the drain goes on.")
        self.duty = "none"

    # Events

    def saw_stale_event(self) -> None:
        self.stale = True

    def saw_trigger(self, by: str, calling: bool) -> None:
        if not self.sealed:
            self.triggered = True
            self.must_end = True
            if self.cancel_duty == "none":
                self.cancel_duty = "owed"
            if by == "abort":
                self.must_seal()
        elif calling and not self.triggered and by != "idle":
            self.may_abandon = True
            self.duty = "end_drain"

    def must_seal(self) -> None:
        self.may_seal = True
        if not self.sealed:
            self.duty = "seal"

    def saw_no_answer_owed(self) -> None:
        self.answer_owed = False
        self.must_seal()

    def saw_answer_read(self) -> None:
        self.duty = "keep_late"  # unless it is in time
        self.saw_no_answer_owed()

    def saw_grace_expire(self) -> None:
        self.may_seal = self.triggered

    def saw_drain_expire(self) -> None:
        self.may_abandon = True

    def saw_progress(self) -> None:
        if not self.triggered:
            self.duty = "restart_drain"

    def saw_read(self, kind: str, current: bool, request_open: bool) -> None:
        self.housekeeping = kind == "occupancy"
        if kind == "permission_request":
            self.unanswered += 1
        if not current:
            self.stale = True
        elif kind in UPDATE_KINDS:
            self.duty = "keep_late" if self.sealed else "deliver"
        elif kind == "permission_request" and not self.sealed and not self.triggered:
            self.duty = "ask_user"
        elif kind == "withdrawal" and request_open:
            self.duty = "drop_request"

    # Outputs

    def saw_effect(self) -> None:
        if self.stale:
            self.breaks("turns-apart", "An event of an earlier turn acts on this one.")

    def saw_prompt(self, overlapping: bool, has_wall: bool, connected: bool) -> None:
        if self.duty != "run_or_refuse":
            self.breaks("run-or-refused", "A prompt is sent that no submission asked for.")
        elif overlapping:
            self.breaks("turns-apart", "A turn begins before the last one is done.")
        elif not connected:
            self.breaks("run-or-refused", "A prompt is sent to an agent that is known to be gone.")
        self.meet("run_or_refuse")
        self.must_end = has_wall
        self.wall_set = has_wall
        self.sealed = False
        self.triggered = False
        self.answer_owed = True
        self.cancel_duty = "none"
        self.armed_ms = 0

    def saw_refusal(self, calling: bool, connected: bool) -> None:
        if self.duty != "run_or_refuse":
            self.breaks("run-or-refused", "A refusal is given that no submission is waiting for.")
        elif connected and not calling and not self.answer_owed:
            self.breaks("session-free", "No turn runs and no answer is owed, yet it is refused.")
        self.meet("run_or_refuse")

    def saw_cancel_queued(self) -> None:
        self.saw_effect()
        if self.cancel_duty == "met":
            self.breaks("one-cancel", "The turn needs no further cancel, but one is queued.")
        elif self.cancel_duty == "none":
            self.breaks("one-cancel", "A cancel is queued, though nothing triggered the turn.")
        self.cancel_duty = "met"

    def saw_withdrawal(self) -> None:
        self.saw_effect()
        self.answer_owed = False
        if self.triggered:
            self.cancel_duty = "met"
            self.must_seal()
        elif not self.may_seal:
            self.breaks("run-or-refused", "The prompt is withdrawn, though nothing stopped it.")

    def saw_local_cancellation(self) -> None:
        self.saw_effect()
        if self.cancel_duty == "owed":
            self.breaks(
                "one-cancel", "The client cancels its own tasks, and has not told the agent."
            )

    def saw_armed(self, timer: str) -> None:
        self.saw_effect()
        if timer == "drain":
            self.meet("restart_drain")
        elif timer == "idle" and self.housekeeping:
            self.breaks(
                "deadlines-armed", "An update that is not activity puts off the idle timer."
            )
        if timer in ("grace", "drain") and self.triggered:
            length = self.settings.grace if timer == "grace" else self.settings.drain
            if self.armed_ms + length > self.settings.cleanup:
                self.breaks("within-budget", "The timers armed since the trigger exceed `cleanup`.")
            else:
                self.armed_ms += length

    def saw_delivery(self) -> None:
        self.saw_effect()
        if self.sealed:
            self.breaks("evidence-kept", "An update is added to evidence that was sealed.")
        elif self.duty != "deliver" and not self.stale:
            self.breaks("updates-delivered", "The callback is given an update a second time.")
        self.meet("deliver")

    def saw_kept_late(self) -> None:
        self.meet("keep_late")

    def saw_user_asked(self) -> None:
        self.saw_effect()
        if self.duty != "ask_user" and not self.stale:
            self.breaks("user-decides", "The user is asked, though no running turn needs it.")
        self.meet("ask_user")

    def saw_permissions_answered(self, number: int, answer: str) -> None:
        if number > self.unanswered:
            self.breaks("permissions-answered", "A request is answered twice.")
        elif answer == "chosen" and self.triggered:
            self.breaks("permissions-answered", "A grant can be queued after the trigger.")
        elif answer == "chosen" and self.duty != "pass_on_choice":
            self.breaks("user-decides", "A choice is sent that the user did not make.")
        elif answer == "chosen":
            self.meet("pass_on_choice")
        elif self.duty == "drop_request":
            self.meet("drop_request")
        elif not (self.sealed or self.triggered or self.may_seal or self.stale):
            self.breaks("user-decides", "The agent is told `cancelled`, though the turn goes on.")
        self.unanswered = self.unanswered - number if self.unanswered > number else 0

    def saw_seal(self) -> None:
        self.saw_effect()
        if not self.sealed and not self.may_seal:
            if self.triggered:
                self.breaks(
                    "grace-kept",
                    "The evidence is sealed within the grace, so the agent's answer and usage "
                    "will be dropped.",
                )
            else:
                self.breaks("sealed-for-cause", "The evidence is sealed while the agent works on.")
        self.sealed = True
        self.meet("seal")

    def saw_tasks_abandoned(self) -> None:
        if not self.may_abandon:
            self.breaks("updates-delivered", "Updates are given up with time left to deliver them.")

    def saw_finish(self, calling: bool, tasks_run: bool) -> None:
        if not calling:
            self.breaks("one-outcome", "The turn finishes a second time.")
        elif tasks_run:
            self.breaks("updates-delivered", "The turn finishes before its tasks are dealt with.")
        self.must_end = False
        self.wall_set = False
        self.armed_ms = 0

    # In every state

    def check_debts(self) -> None:
        if self.cancel_duty == "owed":
            self.breaks("one-cancel", "The turn was triggered, and no cancel is queued.")
        if self.unanswered > 0 and (self.sealed or self.triggered):
            self.breaks("permissions-answered", "The turn is ending, and a request has no answer.")

    # In every state in which the caller waits

    def check_deadlines(self, wall: bool, idle: bool) -> None:
        if not self.triggered and self.wall_set and not wall:
            self.breaks("deadlines-armed", "The caller set a wall deadline, and it is not armed.")
        if not self.triggered and not self.sealed and not idle:
            self.breaks("deadlines-armed", "The agent is at work, and the idle timer is not armed.")

    def check_wait(self, grace: bool, drain: bool) -> None:
        if self.triggered and not grace and not drain:
            self.breaks("within-budget", "The turn was triggered, and no timer bounds the wait.")
        elif self.sealed and not drain:
            self.breaks("drain-ends", "The evidence is sealed, and no timer bounds the drain.")

    def check_drain(self, stopping_tasks: bool, prompt_queued: bool) -> None:
        if self.sealed and not stopping_tasks:
            self.breaks("drain-ends", "The evidence is sealed, and the turn waits for no task.")
        if self.sealed and prompt_queued:
            self.breaks("run-or-refused", "The turn has ended, and its prompt will still be sent.")
