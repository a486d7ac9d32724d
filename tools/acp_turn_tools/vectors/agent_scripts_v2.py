"""The inputs of the agent's vectors for what v2 adds. `restating.py` has those that it shares."""

from typing import Any

from acp_turn_model.timed import frames as f
from acp_turn_model.timed.agent_script import AgentInput, Ask, Spend, Stop
from acp_turn_model.timed.frames_v2 import resume, say, tool_content
from acp_turn_model.timed.script import EndOutput, Json, Wait, Writes
from acp_turn_tools.vectors.agent_scripts import SPENDING, START, client, emit

HOLDING = (START, client(100, f.prompt(2), f.prompt(3)))
STUCK = (START, client(100, f.cancel()), Wait(4100))
REPLAY = {"type": "start"}


def prompt(turn: int, **params: Any) -> Json:
    frame = f.prompt(turn)
    return frame | {"params": frame["params"] | params}


def keyed(turn: int, key: Any = "key") -> Json:
    return prompt(turn, idempotencyKey=key)


def offer(version: int) -> Json:
    params = {"protocolVersion": version, "info": {"name": "a client", "version": "1"}}
    return {"jsonrpc": "2.0", "id": f"offer-{version}", "method": "initialize", "params": params}


SCRIPTS: dict[str, list[AgentInput]] = {
    "echo-ack-running-idle": [*SPENDING, emit(200, 1, say("Done.")), Stop(300, "done")],
    "held-prompts-are-inserted-in-order": [
        *HOLDING, Stop(200, "done"), Spend(300, 7, 3), Stop(400, "error"), Stop(500, "done")
    ],
    "cancel-drops-held-prompts-first": [*HOLDING, client(200, f.cancel()), Stop(300, "done")],
    "prompt-behind-a-cancel-waits-for-its-idle": [
        START, client(100, f.cancel(), f.prompt(2)), Stop(200, "cancelled"), Stop(300, "done")
    ],
    "second-cancel-drops-a-later-prompt": [
        START, client(100, f.cancel(), f.prompt(2), f.cancel()), Stop(200, "cancelled")
    ],
    "cancel-during-the-flush-drops-held-prompts": [
        *HOLDING, Writes(200, "stall"), emit(300, 1, say("Nearly done.")), Stop(400, "done"),
        client(500, f.cancel()), Writes(600, "flow"),
    ],
    "idle-does-not-wait-for-the-echo": [
        Writes(0, "stall"), START, Stop(100, "done"), client(200, f.cancel()), Writes(300, "flow")
    ],
    "prompt-is-held-while-an-abandoned-engine-runs": [
        *STUCK, client(4200, f.prompt(2)), Stop(4300, "done"), Stop(4400, "done")
    ],
    "cancel-drops-a-prompt-held-behind-an-abandoned-engine": [
        *STUCK, client(4200, f.prompt(2)), client(4300, f.cancel()), Stop(4400, "done")
    ],
    "cancel-request-drops-only-its-prompt": [
        *HOLDING, client(200, f.cancel_request(f.prompt_id(2))), Stop(300, "done"),
        Stop(400, "done"),
    ],
    "cancel-request-behind-the-ack-stops-nothing": [
        START, client(100, f.cancel_request(f.prompt_id(1))), Stop(200, "done")
    ],
    "close-drops-held-prompts-and-follows-the-idle": [
        *HOLDING, client(200, f.close("close")), Stop(300, "cancelled"), client(400, f.prompt(4))
    ],
    "end-of-output-drops-held-prompts": [*HOLDING, EndOutput(200), Stop(300, "cancelled")],
    "cancel-withdraws-requests-and-cancels-tools": [
        *SPENDING, emit(200, 1, f.tool_update("t1", status="in_progress")), Ask(300, 1),
        client(400, f.cancel()), Stop(500, "cancelled"),
    ],
    "failure-fails-open-tools": [
        START, emit(100, 1, f.tool_update("t1", status="paused")), Stop(200, "error")
    ],
    "call-that-a-content-chunk-created-is-closed": [
        START, emit(100, 1, tool_content("t1")), Stop(200, "done")
    ],
    "retry-gets-the-first-id-and-no-work": [
        client(0, keyed(1), keyed(2)), Stop(100, "done"), client(200, keyed(3))
    ],
    "retry-of-a-held-prompt-is-inserted-with-it": [
        START, client(100, keyed(2), f.prompt(3), keyed(4)), Stop(200, "done"), Stop(300, "done"),
        Stop(400, "done"),
    ],
    "dropped-prompt-leaves-its-key-unused": [
        START, client(100, keyed(2), keyed(3), f.cancel_request(f.prompt_id(2))),
        Stop(200, "done"), client(300, keyed(4)), Stop(400, "done"),
    ],
    "bad-prompts-are-refused-even-amid-work": [
        START,
        client(100, prompt(2, prompt=[]), prompt(3, prompt=[{"type": "_video"}])),
        client(200, keyed(4, ""), keyed(5, 7), keyed(6, "k" * 256), keyed(7, None)),
        Stop(300, "done"), Stop(400, "done"),
    ],
    "resume-reports-the-state-ahead-of-its-result": [
        client(0, resume("new")), START, client(100, resume("working")), Stop(200, "done"),
        client(300, resume("idle")),
    ],
    "replay-ends-ahead-of-the-state": [client(0, resume("replay", replayFrom=REPLAY))],
    "resume-behind-an-abandoned-engine-is-idle": [
        *STUCK, client(4200, resume("resume")), Stop(4300, "done")
    ],
    "resume-needs-a-session-and-a-known-cursor": [
        client(0, resume("unknown", "session-2"), resume("odd", replayFrom={"type": "_later"}))
    ],
    "sessions-are-listed-and-never-loaded": [
        client(0, f.request("list", "session/list"), f.request("load", "session/load", cwd="/"))
    ],
    "batch-gets-one-error": [client(0, "[]", '[{"jsonrpc": "2.0", "id": 1, "method": "_a"}, 2]')],
}  # fmt: skip

WITHOUT_SET_UP: dict[str, list[AgentInput]] = {
    "highest-version-not-above-the-offer-is-chosen": [client(0, offer(0), f.prompt(1), offer(9))],
}
