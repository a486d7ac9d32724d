"""The model and the reference read odd frames alike, and the model takes its outputs literally."""

from dataclasses import replace

import pytest

from acp_turn_model.timed import frames as f
from acp_turn_model.timed.client import TimedClient
from acp_turn_model.timed.script import EndOutput, Receive, Submit, Wait
from acp_turn_model.v1.client import CLIENT
from acp_turn_tools.lockstep.client_driver import ClientDriver
from acp_turn_tools.lockstep.lockstep import Lockstep

ANSWER = f.answer(1, "end_turn", usage=f.usage(1, 1))
ODD_FRAMES = [
    f.answer(1, "end_turn", usage={"totalTokens": 120.0}),
    f.error(f.prompt_id(1), code=-32800.0),
    f.error(f.prompt_id(1)),
    {"jsonrpc": "2.0", "id": f.prompt_id(1), "error": "broken"},
    {"jsonrpc": "2.0", "id": f.prompt_id(1)},
    f.tool_update("t1", title=None, kind=3, status=["completed"]),
    f.update("tool_call", title="No id"),
    f.update("usage_update"),
    f.update("agent_message_chunk"),
    f.notification("session/update"),
    {"jsonrpc": "2.0", "method": "_example/ping"},
    {"jsonrpc": "2.0", "id": 5, "method": "session/request_permission"},
    {"jsonrpc": "2.0", "method": "$/cancel_request"},
    *map(f.cancel_request, (1.0, True, "1")),
]


@pytest.mark.parametrize("frame", ODD_FRAMES, ids=str)
def test_an_odd_frame_means_the_same_to_both(frame):
    with ClientDriver("asyncio") as reference:
        Lockstep(TimedClient(), reference).run(
            [
                Submit(0, on_update="returns"),
                Receive(10, (f.tool_call("t1", kind="read"), f.permission_request(1))),
                Receive(20, (frame,)),
                Receive(30, (ANSWER,)),
            ]
        )


def changed(rule_id, **changes):
    rules = (replace(rule, **changes) if rule.id == rule_id else rule for rule in CLIENT.rules)
    model = TimedClient(replace(CLIENT, rules=tuple(rules)))
    model.apply(Submit(0))
    return model


def test_with_no_stop_tasks_only_the_timer_ends_the_drain():
    model = changed("C-answer", outputs=("cancel_permissions", "seal", "arm drain"))
    model.apply(Receive(10, (ANSWER,)))
    assert model.machine.state == "draining"
    model.apply(Wait(1000))
    assert "C-drain-expired" in model.used
    assert "C-drained" not in model.used


def test_a_lost_connection_is_an_error_whatever_the_rule_is_called():
    model = changed("C-output-ended", id="C-renamed")
    model.apply(EndOutput(10))
    assert model.view()["outcomes"][0]["error"] == {"code": None}
