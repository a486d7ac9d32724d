"""The Hypothesis state machine that makes up scripts for the agent."""

import json

from hypothesis import strategies as st
from hypothesis.stateful import initialize, precondition, rule

from acp_turn_model.timed import agent_script, script
from acp_turn_model.timed import frames as f
from acp_turn_model.timed.agent import TimedAgent
from acp_turn_tools.lockstep.agent_driver import AgentDriver
from acp_turn_tools.lockstep.lockstep import Lockstep
from support.stateful import AGES, CAUSES, TOOL_UPDATES, InLockstep, one_of

# Ids that collide with the agent's own, with each other, or only in a careless comparison.
IDS = one_of(0, 1, "1", 1.0, "", None)
JUNK = one_of(None, True, 0, 1.5, "", [], [None], {}, {"type": "text"}, [{"type": 1}])
SESSIONS = one_of(f.SESSION, f.SESSION, f.SESSION, "session-2")
METHODS = one_of(
    "session/prompt", "session/cancel", "session/close", "$/cancel_request", "session/new",
    "initialize", "session/load", "session/update", "_example/unknown",
)  # fmt: skip
PARAMS = st.fixed_dictionaries(
    {},
    optional={
        "sessionId": SESSIONS | JUNK,
        "prompt": one_of([], [f.text("go"), {"type": "image"}]) | JUNK,
        "requestId": IDS | JUNK,
        "cwd": st.just("/") | JUNK,
        "mcpServers": JUNK,
    },
)
ODD_CALLS = st.fixed_dictionaries(
    {"jsonrpc": one_of("2.0", "2.0", "2.0", "1.0", 2), "method": METHODS | JUNK},
    optional={"id": IDS | JUNK, "params": PARAMS | JUNK},
)
BAD_LINES = one_of(
    "", "a log line", "{", "null", "[]", '{"jsonrpc": "2.0"}', json.dumps([f.prompt(1)]),
    '\ufeff{"jsonrpc": "2.0", "id": "marked", "method": "_example/unknown"}\r',
)  # fmt: skip
RESPONSES = one_of(
    {"result": {"outcome": {"outcome": "cancelled"}}},
    {"error": {"code": f.INTERNAL_ERROR, "message": "No."}},
    {"result": None, "error": None},
    {"result": {}, "error": "no"},
    {},
)
UPDATES = (st.just(f.say("a")) | TOOL_UPDATES).map(lambda frame: frame["params"]["update"])
ODD_UPDATES = st.fixed_dictionaries(
    {},
    optional={
        "sessionUpdate": one_of("tool_call", "tool_call_update", "plan") | JUNK,
        "toolCallId": st.just("t1") | JUNK,
        "status": one_of("completed", "paused") | JUNK,
    },
)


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
        ),
        set_up=one_of("plain", "plain", "plain", "token_usage", "token_usage", "none"),
    )
    def serve(self, limits, set_up):
        self.lockstep = Lockstep(
            TimedAgent(self.design.agent, limits, set_up), AgentDriver(self.backend, limits, set_up)
        )

    def turn(self, age):
        return max(1, len(self.model.turns) - age)

    @rule(behind=one_of((), (), (f.cancel(),)))
    def send_prompt(self, behind):
        self.prompts += 1
        self.do(script.Receive, (f.prompt(self.prompts), *behind))

    @rule(session=SESSIONS)
    def send_cancel(self, session):
        self.do(script.Receive, (f.cancel(session),))

    @rule(age=AGES)
    def cancel_a_request(self, age):
        self.do(script.Receive, (f.cancel_request(f.prompt_id(self.prompts - age)),))

    @precondition(lambda self: self.model.requests)
    @rule(age=AGES, members=RESPONSES)
    def reply(self, age, members):
        id = f.request_id(self.model.requests - age)
        self.do(script.Receive, ({"jsonrpc": "2.0", "id": id, **members},))

    @precondition(lambda self: self.model.requests)
    @rule(age=AGES)
    def give_up(self, age):
        self.do(agent_script.GiveUp, f.request_id(self.model.requests - age))

    @rule(id=IDS, named=IDS | JUNK)
    def use_colliding_ids(self, id, named):
        self.do(script.Receive, (f.prompt(0) | {"id": id}, f.cancel_request(named)))

    @rule(lines=st.lists(ODD_CALLS | BAD_LINES, min_size=1, max_size=3))
    def send_odd_lines(self, lines):
        self.do(script.Receive, tuple(lines))

    # No turn can start after it, so it waits until one has.
    @precondition(lambda self: len(self.lockstep.story) > 10)
    @rule(session=SESSIONS)
    def close_a_session(self, session):
        self.do(script.Receive, (f.close("close", session),))

    @precondition(lambda self: "grace" in self.model.timers)
    @rule(offset=one_of(0, -1, 1))
    def wait_for_the_grace(self, offset):
        self.do_step(script.Wait(self.model.timers["grace"] + offset))

    # The last 0.25 s belong to the close of the connection, where a write may or may not get out.
    @precondition(lambda self: "last_write" in self.model.timers)
    @rule(offset=one_of(0, -251))
    def wait_for_the_last_write(self, offset):
        self.do_step(script.Wait(self.model.timers["last_write"] + offset))

    @precondition(lambda self: self.model.turns)
    @rule(age=AGES, update=UPDATES | ODD_UPDATES)
    def emit(self, age, update):
        self.do(agent_script.Emit, self.turn(age), update)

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
