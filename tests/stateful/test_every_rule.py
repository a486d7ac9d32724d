"""Every input in every situation, each followed by an ending that shows what it left behind.

Random scripts miss short timing bugs. These miss no rule.
"""

from dataclasses import replace

import pytest

from acp_turn_model.common.stop_reasons import ANSWER_FOR_CAUSE
from acp_turn_model.timed import frames as f
from acp_turn_model.timed.agent import TimedAgent
from acp_turn_model.timed.client import TimedClient
from acp_turn_model.timed.script import (
    Abort,
    Ask,
    Cancel,
    Decide,
    Delegate,
    Emit,
    EndOutput,
    Receive,
    Release,
    Resist,
    Spend,
    Stop,
    Submit,
    Wait,
    Writes,
)
from acp_turn_model.v1.agent import AGENT
from acp_turn_model.v1.client import CLIENT
from acp_turn_tools.lockstep.agent_driver import AgentDriver
from acp_turn_tools.lockstep.client_driver import ClientDriver
from acp_turn_tools.lockstep.lockstep import Lockstep

# Here `at` is the pause before an input.


def peer(*frames):
    return Receive(10, frames)


def timed(*parts):
    now = 0
    return [replace(step, at=(now := now + step.at)) for part in parts for step in part]


SUBMIT = Submit(10, wall=2000, idle=400, cleanup=1000, on_update="returns")
SLOW = replace(SUBMIT, on_update="blocks")
STALL, FLOW = Writes(0, "stall"), Writes(0, "flow")
ASK = peer(f.permission_request("ask"))
ANSWER = peer(f.answer(1, "end_turn", usage=f.usage(100, 20)))
UNKNOWN = peer(f.request("other", "_example/unknown"))
CANCEL = Cancel(10, 1)

CLIENT_SITUATIONS = {
    "no turn yet": [],
    "cancelled before it runs": [CANCEL, SUBMIT],
    "prompt queued": [STALL, UNKNOWN, SUBMIT],
    "prompt being written": [STALL, SUBMIT],
    "prompting": [SUBMIT],
    "two tools open": [SUBMIT, peer(f.tool_call("t1")), peer(f.tool_call("t2"))],
    "permission open": [SUBMIT, ASK],
    "permission open, callback busy": [SLOW, peer(f.say("a"), f.say("\ud83d")), ASK, Wait(600)],
    "cancel behind the prompt": [STALL, SUBMIT, CANCEL],
    "cancel being written": [SUBMIT, ASK, Resist(0, "ask"), STALL, CANCEL],
    "grace": [SUBMIT, ASK, Resist(0, "ask"), CANCEL],
    "draining, answered": [SLOW, ASK, Resist(0, "ask"), peer(f.say("a"), f.say("b")), ANSWER],
    "draining, unanswered": [STALL, SLOW, peer(f.say("a")), Abort(10)],
    "done, answered": [SUBMIT, ANSWER],
    "done, unanswered": [STALL, SUBMIT, ASK, Resist(0, "ask"), Abort(10), Wait(300)],
    "done, callback left behind": [
        replace(SUBMIT, on_update="resists"),
        peer(f.say("a"), f.say("b")),
        ANSWER,
        Wait(300),
    ],
    "a very short drain": [
        replace(SUBMIT, cleanup=10, on_update="resists"),
        peer(f.say("a"), f.say("b"), *ANSWER.frames),
    ],
    "second turn": [SUBMIT, ASK, Resist(0, "ask"), STALL, CANCEL, ANSWER, Wait(300), SUBMIT],
}
CLIENT_PROBES = [
    SUBMIT, CANCEL, Abort(10), EndOutput(10), Decide(10, "ask", "allow_once-1"),
    Decide(10, "ask", None), Release(10, 1), Writes(10, "finish_one"), Writes(10, "fail_one"),
    peer(f.say("\ud83d"), f.say("\ude00")),
    peer(f.tool_update("t1", kind="read"), f.tool_update("t1")),
    peer(f.tool_update("t2", status="failed")),
    peer(f.update("token_usage", usage=f.usage(5, 1))), peer(f.occupancy()),
    peer(f.permission_request(2)), peer(f.request(3, "_example/unknown")),
    ANSWER, peer(f.answer(1, "cancelled")), Wait(1000),
    Decide(10, "ask", "no-such-option"), peer(f.permission_request(2), *ANSWER.frames),
    Receive(800, ANSWER.frames, stalled=True), Receive(3000, (f.occupancy(),), stalled=True),
]  # fmt: skip
CLIENT_ENDING = [Wait(4000), FLOW, Submit(10, wall=100), Wait(6000)]

PROMPT, STOP_IT = peer(f.prompt(1)), peer(f.cancel())
SAY = Emit(10, 1, f.say("a")["params"]["update"])
BUSY = [PROMPT, Spend(10, 20, 10), Emit(10, 1, f.tool_call("t1")["params"]["update"]), Ask(10, 1)]

AGENT_SITUATIONS = {
    "idle": [],
    "working": BUSY,
    "in a child": [*BUSY, Delegate(10), Spend(10, 20, 10)],
    "both shared limits spent": [*BUSY, Delegate(10), Spend(10, 25, 5), Spend(10, 25, 5)],
    "a shared limit ignored": [PROMPT, Spend(10, 90, 0), Spend(10, 1, 1, goes_on=True)],
    "cancelling": [*BUSY, STOP_IT],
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
    Spend(10, 20, 10, 3, 2, 1), Delegate(10), *(Stop(10, cause) for cause in ANSWER_FOR_CAUSE),
]  # fmt: skip
AGENT_ENDING = [Spend(10, 1, 1, goes_on=True), Stop(10, "done"), Stop(10, "done"), FLOW, SAY]
LIMITS = {"max_total_turns": 3, "max_total_tokens": 90, "token_budget": 20, "max_depth": 1}


def client_scripts(situation):
    return [timed(CLIENT_SITUATIONS[situation], [each], CLIENT_ENDING) for each in CLIENT_PROBES]


def agent_scripts(situation):
    return [timed(AGENT_SITUATIONS[situation], [each], AGENT_ENDING) for each in AGENT_PROBES]


@pytest.mark.parametrize("situation", CLIENT_SITUATIONS)
def test_the_client_takes_every_input(situation, anyio_backend):
    for script in client_scripts(situation):
        with ClientDriver(anyio_backend) as reference:
            Lockstep(TimedClient(), reference).run(script)


@pytest.mark.parametrize("situation", AGENT_SITUATIONS)
def test_the_agent_takes_every_input(situation, anyio_backend):
    for script in agent_scripts(situation):
        with AgentDriver(anyio_backend, LIMITS) as reference:
            Lockstep(TimedAgent(limits=LIMITS), reference).run(script)


def test_these_scripts_reach_every_rule_but_the_rows_of_the_mapping():
    """The vectors have a case for each of those rows."""
    runs = [(TimedClient(), s) for name in CLIENT_SITUATIONS for s in client_scripts(name)]
    runs += [(TimedAgent(), s) for name in AGENT_SITUATIONS for s in agent_scripts(name)]
    for model, script in runs:
        for step in script:
            model.apply(step)
    reached = {rule.id for model, _ in runs for rule in model.machine.fired}
    assert {rule.id for rule in (*CLIENT.rules, *AGENT.rules) if rule.event != "map"} <= reached
