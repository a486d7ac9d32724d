"""What v2 adds to the client's surroundings: its notes, its outputs and its reader."""

from typing import get_args

from acp_turn_model.common.vocabulary import AgentAnswer, Cause
from acp_turn_model.common.world.client_steps import ClientSteps
from acp_turn_model.language.domains import Frame
from acp_turn_model.language.parts import choice, flag, only_if, overrides, step
from acp_turn_model.v2.world.ending_observer import EndingObserver
from acp_turn_model.v2.world.wires import ThreeWires

REASONS = ("unrecognised", *get_args(AgentAnswer))
CAUSES = ("none", *get_args(Cause))
WITH_USAGE = ("idle", "repeated_idle")
# The updates that v2 adds, which `client_reads_news` reads
NEWS = ("echo", "running", "unknown", "idle", "bare_idle", "repeated_idle", "idle_snapshot")


class ClientSide(ClientSteps, ThreeWires):
    ending_notes: EndingObserver

    kept_back = flag()

    # A real client has notes for each id. Only those for the prompt's own id are ever used.
    noted = choice("nothing", "echo", "ending")
    noted_is_own = flag()
    noted_answer = choice(*REASONS)
    noted_cause = choice(*CAUSES)
    noted_usage = flag()
    unclaimed = flag()  # the usage of some ending since the prompt was sent
    given_up = flag()  # the prompt's error was -32800

    # What the frame that is being read says, and what it leads to
    is_own = flag(scratch=True)  # by its turn, which stands for an id too
    this_answer = choice(*REASONS, "error_cancelled", scratch=True)
    this_cause = choice(*CAUSES, scratch=True)
    this_usage = flag(scratch=True)
    ending_raised = flag(scratch=True)
    answer_raised = flag(scratch=True)

    # The prompt

    @overrides
    def begin_turn(self) -> None:
        super().begin_turn()
        self.ending_notes.saw_turn_begin()
        self.forget_notes()

    @overrides
    def enqueue_prompt(self) -> None:
        self.ending_notes.saw_prompt_queued()
        super().enqueue_prompt()

    @overrides
    def prompt_waits(self) -> bool:
        return self.kept_back or "prompt" in self.queue

    def client_keep_back_prompt(self) -> None:
        self.begin_turn()
        self.kept_back = True

    def client_release_prompt(self) -> None:
        if self.kept_back:
            self.kept_back = False
            self.enqueue_prompt()

    @overrides
    def client_withdraw_prompt(self) -> None:
        super().client_withdraw_prompt()
        if self.kept_back:
            self.kept_back = False
            self.client_notes.saw_withdrawal()

    @overrides
    def client_seal(self) -> None:
        self.ending_notes.saw_sealing()
        super().client_seal()

    # The notes

    def client_note_echo(self) -> None:
        if self.is_own and self.noted == "nothing":
            self.noted = "echo"

    def client_note_ending(self) -> None:
        if self.noted == "echo" and self.this_answer != "error_cancelled":
            self.noted = "ending"
            self.noted_is_own = self.is_own
            self.noted_answer = self.this_answer
            self.noted_cause = self.this_cause
            self.noted_usage = self.this_usage

    def client_note_usage(self) -> None:
        if self.this_usage and self.calling and not self.draining():
            self.unclaimed = True  # After the seal, the outcome has no place for it.

    def forget_notes(self) -> None:
        self.noted = "nothing"
        self.noted_is_own = False
        self.noted_answer = "unrecognised"
        self.noted_cause = "none"
        self.noted_usage = False
        self.unclaimed = False
        self.given_up = False

    def client_raise_ending(self, how: str) -> None:
        self.ending_notes.saw_ending_raised(how == "doubted")
        self.ending_raised = True
        if how == "doubted":
            self.take_as("unrecognised", "none", False)

    def client_raise_answer(self, source: str) -> None:
        self.answer_raised = True
        if source == "noted":
            self.is_own = self.noted_is_own
            self.take_as(self.noted_answer, self.noted_cause, self.noted_usage)
        elif source == "rejection":
            self.is_own = False
            self.take_as("error_cancelled" if self.given_up else "error", "none", self.unclaimed)
        self.ending_notes.saw_answer_taken(
            self.is_own, self.this_answer, self.this_cause, self.this_usage
        )
        self.forget_notes()

    def take_as(self, answer: str, cause: str, usage: bool) -> None:
        self.this_answer = answer
        self.this_cause = cause
        self.this_usage = usage

    @step("tasks", "The client keeps the usage of an idle that it could not place.", urgent=True)
    def claim_usage(self) -> None:
        only_if(self.unclaimed and self.draining())
        self.unclaimed = False
        self.client.fire("unclaimed_usage")

    # The reader

    @overrides
    def is_current(self, turn: int) -> bool:
        """What work with no prompt sends lands in whichever turn is open."""
        return turn == self.turn or turn == 0

    @overrides
    @step("reader", "The client reads {frame}.", takes="to_client", fair="peers")
    def client_reads(self) -> None:
        only_if(len(self.to_client) > 0 and self.to_client.head.kind not in NEWS)
        frame = self.to_client.pop(0)
        self.take_in(frame)

    @step("reader", "The client reads {frame}.", takes="to_client", fair="peers")
    def client_reads_news(self) -> None:
        """An echo or a state. First it is an update like any other."""
        only_if(self.to_client.head.kind in NEWS)
        frame = self.to_client.pop(0)
        self.take_in(Frame("content", frame.turn))
        self.is_own = frame.turn == self.turn and self.turn > 0
        if frame.kind == "echo":
            is_named = self.is_own and self.client["awaited"] != "response"
            self.client.fire("echo", id="acknowledged" if is_named else "other")
        else:
            self.ending_notes.saw_state(frame.kind, self.is_own, self.prompt_waits())
            if frame.answer in REASONS:
                self.take_as(frame.answer, frame.cause, frame.kind in WITH_USAGE)
            self.client.read(frame, "current" if self.is_own else "earlier")
        self.follow_up()

    @step("reader", "The client reads {frame}.", takes="responses", fair="peers")
    def client_reads_response(self) -> None:
        only_if(len(self.responses) > 0)
        frame = self.responses.pop(0)
        if frame.turn == self.turn:
            self.given_up = frame.answer == "error_cancelled"
            self.ending_notes.saw_response(frame.kind == "ack", self.given_up)
        else:
            self.client_notes.saw_stale_event()
        if frame.kind == "ack":
            self.unclaimed = False
            self.client.fire("ack", noted=self.noted, turn=self.age(frame.turn))
        else:
            self.client.read(frame, self.age(frame.turn))
        self.follow_up()

    def follow_up(self) -> None:
        if self.ending_raised:
            self.client.fire("ending")
        if self.answer_raised:
            usage = "present" if self.this_usage else "absent"
            self.client.fire(
                "answer",
                answer=self.this_answer,
                cause=self.this_cause,
                usage=usage,
                turn="current",
            )
        self.ending_notes.end_reading()
        self.end_client_event()
