"""The inputs of the agent's vectors, by name. What each must lead to comes from the model."""

from typing import get_args

from acp_turn_model.common.vocabulary import Cause
from acp_turn_model.timed import frames as f
from acp_turn_model.timed.agent_script import AgentInput, Ask, Delegate, Emit, Spend, Stop
from acp_turn_model.timed.script import EndOutput, Json, Receive, Writes
from acp_turn_tools.vectors.agent_schema import Limit


def client(at: int, *frames: Json) -> Receive:
    return Receive(at, frames)


def emit(at: int, turn: int, frame: Json) -> Emit:
    return Emit(at, turn, frame["params"]["update"])


START = client(0, f.prompt(1))
SPENDING = (START, Spend(100, 100, 20))
STALLED = (START, Writes(100, "stall"), emit(200, 1, f.say("Nearly done.")))

SCRIPTS: dict[str, list[AgentInput]] = {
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
    "depth-limit-stops-only-the-child": (
        {"max_depth": 1},
        [START, Delegate(100), Delegate(200), Stop(300, "done"), Stop(400, "done")],
    ),
}  # fmt: skip
