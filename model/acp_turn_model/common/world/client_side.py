"""Everything around the client's table: the caller, clock, tasks, writer and reader."""

from acp_turn_model.common.world.wires import Wires
from acp_turn_model.language.domains import Frame
from acp_turn_model.language.parts import (
    count,
    flag,
    frames_from,
    only_if,
    set_of,
    step,
)
from acp_turn_model.v1.client import TIMERS

RESULTS = ("written", "failed")


class ClientSide(Wires):
    turn = count("turns")
    calling = flag()  # the caller waits for an outcome
    has_wall = flag()
    running = set_of(*TIMERS)
    restarted = set_of(*TIMERS)  # these cannot expire until time has passed
    leftover = set_of(*TIMERS)  # armed by an earlier turn
    queue = frames_from("client", "longest_queue")
    writing_prompt = count("turns")  # the turn of the prompt whose write has begun
    open_requests = count("longest_queue")
    handler_cancelled = flag()
    stopping_tasks = flag()

    def mapping(self) -> bool:
        """Mapping takes no time, so no other step reaches the client meanwhile."""
        return self.client["state"] in ("map_trigger", "map_cause", "map_stop_reason")

    def due(self, timer: str) -> bool:
        return timer in self.running and timer not in self.restarted and not self.mapping()

    def age(self, turn: int) -> str:
        return "current" if turn == self.turn else "earlier"

    def observe(self) -> None:
        if self.calling:
            self.observer.check_wait(
                "grace" in self.running or "drain" in self.running or self.mapping()
            )
        elif self.turn > 0:
            self.observer.check_outcome()
        self.observer.check_debts()

    # The caller

    @step("caller", "The caller submits a prompt ({deadline} deadline).", deadline=("wall", "no"))
    def submit(self, deadline: str) -> None:
        only_if(self.turn < self.settings.turns and not self.mapping())
        if not self.calling:
            self.has_wall = deadline == "wall"
        self.client.fire("submit")
        if not self.calling:
            self.has_wall = False

    # The clock. Activity can put off the idle deadline for ever, so that step is not fair.

    @step("clock", "The wall deadline passes.", fair="client")
    def wall_expires(self) -> None:
        only_if(self.due("wall"))
        self.running.discard("wall")
        self.trigger("wall")

    @step("clock", "The idle deadline passes.")
    def idle_expires(self) -> None:
        only_if(self.due("idle"))
        self.running.discard("idle")
        self.trigger("idle")

    @step("clock", "The grace runs out.", fair="client")
    def grace_expires(self) -> None:
        only_if(self.due("grace"))
        self.running.discard("grace")
        self.observer.begin("ending")
        self.client.fire("grace_expired", turn="current")
        self.observer.end()

    @step("clock", "The drain runs out, with a task still running.", fair="client")
    def drain_expires(self) -> None:
        only_if(self.due("drain"))
        self.running.discard("drain")
        self.client.fire("drain_expired", turn="current")

    @step("clock", "Time passes.", fair="client")
    def time_passes(self) -> None:
        only_if(len(self.restarted) > 0)
        self.restarted.clear()

    @step("clock", "The {timer} timer of an earlier turn expires.", timer=TIMERS)
    def leftover_expires(self, timer: str) -> None:
        only_if(timer in self.leftover and not self.mapping())
        self.leftover.discard(timer)
        self.observer.begin("stale")
        if timer == "grace":
            self.client.fire("grace_expired", turn="earlier")
        elif timer == "drain":
            self.client.fire("drain_expired", turn="earlier")
        else:
            self.client.fire("trigger", by=timer, turn="earlier")
        self.observer.end()

    # The user, and the caller giving up

    @step("user", "The user cancels.")
    def user_cancels(self) -> None:
        only_if(self.turn > 0 and not self.mapping())
        self.trigger("user")

    @step("user", "The user cancels an earlier turn.")
    def user_cancels_earlier(self) -> None:
        only_if(self.turn > 1 and not self.mapping())
        self.observer.begin("stale")
        self.client.fire("trigger", by="user", turn="earlier")
        self.observer.end()

    @step("user", "The caller's own task is cancelled.")
    def abort(self) -> None:
        only_if(self.calling and not self.mapping())
        self.observer.saw_trigger("abort")
        self.observer.begin("ending")
        if self.client["state"] == "draining":
            self.client.fire("abort")
            self.hurry()
        else:
            self.client.fire("abort")
        self.observer.end()

    def hurry(self) -> None:
        if self.client["state"] == "draining":
            self.client.fire("hurry")

    def trigger(self, by: str) -> None:
        self.observer.saw_trigger(by)
        if self.client["state"] == "draining":
            self.client.fire("trigger", by=by, turn="current")
            self.hurry()
        else:
            self.client.fire("trigger", by=by, turn="current")
        self.observer.end()

    # The turn's tasks. One that resists cancellation is one whose step is never taken.

    @step("tasks", "The user answers the permission request.")
    def decide(self) -> None:
        only_if(self.open_requests > 0 and not self.mapping())
        self.open_requests -= 1
        self.client.fire("decision", request="open")

    @step("tasks", "A cancelled permission handler returns a choice all the same.")
    def decide_late(self) -> None:
        only_if(self.handler_cancelled and not self.mapping())
        self.client.fire("decision", request="answered")

    @step("tasks", "The turn's tasks end.")
    def tasks_end(self) -> None:
        only_if(self.stopping_tasks and not self.mapping())
        self.stopping_tasks = False
        self.client.fire("drained")

    @step("tasks", "The client takes a mapping step.", fair="client")
    def map(self) -> None:
        only_if(self.mapping())
        self.client.fire("map")

    # The writer. A stalled write is one whose end is never taken.

    @step("writer", "The writer begins on {frame}.", takes="queue")
    def start_prompt(self) -> None:
        only_if(self.writer_has_next() and self.queue.head.kind == "prompt")
        frame = self.queue.pop(0)
        self.writing_prompt = frame.turn
        self.client.fire("prompt_started")

    @step("writer", "The write of the prompt ends: {result}.", result=RESULTS)
    def end_prompt(self, result: str) -> None:
        only_if(self.writing_prompt > 0 and self.can_end(result) and not self.mapping())
        self.end_write(Frame("prompt", self.writing_prompt), result)
        self.writing_prompt = 0

    @step("writer", "The write of {frame} ends: {result}.", takes="queue", result=RESULTS)
    def write(self, result: str) -> None:
        only_if(self.writer_has_next() and self.queue.head.kind != "prompt")
        only_if(self.can_end(result))
        frame = self.queue.pop(0)
        self.end_write(frame, result)

    def writer_has_next(self) -> bool:
        return self.writing_prompt == 0 and len(self.queue) > 0 and not self.mapping()

    def can_end(self, result: str) -> bool:
        return result == "failed" or len(self.to_agent) < self.settings.slots

    def end_write(self, frame: Frame, result: str) -> None:
        if result == "written" and self.connected:
            self.to_agent.append(frame)
        if frame.kind in ("prompt", "cancel"):
            if frame.turn != self.turn:
                self.observer.begin("stale")
            elif frame.kind == "prompt" and result == "failed":
                self.observer.begin("ending")
            self.client.fire(
                "write_ended", frame=frame.kind, result=result, turn=self.age(frame.turn)
            )
            self.observer.end()

    # The reader

    @step("reader", "The client reads {frame}.", takes="to_client")
    def client_reads(self) -> None:
        only_if(len(self.to_client) > 0 and not self.mapping())
        frame = self.to_client.pop(0)
        self.observer.saw_read(frame, frame.turn == self.turn)
        self.client.read(frame, self.age(frame.turn))
        self.observer.end()

    @step("link", "The agent dies, or the connection is closed.")
    def output_ends(self) -> None:
        only_if(self.connected and not self.mapping())
        self.connected = False
        self.to_agent.clear()
        self.to_client.clear()
        self.observer.begin("ending")
        self.client.fire("output_ended")
        self.observer.end()

    # What the outputs of the client's rules do

    def enqueue(self, kind: str) -> None:
        self.queue.append(Frame(kind, self.turn))

    def client_queue_prompt(self) -> None:
        if self.turn < self.settings.turns:
            self.observer.saw_prompt(self.calling, self.has_wall)
            self.turn += 1
            self.calling = True
            for timer in TIMERS:
                if timer in self.running:
                    self.leftover.add(timer)
            self.running.clear()
            self.restarted.clear()
            self.enqueue("prompt")
        else:
            self.turn += 1

    def client_withdraw_prompt(self) -> None:
        if "prompt" in self.queue:
            self.queue.discard("prompt")
            self.observer.saw_withdrawal()

    def client_queue_cancel(self) -> None:
        self.observer.saw_cancel_queued()
        self.enqueue("cancel")

    def client_arm(self, timer: str) -> None:
        self.observer.saw_armed(timer)
        if timer in self.running:
            self.restarted.add(timer)
        elif timer != "wall" or self.has_wall:
            self.running.add(timer)

    def client_disarm(self, timer: str) -> None:
        self.observer.saw_effect()
        self.running.discard(timer)
        self.restarted.discard(timer)

    def client_deliver(self) -> None:
        self.observer.saw_delivery()

    def client_ask_user(self) -> None:
        self.observer.saw_effect()
        self.open_requests += 1

    def client_answer_permission(self, choice: str) -> None:
        self.observer.saw_permissions_answered(1, choice)
        self.enqueue("permission_answer")

    def client_cancel_permissions(self) -> None:
        if self.open_requests > 0:
            self.observer.saw_local_cancellation()
            self.observer.saw_permissions_answered(self.open_requests, "cancelled")
            self.open_requests = 0
            self.handler_cancelled = True
            self.enqueue("permission_answer")  # one frame stands for them all

    def client_drop_permission(self) -> None:
        self.observer.saw_permissions_answered(1, "cancelled")
        self.handler_cancelled = True
        self.enqueue("permission_answer")

    def client_seal(self) -> None:
        self.observer.saw_seal()
        self.has_wall = False  # the deadline is for the answer, which can no longer count

    def client_stop_tasks(self) -> None:
        self.observer.saw_local_cancellation()
        self.stopping_tasks = True

    def client_abandon_tasks(self) -> None:
        self.stopping_tasks = False

    def client_finish(self) -> None:
        self.observer.saw_finish()
        self.calling = False
        self.has_wall = False
        self.stopping_tasks = False

    def client_refuse(self) -> None:
        """Nothing is sent."""

    def client_keep_late(self) -> None:
        """No property speaks of late evidence."""
