"""The inputs of the agent's vectors, by name. What each must lead to comes from the model."""

from typing import get_args

from acp_turn_model.common.vocabulary import Cause
from acp_turn_model.timed import frames as f
from acp_turn_model.timed.agent_script import (
    AgentInput,
    Ask,
    Delegate,
    Emit,
    GiveUp,
    SetUp,
    Spend,
    Stop,
)
from acp_turn_model.timed.script import EndOutput, Json, Receive, Wait, Writes
from acp_turn_tools.vectors.agent_schema import Limit


def client(at: int, *frames: Json | str) -> Receive:
    return Receive(at, frames)


def emit(at: int, turn: int, frame: Json) -> Emit:
    return Emit(at, turn, frame["params"]["update"])


START = client(0, f.prompt(1))
SPENDING = (START, Spend(100, 100, 20))
STALLED = (START, Writes(100, "stall"), emit(200, 1, f.say("Nearly done.")))
STUCK = (*SPENDING, emit(200, 1, f.tool_call("t1")), client(300, f.cancel()), Wait(4300))
FIRST_REQUEST = f.request_id(1)


def prompt_with_id(id: f.Id) -> Json:
    return f.prompt(1) | {"id": id}


SCRIPTS: dict[str, list[AgentInput]] = {
    "response-to-a-queued-request-is-ignored": [
        START,
        Writes(100, "stall"),
        Ask(200, 1),
        Ask(300, 1),
        client(400, f.permission_answer(f.NEXT_ID, None)),
        Writes(500, "flow"),
        Stop(600, "done"),
    ],
    **{
        f"cause-{cause.replace('_', '-')}": [*SPENDING, Stop(200, cause)]
        for cause in get_args(Cause)
    },
    "usage-is-summed": [*SPENDING, Spend(200, 50, 5, cached_read_tokens=40), Stop(300, "done")],
    "nothing-measured-is-no-usage": [START, emit(100, 1, f.say("Done.")), Stop(200, "done")],
    "open-tools-are-closed-first": [
        START, emit(100, 1, f.tool_call("t1")), emit(200, 1, f.tool_call("t2", status="completed")),
        Stop(300, "done"),
    ],
    "cancel-keeps-usage-and-updates": [
        *SPENDING, emit(200, 1, f.tool_call("t1")), client(300, f.cancel()),
        emit(400, 1, f.say("Stopping.")), Stop(500, "cancelled"),
    ],
    "cancel-right-behind-the-prompt": [client(0, f.prompt(1), f.cancel()), Stop(100, "done")],
    "cancel-outranks-an-exception": [*SPENDING, client(200, f.cancel()), Stop(300, "error")],
    "second-cancel-changes-nothing": [
        START, client(100, f.cancel()), client(200, f.cancel()), Stop(300, "cancelled")
    ],
    "cancel-with-no-turn-is-forgotten": [
        START, Stop(100, "done"), client(200, f.cancel()), client(300, f.prompt(2)),
        Stop(400, "done"),
    ],
    "cancel-for-another-session": [START, client(100, f.cancel("session-2")), Stop(200, "done")],
    "cancel-request-is-a-cancel": [
        START, client(100, f.cancel_request(f.prompt_id(1))), Stop(200, "cancelled")
    ],
    "end-of-input-is-a-cancel": [*SPENDING, EndOutput(200), Stop(300, "cancelled")],
    "cancel-in-a-mapping-state": [
        *STALLED, Stop(300, "max_total_turns"), client(400, f.cancel()), Writes(500, "flow")
    ],
    "failed-write-still-frees-the-session": [
        *STALLED, Stop(300, "done"), Writes(400, "fail"), client(500, f.prompt(2))
    ],
    "cancel-with-a-permission-request-open": [
        START, Ask(100, 1), client(200, f.cancel(), f.permission_answer(f.request_id(1), None)),
        Stop(300, "done"),
    ],
    "prompt-in-mid-turn-is-refused": [START, client(100, f.prompt(2)), Stop(200, "done")],
    "output-after-the-engine-is-dropped": [
        START, Stop(100, "done"), emit(200, 1, f.say("Late.")), Ask(300, 1)
    ],
    "second-turn-starts-clean": [
        *SPENDING, client(200, f.cancel()), Stop(300, "cancelled"), client(400, f.prompt(2)),
        emit(500, 1, f.say("Stale.")), Spend(600, 7, 3), Stop(700, "done"),
    ],
    "optional-counts-are-parts-of-the-total": [
        START, Spend(100, 100, 20, cached_read_tokens=60, thought_tokens=0), Spend(200, 50, 5),
        Spend(300, 70, 9, cached_read_tokens=30), Stop(400, "done"),
    ],
    "finished-tool-does-not-reopen": [
        START, emit(100, 1, f.tool_call("t1", status="completed")),
        emit(200, 1, f.tool_update("t1", status="in_progress")), Stop(300, "done"),
    ],
    # An engine that does not stop
    "stuck-engine-is-answered-for": [
        *STUCK, emit(4400, 1, f.say("Late.")), client(4500, f.cancel()), Stop(4600, "error")
    ],
    "engine-that-stops-just-in-time": [*SPENDING, client(200, f.cancel()), Stop(4199, "done")],
    "second-cancel-does-not-extend-the-grace": [
        START, client(100, f.cancel()), client(3000, f.cancel()), Wait(8000)
    ],
    "stuck-engine-keeps-its-session-shut": [
        *STUCK, client(4400, f.prompt(2)), Stop(4500, "done"), client(4600, f.prompt(3)),
        Stop(4700, "done"),
    ],
    "stuck-engine-gets-no-model-call": [
        *STUCK, Spend(4400, 7, 3), client(4500, f.prompt(2)), Stop(4600, "done")
    ],
    "grace-of-one-turn-spares-the-next": [
        START, client(100, f.cancel()), Stop(200, "done"), client(300, f.prompt(2)),
        client(4000, f.cancel()), Stop(5000, "done"),
    ],
    # Other ways to cancel
    "cancel-request-behind-the-answer": [
        START, Stop(100, "done"), client(200, f.cancel_request(f.prompt_id(1)), f.prompt(2)),
        client(300, f.cancel_request(f.prompt_id(1))), Stop(400, "done"),
    ],
    "cancel-request-in-a-mapping-state": [
        *STALLED, Stop(300, "done"), client(400, f.cancel_request(f.prompt_id(1))),
        Writes(500, "flow"),
    ],
    "cancel-request-for-an-id-of-another-type": [
        client(0, prompt_with_id(1)), client(100, f.cancel_request("1"), f.cancel_request(True)),
        Stop(200, "done"),
    ],
    "close-is-answered-behind-the-prompt": [
        *SPENDING, client(200, f.close("close")), Stop(300, "done"), client(400, f.prompt(2))
    ],
    "close-in-a-mapping-state": [
        *STALLED, Stop(300, "done"), client(400, f.close("close")), Writes(500, "flow")
    ],
    "close-with-no-turn-can-be-repeated": [client(0, f.close("first"), f.close("second"))],
    "close-with-a-stuck-engine": [*SPENDING, client(200, f.close("close")), Wait(5000)],
    "close-of-an-unknown-session-succeeds": [
        START, client(100, f.close("close", "session-2")), Stop(200, "done")
    ],
    "end-of-input-with-a-stuck-engine": [*SPENDING, EndOutput(200), Wait(5000)],
    "end-of-input-with-a-client-that-does-not-read": [
        *STALLED, EndOutput(300), Stop(400, "cancelled"), Writes(6000, "flow")
    ],
    # The agent's own requests
    "request-that-is-given-up-is-withdrawn": [
        START, Ask(100, 1), GiveUp(200, FIRST_REQUEST),
        client(300, f.error(FIRST_REQUEST, code=-32800, message="Cancelled")), Stop(400, "done"),
    ],
    "open-request-is-withdrawn-before-the-answer": [
        START, Ask(100, 1), Ask(200, 1), client(300, f.permission_answer(FIRST_REQUEST, None)),
        Stop(400, "done"),
    ],
    "request-of-a-stuck-engine-is-withdrawn": [
        START, Ask(100, 1), client(200, f.cancel_request(f.prompt_id(1))), Wait(5000)
    ],
    "withdrawals-and-tools-end-in-order": [
        START, emit(100, 1, f.tool_call("z")), Ask(200, 1), emit(300, 1, f.tool_call("a")),
        Ask(400, 1), emit(500, 1, f.tool_update("z")), Stop(600, "done"),
    ],
    "exception-in-a-child-is-raised-in-the-root": [START, Delegate(100), Stop(200, "error")],
    "bad-bytes-and-split-frames-cost-nothing": [
        Receive(0, ("\xff", f.prompt(1)), held=9, encoding="latin-1"), client(100),
        Stop(200, "done"),
    ],
    # Frames that start no turn
    "first-check-that-fails-gives-the-error": [
        START, client(100, f.request("busy", "session/prompt")),
        client(200, f.request("lost", "session/prompt", "session-2")),
        client(300, f.prompt(2) | {"params": {}}), Stop(400, "done"),
    ],
    "prompt-for-an-unknown-session": [
        client(0, f.request("lost", "session/prompt", "session-2", prompt=[]))
    ],
    "malformed-prompts-are-refused": [
        client(0, f.request("none", "session/prompt"), f.prompt(1) | {"params": {"prompt": []}}),
        client(100, f.request("bare", "session/prompt", prompt=[{"type": "text"}])),
        client(200, f.request("untyped", "session/prompt", prompt=[{"text": "Go"}])),
    ],
    "unknown-methods-and-bad-lines-cost-nothing": [
        START, client(100, "a log line", "[]", f.notification("_example/ping")),
        client(200, f.request("other", "_example/unknown"), f.request("cancel", "session/cancel")),
        client(300, f.result(f.prompt_id(1))), Stop(400, "done"),
    ],
}  # fmt: skip

