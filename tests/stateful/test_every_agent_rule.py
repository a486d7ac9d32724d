"""Every input in every situation of the agent, then an ending that shows what it left behind."""

import pytest

from acp_turn_model.common.stop_reasons import ANSWER_FOR_CAUSE
from acp_turn_model.timed import frames as f
from acp_turn_model.timed.agent import TimedAgent
from acp_turn_model.timed.agent_script import Ask, Delegate, Emit, GiveUp, Spend, Stop
from acp_turn_model.timed.script import EndOutput, Wait, Writes
from acp_turn_model.v1.agent import AGENT
from acp_turn_tools.lockstep.agent_driver import AgentDriver
from acp_turn_tools.lockstep.lockstep import Lockstep
from support.situations import FLOW, STALL, peer, timed

PROMPT, STOP_IT = peer(f.prompt(1)), peer(f.cancel())
CLOSE = peer(f.close("close"))
SAY = Emit(10, 1, f.say("a")["params"]["update"])
BUSY = [PROMPT, Spend(10, 20, 10), Emit(10, 1, f.tool_call("t1")["params"]["update"]), Ask(10, 1)]

AGENT_SITUATIONS = {
    "idle": [],
    "working": BUSY,
    "in a child": [*BUSY, Delegate(10), Spend(10, 20, 10)],
    "both shared limits spent": [*BUSY, Delegate(10), Spend(10, 25, 5), Spend(10, 25, 5)],
    "a shared limit ignored": [PROMPT, Spend(10, 90, 0), Spend(10, 1, 1, goes_on=True)],
    "cancelling": [*BUSY, STOP_IT],
    "abandoned": [*BUSY, Delegate(10), STOP_IT, Wait(4000)],
    "closing": [*BUSY, CLOSE],
    "client gone, not reading": [*BUSY, STALL, SAY, EndOutput(10), Wait(1500)],
    "request being written": [PROMPT, STALL, Ask(10, 1), Stop(10, "done")],
    **{
        f"mapping to {answer}": [*BUSY, STALL, Stop(10, cause)]
        for answer, cause in {answer: cause for cause, answer in ANSWER_FOR_CAUSE.items()}.items()
    },
    "answered": [*BUSY, Stop(10, "done")],
    "second turn": [*BUSY, STOP_IT, Stop(10, "done"), peer(f.prompt(2))],
}
AGENT_PROBES = [
    peer(f.prompt(3)), STOP_IT, peer(f.cancel_request(f.prompt_id(1))), EndOutput(10), SAY,
    Ask(10, 1), peer(f.permission_answer(f.request_id(1), None)), Writes(10, "fail"),
    peer(*(f.request(4, "session/prompt", prompt=bad) for bad in ({}, [{"type": "text"}]))),
    peer(f.notification("_example/ping", requestId=f.prompt_id(1))),
    CLOSE, GiveUp(10, f.request_id(1)), Wait(4000),
    Spend(10, 20, 10, 3, 2, 1), Delegate(10), *(Stop(10, cause) for cause in ANSWER_FOR_CAUSE),
]  # fmt: skip
AGENT_ENDING = [Spend(10, 1, 1, goes_on=True), Stop(10, "done"), Stop(10, "done"), FLOW, SAY]
LIMITS = {"max_total_turns": 3, "max_total_tokens": 90, "token_budget": 20, "max_depth": 1}


def agent_scripts(situation):
    return [timed(AGENT_SITUATIONS[situation], [each], AGENT_ENDING) for each in AGENT_PROBES]


@pytest.mark.parametrize("situation", AGENT_SITUATIONS)
def test_the_agent_takes_every_input(situation, anyio_backend):
    for script in agent_scripts(situation):
        with AgentDriver(anyio_backend, LIMITS, "token_usage") as reference:
            Lockstep(TimedAgent(limits=LIMITS, set_up="token_usage"), reference).run(script)


def test_these_scripts_reach_every_agent_rule_but_the_rows_of_the_mapping():
    """The vectors have a case for each of those rows."""
    runs = [(TimedAgent(), s) for name in AGENT_SITUATIONS for s in agent_scripts(name)]
    for model, script in runs:
        for step in script:
            model.apply(step)
    reached = {rule.id for model, _ in runs for rule in model.machine.fired}
    assert {rule.id for rule in AGENT.rules if rule.event != "map"} <= reached
