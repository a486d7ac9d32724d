"""Scripts that cross the features: each way to end a turn, with everything else going on in it.

A client can keep two rules apart and still break one where they meet, as when a deadline answers
the open permission requests and a user's cancel does not.
"""

from dataclasses import replace
from typing import NamedTuple

from acp_turn_model.timed import frames as f
from acp_turn_model.timed.script import (
    Abort,
    Cancel,
    ClientInput,
    Decide,
    EndOutput,
    Receive,
    Release,
    Resist,
    Submit,
    Writes,
)
from acp_turn_tools.vectors.client_frames import (
    ASK,
    CANCELLED,
    CLOSE_TOOL,
    CODEX_FAILS,
    OPEN_TOOL,
    QWEN_SPENDS,
    USAGE,
    Scripts,
    agent,
    cost,
    snapshots,
    spend,
)
from acp_turn_tools.vectors.client_odd_scripts import escaped, raw


class Ending(NamedTuple):
    """Each ends the turn, or triggers its end, at 1500 ms."""

    submit: Submit
    steps: tuple[ClientInput, ...] = ()


TRIGGERS = {
    "wall": Ending(Submit(0, wall=1500)),
    # Idle runs only once the user has decided.
    "idle": Ending(Submit(0, idle=500), (Decide(1000, "ask-1", "allow_once-1"),)),
    "user-cancel": Ending(Submit(0), (Cancel(1500, 1),)),
    "abort": Ending(Submit(0), (Abort(1500),)),
}
ENDINGS = TRIGGERS | {
    "answer": Ending(Submit(0)),
    "disconnect": Ending(Submit(0), (EndOutput(1500),)),
}

EVIDENCE = (
    agent(50, f.say("Working."), spend(USAGE), CLOSE_TOOL, ASK),
    agent(2000, spend(f.usage(5, 1)), f.tool_call("t2"), f.permission_request("ask-3")),
    agent(2500, f.answer(1, "end_turn", _meta=f.snapshot("token_budget"))),
)
EXTRAS = (
    agent(
        50, QWEN_SPENDS, cost(0.25), CODEX_FAILS, ASK, f.permission_request("ask-2"),
        f.cancel_request("ask-2"),
    ),
    agent(2000, cost(0.5), f.cancel_request("ask-1")),
    agent(2500, f.answer(1, "end_turn")),
)  # fmt: skip
HALVES = escaped(f.say("\ud83d"), f.say("\ude42"))
ODDITIES = (
    Receive(50, (raw(f.say("\xff")), HALVES[0], ASK, HALVES[1]), held=9, encoding="latin-1"),
    agent(2000, spend(USAGE), cost(1), QWEN_SPENDS, f.cancel_request("ask-1")),
    agent(2500, f.answer(1, "end_turn", _meta=snapshots(z="done", m="error", a="done"))),
)
NEXT_TURN = (Submit(3000), agent(3500, f.answer(2, "end_turn")))


def crossed(ending: Ending, *steps: ClientInput) -> list[ClientInput]:
    return sorted([ending.submit, *ending.steps, *steps], key=lambda step: step.at)


def with_slow_tasks(ending: Ending) -> Ending:
    submit = replace(ending.submit, on_update="resists")
    return Ending(submit, (*ending.steps, Resist(50, "ask-1"), Release(4000, 1)))


SCRIPTS: Scripts = {
    f"{name}-meets-{kind}": crossed(ending, *steps, *NEXT_TURN)
    for name, ending in ENDINGS.items()
    for kind, steps in {"evidence": EVIDENCE, "extras": EXTRAS, "oddities": ODDITIES}.items()
}
for name, ending in TRIGGERS.items():
    slow = with_slow_tasks(ending)
    SCRIPTS |= {
        f"{name}-meets-slow-tasks": crossed(Ending(slow.submit), *EVIDENCE, *slow.steps),
        f"{name}-meets-a-failed-write": crossed(ending, *EXTRAS, Writes(1250, "fail")),
        f"{name}-meets-a-stalled-write": crossed(
            ending, *ODDITIES, Writes(1250, "stall"), Writes(2750, "flow"), *NEXT_TURN
        ),
    }
SCRIPTS |= {
    "user-cancel-comes-before-idle": [
        Submit(0, idle=1000), Cancel(500, 1), agent(1500, CANCELLED)
    ],
    "idle-comes-before-a-user-cancel": [
        Submit(0, idle=500), Cancel(1000, 1), agent(1500, CANCELLED)
    ],
    "abort-ends-the-grace-of-idle": [Submit(0, idle=500), Abort(1000)],
    "abort-ends-the-grace-of-a-user-cancel": [
        Submit(0), agent(500, OPEN_TOOL), Cancel(1000, 1), Abort(1500)
    ],
    "drain-meets-every-hindrance": crossed(
        Ending(Submit(0, wall=9000, idle=9000, on_update="blocks")),
        *ODDITIES[:2], Resist(1000, "ask-1"), Writes(1000, "stall"),
        replace(ODDITIES[2], stalled=True), Writes(3000, "fail"), Cancel(3500, 1), Submit(4000),
        Abort(4500),
    ),
}  # fmt: skip