SCRIPTS_WITH_SET_UP: dict[str, tuple[SetUp, list[AgentInput]]] = {
    "token-usage-follows-each-spend": (
        "token_usage",
        [*SPENDING, Spend(200, 50, 5, cached_read_tokens=40), Spend(300, 7, 3), Stop(400, "done")],
    ),
    "token-usage-starts-afresh": (
        "token_usage",
        [*SPENDING, Stop(200, "done"), client(300, f.prompt(2)), Spend(400, 7, 3)],
    ),
    "requests-before-initialize-are-refused": (
        "none",
        [
            client(0, f.request("early", "session/new", cwd="/", mcpServers=[]), f.prompt(1)),
            client(100, f.request("hello", "initialize", protocolVersion=1)),
            client(200, f.request("late", "session/new", cwd="/", mcpServers=[])),
        ],
    ),
}  # fmt: skip

# A child spends once, and stops. Then the root tries to spend twice.
DELEGATING: list[AgentInput] = [
    START, Delegate(100), Spend(200, 100, 20), Stop(300, "done"), Spend(400, 100, 20),
    Spend(500, 100, 20),
]  # fmt: skip

LIMITED_SCRIPTS: dict[str, tuple[dict[Limit, int], list[AgentInput]]] = {
    "turn-limit-is-shared": ({"max_total_turns": 2}, DELEGATING),
    "token-limit-is-shared": ({"max_total_tokens": 240}, DELEGATING),
    "token-budget-is-for-one-agent": ({"token_budget": 20}, DELEGATING),
    "shared-limit-in-a-child-stops-the-root": (
        {"max_total_turns": 1}, [*SPENDING, Delegate(200), Spend(300, 1, 1)]
    ),
    "token-budget-of-a-child-spares-the-root": (
        {"token_budget": 20},
        [START, Delegate(100), Spend(200, 100, 20), Spend(300, 1, 1), Stop(400, "done")],
    ),
    "last-allowed-call-may-overshoot": (
        {"max_total_turns": 1, "max_total_tokens": 1, "token_budget": 1},
        [*SPENDING, Stop(200, "done")],
    ),
    "token-budget-comes-first": (
        {"max_total_turns": 1, "max_total_tokens": 50, "token_budget": 5},
        [*SPENDING, Spend(200, 1, 1)],
    ),
    "turn-limit-comes-before-token-limit": (
        {"max_total_turns": 1, "max_total_tokens": 50}, [*SPENDING, Spend(200, 1, 1)]
    ),
    "limit-outranks-what-the-engine-makes-of-it": (
        {"max_total_turns": 1}, [*SPENDING, Spend(200, 1, 1, goes_on=True), Stop(300, "error")]
    ),
    "depth-limit-stops-only-the-child": (
        {"max_depth": 1},
        [START, Delegate(100), Delegate(200), Stop(300, "done"), Stop(400, "done")],
    ),
}  # fmt: skip
