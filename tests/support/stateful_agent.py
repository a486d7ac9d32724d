"""The Hypothesis state machine that makes up scripts for the agent."""

from hypothesis import strategies as st
from hypothesis.stateful import initialize, precondition, rule

from acp_turn_model.timed import agent_script, script
from acp_turn_model.timed import frames as f
from acp_turn_model.timed.agent import TimedAgent
from acp_turn_tools.lockstep.agent_driver import AgentDriver
from acp_turn_tools.lockstep.lockstep import Lockstep
from support.stateful import AGES, CAUSES, TOOL_UPDATES, InLockstep, one_of


class AgentMachine(InLockstep):
    prompts = 0

    @initialize(
        limits=st.fixed_dictionaries(
            {},
            optional={
                "max_total_turns": one_of(2, 0, 1, 4),
                "max_total_tokens": one_of(30, 0, 60),
                "token_budget": one_of(10, 0, 20),
                "max_depth": one_of(1, 0, 2),
            },
        )
    )
    def serve(self, limits):
        self.lockstep = Lockstep(
            TimedAgent(self.design.agent, limits), AgentDriver(self.backend, limits)
        )

    def turn(self, age):
        return max(1, len(self.model.turns) - age)

    @rule(behind=one_of((), (), (f.cancel(),)))
    def send_prompt(self, behind):
        self.prompts += 1
        self.do(script.Receive, (f.prompt(self.prompts), *behind))

    @rule(session=one_of(f.SESSION, f.SESSION, "session-2"))
    def send_cancel(self, session):
        self.do(script.Receive, (f.cancel(session),))

    @rule(age=AGES)
    def cancel_a_request(self, age):
        self.do(script.Receive, (f.cancel_request(f.prompt_id(self.prompts - age)),))

    @precondition(lambda self: self.model.requests)
    @rule(age=AGES, fails=st.booleans())
    def reply(self, age, fails):
        id = f.request_id(self.model.requests - age)
        error = f.error(id, code=f.INTERNAL_ERROR, message="No.")
        self.do(script.Receive, (error if fails else f.permission_answer(id, "allow_once-1"),))

    @precondition(lambda self: self.model.turns)
    @rule(age=AGES, frame=st.just(f.say("a")) | TOOL_UPDATES)
    def emit(self, age, frame):
        self.do(agent_script.Emit, self.turn(age), frame["params"]["update"])

    @precondition(lambda self: self.model.turns)
    @rule(age=AGES)
    def ask(self, age):
        self.do(agent_script.Ask, self.turn(age))

    @precondition(lambda self: self.model.engine_runs)
    @rule(
        tokens=one_of((20, 10), (0, 0), (20, 9), (0, 1), (40, 20)),
        parts=one_of((), (3, 2, 1), (0,)),
        goes_on=st.booleans(),
    )
    def spend(self, tokens, parts, goes_on):
        self.do(agent_script.Spend, *tokens, *parts, goes_on=goes_on)

    @precondition(lambda self: self.model.engine_runs)
    @rule()
    def delegate(self):
        self.do(agent_script.Delegate)

    @precondition(lambda self: self.model.engine_runs)
    @rule(cause=CAUSES)
    def stop(self, cause):
        self.do(agent_script.Stop, cause)
