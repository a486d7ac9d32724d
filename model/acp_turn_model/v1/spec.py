"""ACP v1 as one value: the design that SPEC.md specifies."""

from typing import TypedDict

from acp_turn_model.common.budget import share_out
from acp_turn_model.common.vocabulary import DEFAULT_CLEANUP_MS
from acp_turn_model.common.world import PARTS
from acp_turn_model.common.world.hints import HINTS
from acp_turn_model.language.domains import Domain
from acp_turn_model.language.expressions import parse
from acp_turn_model.language.model import Procedure, Step
from acp_turn_model.language.nodes import Choose, Const, Do, Var
from acp_turn_model.language.parts import Part
from acp_turn_model.language.spec import Spec
from acp_turn_model.language.translation import translate
from acp_turn_model.v1.agent import AGENT
from acp_turn_model.v1.clauses import CLAUSES
from acp_turn_model.v1.client import CLIENT
from acp_turn_model.v1.frames import FRAMES
from acp_turn_model.v1.properties import PROPERTIES

# Of several shortest stories, the checker tells the one whose steps come first in this order.
ACTORS = ("caller", "writer", "agent", "engine", "reader", "tasks", "clock", "user", "link")
OUTCOME = ("verdict", "stop_condition", "trigger", "answer", "cause", "usage", "tools")

_done = parse("turn > 0 and not calling")


class Translated(TypedDict):
    """The members of a `Spec` that are written in Python."""

    variables: dict[str, Domain]
    scratch: frozenset[str]
    steps: dict[str, Step]
    procedures: dict[str, Procedure]


def world_of(parts: tuple[type[Part], ...]) -> Translated:
    world = translate(*parts)
    steps = sorted(world.steps.values(), key=lambda step: ACTORS.index(step.actor))
    return Translated(
        variables=world.variables,
        scratch=frozenset(world.scratch),
        steps={step.name: step for step in steps},
        procedures=world.procedures,
    )


INTENDED = Spec(
    name="intended",
    summary="The design that SPEC.md specifies.",
    machines={"client": CLIENT, "agent": AGENT},
    frames=FRAMES,
    **world_of(PARTS),
    invariants=(Do("observe"),),
    properties=PROPERTIES,
    clauses=CLAUSES,
    durations=share_out(DEFAULT_CLEANUP_MS),
    visible={
        "the client's frames": (Var("queue"), Var("writing_prompt"), Var("to_agent")),
        "the agent's frames": (Var("to_client"), Var("prompts_refused"), Var("closes_answered")),
        "whether a prompt is taken": (Var("turn"), Var("refusals")),
        "when the turn ends": (Var("calling"), Var("finished_again")),
        "the outcome": tuple(Choose(_done, Var(f"client.{name}"), Const("")) for name in OUTCOME),
        "the updates that the caller gets": (Var("deliveries"), Var("kept_late"), Var("abandoned")),
        "what the user is asked": (Var("open_requests"),),
        "the engine's work": (Var("engine"), Var("told_to_stop")),
    },
    hints=HINTS,
)
