"""Which frames truly end a turn, and whether the client takes just those for its answer.

The client must work that out from the order of frames. This observer is simply told whose work an
idle ends. Once the true answer has been read, it tells the common observers, as v1's reader does.
"""

from acp_turn_model.common.world.client_observer import ClientObserver
from acp_turn_model.common.world.outcome_observer import OutcomeObserver
from acp_turn_model.language.parts import Observer, choice, flag


class EndingObserver(Observer):
    client_notes: ClientObserver
    evidence: OutcomeObserver

    # The current event
    answer_is_in = flag(scratch=True)  # and the client has yet to take it
    idle_is_fresh = flag(scratch=True)  # the agent saw the work end

    at_work = flag()  # by the last state that was read
    response = choice("none", "ack", "error", "error_cancelled", "used")
    own_work_ended = flag()
    saw_unclaimed = flag()  # some work ended with usage, while the prompt had no acknowledgement

    def saw_turn_begin(self) -> None:
        self.response = "none"
        self.own_work_ended = False
        self.saw_unclaimed = False

    # Frames

    def saw_state(self, kind: str, is_own: bool, prompt_waits: bool) -> None:
        self.at_work = kind in ("running", "unknown")
        self.idle_is_fresh = kind in ("idle", "bare_idle")
        if kind == "idle" and not prompt_waits and self.response not in ("ack", "used"):
            self.saw_unclaimed = True
        if is_own and not self.at_work:
            self.own_work_ended = True
        self.look_for_answer()

    def saw_response(self, is_ack: bool, given_up: bool) -> None:
        if is_ack:
            self.response = "ack"
            self.saw_unclaimed = False
        else:
            self.response = "error_cancelled" if given_up else "error"
        self.look_for_answer()

    def was_rejected(self) -> bool:
        return self.response in ("error", "error_cancelled")

    def look_for_answer(self) -> None:
        if (self.response == "ack" and self.own_work_ended) or (
            self.was_rejected() and not self.at_work
        ):
            self.answer_is_in = True
            self.client_notes.saw_answer_read()

    def end_reading(self) -> None:
        if self.answer_is_in:
            self.breaks(
                "own-ending", "Nothing more is owed for the prompt, and the client waits on."
            )

    # Outputs

    def saw_ending_raised(self, doubted: bool) -> None:
        if doubted and self.idle_is_fresh:
            self.breaks("evidence-kept", "The idle's stop reason and usage are thrown away.")
        elif not doubted and not self.idle_is_fresh and self.own_work_ended:
            self.breaks("nothing-invented", "An idle is believed that may restate an old ending.")

    def saw_answer_taken(self, is_own: bool, answer: str, cause: str, usage: bool) -> None:
        if self.answer_is_in and self.was_rejected():
            self.evidence.saw_answer(self.response, "none", self.saw_unclaimed)
        elif self.answer_is_in and is_own:
            self.evidence.saw_answer(answer, cause, usage)
        elif self.own_work_ended and not self.answer_is_in:
            self.breaks("own-ending", "An idle is taken before any response has tied it in.")
        else:
            self.breaks("own-ending", "The client takes for its answer what is not the end.")
        self.answer_is_in = False
        self.saw_turn_begin()
        self.response = "used"

    def saw_sealing(self) -> None:
        if self.saw_unclaimed:
            self.evidence.saw_usage()
        self.saw_unclaimed = False

    def saw_prompt_queued(self) -> None:
        if self.at_work:
            self.breaks("prompt-at-rest", "The prompt is sent into work that is under way.")

    # In every state

    def check_kept_back(self, kept_back: bool) -> None:
        if kept_back and not self.at_work:
            self.breaks("prompt-at-rest", "The session is idle, and the prompt is still kept back.")
