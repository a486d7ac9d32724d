"""Every input in every situation of the client, then an ending that shows what it left behind."""

from dataclasses import replace

import pytest

from acp_turn_model.timed import frames as f
from acp_turn_model.timed.client import TimedClient
from acp_turn_model.timed.script import (
    Abort,
    Cancel,
    Decide,
    EndOutput,
    Receive,
    Release,
    Resist,
    Submit,
    Wait,
    Writes,
)
from acp_turn_model.v1.client import CLIENT
from acp_turn_tools.lockstep.client_driver import ClientDriver
from acp_turn_tools.lockstep.lockstep import Lockstep
from support.situations import FLOW, STALL, peer, timed

SUBMIT = Submit(10, wall=2000, idle=400, cleanup=1000, on_update="returns")
SLOW = replace(SUBMIT, on_update="blocks")
ASK = peer(f.permission_request("ask"))
ANSWER = peer(f.answer(1, "end_turn", usage=f.usage(100, 20)))
UNKNOWN = peer(f.request("other", "_example/unknown"))
CANCEL = Cancel(10, 1)
META_USAGE = peer(f.update("_example", _meta={"usage": f.usage(7, 2)}))

CLIENT_SITUATIONS = {
    "no turn yet": [],
    "cancelled before it runs": [CANCEL, SUBMIT],
    "prompt queued": [STALL, UNKNOWN, SUBMIT],
    "prompt being written": [STALL, SUBMIT],
    "prompting": [SUBMIT],
    "usage in a dialect": [SUBMIT, META_USAGE],
    "usage in token_usage": [SUBMIT, peer(f.update("token_usage", usage=f.usage(9, 1)))],
    "failure in a dialect": [
        SUBMIT,
        peer(f.update("_example", _meta={"codex": {"threadStatus": {"type": "systemError"}}})),
    ],
    "draining, near the wall": [replace(SLOW, wall=500), peer(f.say("a"), f.say("b")), ANSWER],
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
        Wait(1100),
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
    META_USAGE, peer(f.cancel_request("ask")), Release(100, 1, once=True),
    peer(f.update("usage_update", cost={"amount": 0.5, "currency": "USD"})),
]  # fmt: skip
CLIENT_ENDING = [Wait(4000), FLOW, Submit(10, wall=100), Wait(6000)]


def client_scripts(situation):
    return [timed(CLIENT_SITUATIONS[situation], [each], CLIENT_ENDING) for each in CLIENT_PROBES]


@pytest.mark.parametrize("situation", CLIENT_SITUATIONS)
def test_the_client_takes_every_input(situation, anyio_backend):
    for script in client_scripts(situation):
        with ClientDriver(anyio_backend) as reference:
            Lockstep(TimedClient(), reference).run(script)


def test_these_scripts_reach_every_client_rule_but_the_rows_of_the_mapping():
    """The vectors have a case for each of those rows."""
    runs = [(TimedClient(), s) for name in CLIENT_SITUATIONS for s in client_scripts(name)]
    for model, script in runs:
        for step in script:
            model.apply(step)
    reached = {rule.id for model, _ in runs for rule in model.machine.fired}
    assert {rule.id for rule in CLIENT.rules if rule.event != "map"} <= reached
