"""What v2 adds to the agent's surroundings: held prompts, states, and work of its own."""

from acp_turn_model.common.world.agent_steps import AgentSteps
from acp_turn_model.language.domains import Frame
from acp_turn_model.language.parts import count, flag, only_if, overrides, step
from acp_turn_model.v2.world.prompt_observer import PromptObserver
from acp_turn_model.v2.world.wires import ThreeWires

WORK = {"now": "and works on it", "later": "and leaves the work for later"}


class AgentSide(AgentSteps, ThreeWires):
    agent_notes: PromptObserver

    # Each held prompt is known by its turn, which is 0 for another client's.
    holding = count(2)
    first_held = count("turns")
    second_held = count("turns")
    inserted = count("turns")  # the turn of a prompt that no work has taken yet
    has_responded = flag()
    # A run has one surprise: unasked work, another client's prompt, a resume, or a passing
    # `unknown`. Each further one would make the search several times as long.
    has_surprised = flag()

    # Outputs

    def agent_hold(self) -> None:
        self.agent_notes.saw_prompt_held()
        if self.holding == 0:
            self.first_held = self.event_turn
        else:
            self.second_held = self.event_turn
        self.holding += 1

    def agent_insert(self) -> None:
        if self.holding > 0:
            self.agent_sends(Frame("echo", self.first_held))
            if self.first_held > 0:
                self.inserted = self.first_held
            self.respond_to_held("ack", "none")

    def agent_drop_held(self, which: str) -> None:
        """In this world a `$/cancel_request` names the oldest."""
        if self.holding > 0:
            self.respond_to_held("rejection", "error_cancelled")
        if which == "all" and self.holding > 0:
            self.respond_to_held("rejection", "error_cancelled")

    def respond_to_held(self, kind: str, error: str) -> None:
        self.agent_notes.saw_response_queued(kind == "ack")
        if self.first_held > 0:
            self.respond(Frame(kind, self.first_held, answer=error))
        self.first_held = self.second_held
        self.second_held = 0
        self.holding -= 1

    def respond(self, frame: Frame) -> None:
        self.has_responded = True
        self.responses.append(frame)

    @overrides
    def reject_prompt(self, turn: int) -> None:
        self.respond(Frame("rejection", turn, answer="error"))

    @overrides
    def agent_start_engine(self) -> None:
        self.event_turn = self.inserted
        self.inserted = 0
        super().agent_start_engine()

    def agent_steer(self) -> None:
        if self.inserted > 0:
            self.serving = self.inserted
            self.inserted = 0

    def agent_report(self, state: str) -> None:
        self.agent_notes.saw_state_reported(state == "running")
        if state == "running":
            self.agent_sends(Frame("running", self.serving))
        else:
            self.agent_sends(Frame("idle_snapshot", 0))

    @overrides
    def send_ending(self, answer: str, cause: str, usage: bool) -> None:
        kind = "idle" if usage else "bare_idle"
        self.agent_sends(Frame(kind, self.serving, answer=answer, cause=cause))

    @overrides
    def concerns_work(self, turn: int) -> bool:
        """A cancel stops whatever work there is, and the agent's own work asks permission too."""
        return True

    @overrides
    def has_full_range(self) -> bool:
        """Any other work only runs, and is done or cancelled. That keeps the search short."""
        return self.serving > 0 and len(self.responses) == 0

    @overrides
    def forget_agent(self) -> None:
        super().forget_agent()
        self.holding = 0
        self.first_held = 0
        self.second_held = 0
        self.inserted = 0
        self.has_responded = True
        self.has_surprised = True

    # How work begins

    def is_free(self) -> bool:
        return self.engine == "off" and self.listening() and self.session_open()

    def may_insert(self) -> bool:
        """We assume that the first acknowledgement overtakes no idle.

        v2 does not promise that. It is the price of `C-unechoed-ending`, as the limits in
        SPEC-v2.md say.
        """
        return (
            self.holding > 0
            and self.agent_can_write()
            and (self.has_responded or "idle" not in self.to_client)
        )

    @step("agent", "The agent inserts the prompt, {work}.", fair="peers", work=WORK)
    def insert(self, work: str) -> None:
        only_if(self.may_insert())
        only_if(self.is_free() or (self.engine == "running" and self.suits_the_engine(work)))
        self.agent_notes.saw_insertion(self.is_free() and work == "now")
        self.agent.fire("insertion", work=work)
        self.end_agent_event()

    def suits_the_engine(self, work: str) -> bool:
        """A prompt waits behind running work only if that work has a prompt, and is cancelled."""
        return (work == "later" and self.serving > 0) if self.told_to_stop else work == "now"

    @step("agent", "The agent starts work on the prompt that it inserted.")
    def begin_work(self) -> None:
        only_if(self.is_free() and self.agent_can_write() and self.inserted > 0)
        self.start_own_work()

    @step("agent", "The agent starts work, with no prompt inserted.")
    def work_unasked(self) -> None:
        only_if(self.is_free() and self.agent_can_write())
        only_if(self.inserted == 0 and not self.has_surprised)
        self.has_surprised = True
        self.start_own_work()

    def start_own_work(self) -> None:
        self.agent_notes.saw_work_chosen()
        self.agent.fire("own_work")
        self.end_agent_event()

    # States and updates that are about no prompt

    @step("agent", "The agent repeats its idle, as it does when its background work changes.")
    def repeat_idle(self) -> None:
        """Even in the first turn it may restate an ending, since the session may be resumed."""
        only_if(self.is_free() and self.agent_can_write())
        self.agent_sends(Frame("repeated_idle", 0, answer="end_turn"))

    @step("engine", "Background work reports the tokens that it has spent.")
    def background_spends(self) -> None:
        only_if(self.serving > 0 and self.session_open() and self.agent_can_write())
        self.agent_sends(Frame("spend", 0))

    @step("agent", "The agent reads `session/resume`.", unusual=True)
    def resume_session(self) -> None:
        only_if(self.listening() and self.agent["close_request"] != "pending")
        only_if(self.agent_can_write() and not self.has_surprised)
        self.has_surprised = True
        self.agent_notes.saw_resume_read()
        self.agent.fire("resume")
        self.agent_notes.saw_resumed(self.session_open())
        self.end_agent_event()

    # Peers that do not follow our tables

    @step("agent", "Another make of agent loses sight of its work, and finds it.", unusual=True)
    def stranger_blinks(self) -> None:
        only_if(self.engine_can_write() and not self.has_surprised)
        self.has_surprised = True
        self.agent_sends(Frame("unknown", self.serving))
        self.agent_sends(Frame("running", self.serving))

    @step("agent", "Another make of agent loses sight of its work, which is gone.", unusual=True)
    def stranger_loses_work(self) -> None:
        only_if(self.engine_can_write())
        self.agent_sends(Frame("unknown", self.serving))
        self.agent_sends(Frame("repeated_idle", self.serving, answer="end_turn"))
        self.forget_agent()

    @step("agent", "Another make of agent acknowledges the prompt, with no echo.", unusual=True)
    def stranger_skips_echo(self) -> None:
        only_if(self.holding > 0 and not self.has_responded and not self.has_surprised)
        turn = self.first_held
        self.respond(Frame("ack", turn))
        self.forget_agent()
        self.inserted = turn

    @step("agent", "That agent works, and finishes.", unusual=True)
    def stranger_works(self) -> None:
        only_if(self.engine == "gone" and self.inserted > 0 and len(self.responses) == 0)
        only_if(self.agent_can_write())
        self.agent_sends(Frame("running", self.inserted))
        self.agent_sends(Frame("idle", self.inserted, answer="end_turn"))
        self.inserted = 0

    @overrides
    @step("agent", "Another client sends a prompt during the work.", unusual=True)
    def stranger_prompts(self) -> None:
        only_if(self.listening() and self.session_open() and self.engine != "off")
        only_if(self.holding == 0 and not self.has_surprised)
        self.has_surprised = True
        self.agent_notes.expect_of_agent("start_or_refuse")
        self.agent.fire("prompt")
        self.end_agent_event()

    @overrides
    @step("user", "Another make of client sends `$/cancel_request` for a prompt.", unusual=True)
    def stranger_cancels_request(self) -> None:
        only_if(self.listening() and self.session_open() and (self.holding > 0 or self.serving > 0))
        self.agent_notes.saw_cancel_request_read()
        self.agent.fire("cancel_request", prompt="held" if self.holding > 0 else "answered")
        self.end_agent_event()
