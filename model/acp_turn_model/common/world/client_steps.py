"""All that can happen to the client: its caller, clock, user, tasks, writer and reader.

Only the steps marked `fair="client"` are the client's own to promise. A task that resists
cancellation, or a write that stalls, is a step that is never taken.
"""

from acp_turn_model.common.vocabulary import TIMERS
from acp_turn_model.common.world.client_outputs import ClientOutputs
from acp_turn_model.language.domains import Frame
from acp_turn_model.language.parts import only_if, step

RESULTS = ("written", "failed")
DEADLINES = {"wall": "with a wall deadline", "no": "with no wall deadline"}


class ClientSteps(ClientOutputs):
    def mapping(self) -> bool:
        return self.client["state"] in ("map_trigger", "map_cause", "map_stop_reason")

    def draining(self) -> bool:
        return self.client["state"] == "draining"

    def due(self, timer: str) -> bool:
        return timer in self.running and timer not in self.restarted

    def is_current(self, turn: int) -> bool:
        return turn == self.turn

    # The value of `event.turn` for a frame of this turn.
    def age(self, turn: int) -> str:
        return "current" if turn == self.turn else "earlier"

    def end_client_event(self) -> None:
        self.client_notes.end_event(self.calling and not self.mapping())

    # The caller

    @step("caller", "The caller submits a prompt, {deadline}.", deadline=DEADLINES)
    def submit(self, deadline: str) -> None:
        only_if(self.turn < self.settings.turns)
        if not self.calling:
            self.has_wall = deadline == "wall"
        self.client_notes.expect("run_or_refuse")
        self.client.fire("submit")
        self.end_client_event()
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
        self.client_notes.saw_grace_expire()
        self.client.fire("grace_expired", turn="current")

    @step("clock", "The drain runs out, with a task still running.", fair="client")
    def drain_expires(self) -> None:
        only_if(self.due("drain"))
        self.running.discard("drain")
        self.client_notes.saw_drain_expire()
        self.client.fire("drain_expired", turn="current")

    @step("clock", "Time passes.", fair="client")
    def time_passes(self) -> None:
        only_if(len(self.restarted) > 0)
        self.restarted.clear()

    @step("clock", "The {timer} timer of an earlier turn expires.", timer=TIMERS)
    def leftover_expires(self, timer: str) -> None:
        only_if(timer in self.leftover)
        self.leftover.discard(timer)
        self.client_notes.saw_stale_event()
        if timer == "grace":
            self.client.fire("grace_expired", turn="earlier")
        elif timer == "drain":
            self.client.fire("drain_expired", turn="earlier")
        else:
            self.client.fire("trigger", by=timer, turn="earlier")

    # The user, and the caller giving up

    @step("user", "The user cancels.")
    def user_cancels(self) -> None:
        only_if(self.turn > 0)
        self.trigger("user")

    @step("user", "The user cancels an earlier turn.")
    def user_cancels_earlier(self) -> None:
        only_if(self.turn > 1)
        self.client_notes.saw_stale_event()
        self.client.fire("trigger", by="user", turn="earlier")

    @step("user", "The caller's own task is cancelled.")
    def abort(self) -> None:
        only_if(self.calling)
        self.trigger("abort")

    def trigger(self, by: str) -> None:
        in_drain = self.draining()
        self.client_notes.saw_trigger(by, self.calling)
        self.evidence.saw_stop_asked(by)
        if by == "abort":
            self.client.fire("abort")
        else:
            self.client.fire("trigger", by=by, turn="current")
        if in_drain and self.draining():
            self.client.fire("hurry")
        self.end_client_event()

    # The turn's tasks

    @step("tasks", "The user answers the permission request.", fair="peers")
    def decide(self) -> None:
        only_if(self.open_requests > 0)
        self.open_requests -= 1
        self.client_notes.expect("pass_on_choice")
        self.client.fire("decision", request="open")
        self.end_client_event()

    @step("tasks", "A cancelled permission handler returns a choice all the same.")
    def decide_late(self) -> None:
        only_if(self.handler_cancelled)
        self.client.fire("decision", request="answered")

    @step("tasks", "The turn's tasks end.")
    def tasks_end(self) -> None:
        only_if(self.stopping_tasks)
        self.stopping_tasks = False
        self.backlog = False
        self.client.fire("drained")

    @step("tasks", "The update callback catches up.")
    def callback_returns(self) -> None:
        only_if(self.backlog and self.draining())
        self.backlog = False
        self.client_notes.saw_progress()
        self.client.fire("progress")
        self.end_client_event()

    @step("tasks", "The client takes a mapping step.", urgent=True)
    def map(self) -> None:
        only_if(self.mapping())
        self.client.fire("map")

    # The writer

    @step("writer", "The writer begins on {frame}.", takes="queue", fair="peers")
    def start_prompt(self) -> None:
        only_if(self.writing_prompt == 0 and self.queue.head.kind == "prompt")
        frame = self.queue.pop(0)
        self.writing_prompt = frame.turn
        self.client.fire("prompt_started")

    @step("writer", "The write of the prompt ends: {result}.", fair="peers", result=RESULTS)
    def end_prompt(self, result: str) -> None:
        only_if(self.writing_prompt > 0 and self.can_end(result))
        self.end_write(Frame("prompt", self.writing_prompt), result)
        self.writing_prompt = 0

    @step(
        "writer",
        "The write of {frame} ends: {result}.",
        takes="queue",
        fair="peers",
        result=RESULTS,
    )
    def write(self, result: str) -> None:
        only_if(self.writing_prompt == 0 and self.queue.head.kind not in ("none", "prompt"))
        only_if(self.can_end(result))
        frame = self.queue.pop(0)
        self.end_write(frame, result)

    def can_end(self, result: str) -> bool:
        return result == "failed" or len(self.to_agent) < self.settings.slots

    def end_write(self, frame: Frame, result: str) -> None:
        if result == "written" and self.connected and self.client_output_open:
            self.to_agent.append(frame)
        if frame.kind in ("prompt", "cancel"):
            if frame.turn != self.turn:
                self.client_notes.saw_stale_event()
            elif frame.kind == "prompt" and result == "failed":
                self.client_notes.saw_no_answer_owed()
            self.client.fire(
                "write_ended", frame=frame.kind, result=result, turn=self.age(frame.turn)
            )
            self.end_client_event()

    # The reader

    @step("reader", "The client reads {frame}.", takes="to_client", fair="peers")
    def client_reads(self) -> None:
        only_if(len(self.to_client) > 0)
        frame = self.to_client.pop(0)
        if frame.kind in ("answer", "bare_answer") and frame.turn == self.turn:
            self.client_notes.saw_answer_read()
            self.evidence.saw_answer(frame.answer, frame.cause, frame.kind == "answer")
        self.take_in(frame)

    def take_in(self, frame: Frame) -> None:
        self.client_notes.saw_read(frame.kind, self.is_current(frame.turn), self.open_requests > 0)
        if self.is_current(frame.turn):
            self.evidence.saw_evidence(frame)
        self.client.read(frame, self.age(frame.turn))
        if frame.kind == "withdrawal":
            self.client.fire("withdrawal", request="open" if self.open_requests > 0 else "answered")
        elif frame.kind == "metered" and self.deliveries > 0:
            self.client.fire("meta_usage")
        self.end_client_event()
