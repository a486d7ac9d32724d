"""The client's surroundings, and what each output of its table does to them."""

from acp_turn_model.common.vocabulary import TIMERS
from acp_turn_model.common.world.client_observer import ClientObserver
from acp_turn_model.common.world.outcome_observer import OutcomeObserver
from acp_turn_model.common.world.wires import Wires
from acp_turn_model.language.domains import Frame
from acp_turn_model.language.parts import count, flag, frames_from, set_of


class ClientOutputs(Wires):
    client_notes: ClientObserver
    evidence: OutcomeObserver

    turn = count("turns")
    calling = flag()  # the caller waits for an outcome
    has_wall = flag()
    running = set_of(*TIMERS)
    restarted = set_of(*TIMERS)  # these cannot expire until time has passed
    leftover = set_of(*TIMERS)  # armed by an earlier turn
    queue = frames_from("client", "longest_queue")  # the writer's
    writing_prompt = count("turns")  # the turn of the prompt whose write has begun
    open_requests = count("longest_queue")
    handler_cancelled = flag()
    stopping_tasks = flag()
    finished_again = flag()  # an outcome was given that no caller waited for
    backlog = flag()  # the callback has yet to finish with some update

    # What the caller sees of the current step
    refusals = count(2, scratch=True)
    deliveries = count(2, scratch=True)
    kept_late = count(2, scratch=True)
    abandoned = flag(scratch=True)

    def client_sends(self, frame: Frame) -> None:
        self.queue.append(frame)

    def client_queue_prompt(self) -> None:
        self.begin_turn()
        self.enqueue_prompt()

    def begin_turn(self) -> None:
        self.client_notes.saw_prompt(self.calling, self.has_wall, self.connected)
        self.evidence.saw_new_turn()
        self.turn += 1
        self.calling = True
        for timer in TIMERS:
            if timer in self.running:
                self.leftover.add(timer)
        self.running.clear()
        self.restarted.clear()

    def enqueue_prompt(self) -> None:
        self.client_sends(Frame("prompt", self.turn))

    def prompt_waits(self) -> bool:
        return "prompt" in self.queue

    def client_withdraw_prompt(self) -> None:
        if "prompt" in self.queue:
            self.queue.discard("prompt")
            self.client_notes.saw_withdrawal()

    def client_queue_cancel(self) -> None:
        self.client_notes.saw_cancel_queued()
        self.client_sends(Frame("cancel", self.turn))

    def client_refuse(self) -> None:
        self.client_notes.saw_refusal(self.calling, self.connected)
        self.refusals += 1

    def client_arm(self, timer: str) -> None:
        self.client_notes.saw_armed(timer)
        if timer in self.running:
            self.restarted.add(timer)
        elif timer != "wall" or self.has_wall:
            self.running.add(timer)

    def client_disarm(self, timer: str) -> None:
        self.client_notes.saw_effect()
        self.running.discard(timer)
        self.restarted.discard(timer)

    def client_deliver(self) -> None:
        self.client_notes.saw_delivery()
        self.deliveries += 1
        self.backlog = True

    def client_keep_late(self) -> None:
        self.client_notes.saw_kept_late()
        self.kept_late += 1

    def client_ask_user(self) -> None:
        self.client_notes.saw_user_asked()
        self.open_requests += 1

    def client_answer_permission(self, choice: str) -> None:
        self.client_notes.saw_permissions_answered(1, choice)
        self.client_sends(Frame("permission_answer", self.turn, choice=choice))

    def client_drop_permission(self) -> None:
        if self.open_requests > 0:
            self.open_requests -= 1
            self.handler_cancelled = True
        self.client_answer_permission("withdrawn")

    def client_cancel_permissions(self) -> None:
        if self.open_requests > 0:
            self.client_notes.saw_local_cancellation()
            self.client_notes.saw_permissions_answered(self.open_requests, "cancelled")
            self.open_requests = 0
            self.handler_cancelled = True
            # One frame stands for them all.
            self.client_sends(Frame("permission_answer", self.turn, choice="cancelled"))

    def client_seal(self) -> None:
        self.client_notes.saw_seal()
        self.evidence.saw_evidence_sealed()

    def client_stop_tasks(self) -> None:
        self.client_notes.saw_local_cancellation()
        self.stopping_tasks = True

    def client_abandon_tasks(self) -> None:
        if self.stopping_tasks or self.backlog:
            self.client_notes.saw_tasks_abandoned()
            self.abandoned = True
        self.stopping_tasks = False
        self.backlog = False

    def client_finish(self) -> None:
        self.client_seal()
        self.client_notes.saw_finish(self.calling, self.stopping_tasks or self.backlog)
        if not self.calling:
            self.finished_again = True
        self.calling = False
        self.has_wall = False
        self.stopping_tasks = False
        self.backlog = False
