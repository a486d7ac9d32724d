"""The world that the checker explores: both tables, and everything that can happen to them.

It has no clock. A timer that is armed may expire between any two steps, so what holds here holds
for any choice of deadlines.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from acp_turn_model.common.world.agent_side import AgentSide
from acp_turn_model.common.world.bounds import Bounds
from acp_turn_model.common.world.client_side import ClientSide
from acp_turn_model.common.world.parts import Breach, Disabled, Firing, Frame, Step, steps_of
from acp_turn_model.language.design import Design

FRAME_NAMES = {
    "prompt": "the prompt",
    "cancel": "the cancel",
    "permission_request": "a permission request",
    "permission_answer": "a permission answer",
    "content": "a message chunk",
    "tool_open": "a tool update (open)",
    "tools_closed": "a tool update (closed)",
    "spend": "a token_usage update",
    "occupancy": "a usage_update",
    "answer": "the answer {answer}, with usage",
    "bare_answer": "the answer {answer}, with no usage",
}


class World(AgentSide, ClientSide):
    def take(self, step: Step, values: dict[str, Any]) -> bool:
        """Change `values` by one step, if it is possible. The memory tells what happened."""
        self.memory.values, self.memory.firings, self.memory.breaches = values, [], []
        try:
            getattr(self, step.method)(*step.arguments)
        except Disabled:
            return False
        return True


# Of several shortest stories, the checker tells the one whose steps come first in this order.
ACTORS = (
    "observer", "caller", "writer", "agent", "engine", "reader", "tasks", "clock", "user", "link"
)  # fmt: skip
STEPS = {s.name: s for s in sorted(steps_of(World), key=lambda s: ACTORS.index(s.actor))}
OBSERVE = STEPS["observe"]


class Moment(NamedTuple):
    """One step of a run, and all that a story can tell of it."""

    step: Step
    frame: Frame | None  # the one that the step took from a queue
    firings: list[Firing]
    breaches: list[Breach]
    after: Mapping[str, Any]

    @property
    def sentence(self) -> str:
        return self.step.says.format(frame=self.frame and describe(self.frame, self.after["turn"]))


def describe(frame: Frame, turn: int) -> str:
    name = FRAME_NAMES[frame.kind].format(answer=frame.answer)
    if frame.cause not in ("none", frame.answer):
        name += f" (cause: {frame.cause})"
    return name if frame.turn == turn else f"{name} from turn {frame.turn}"


def play(design: Design, bounds: Bounds, path: Iterable[str]) -> list[Moment]:
    """Take the named steps from the start. Raises `Disabled` at one that is not possible."""
    world = World(design, bounds)
    values = world.initial
    moments: list[Moment] = []
    for name in path:
        step, before, values = STEPS[name], values, dict(values)
        if not world.take(step, values):
            raise Disabled(f"step {len(moments) + 1}, {name}, is not possible in {design.name}")
        firings, breaches = world.memory.firings, world.memory.breaches
        world.take(OBSERVE, values)
        frame = before[step.takes][0] if step.takes else None
        moments.append(Moment(step, frame, firings, breaches + world.memory.breaches, values))
    return moments
