"""ACP v2 as one value: the design that SPEC-v2.md specifies."""

from dataclasses import replace

from acp_turn_model.language.nodes import Var
from acp_turn_model.v1.spec import INTENDED as V1
from acp_turn_model.v1.spec import world_of
from acp_turn_model.v2.agent import AGENT
from acp_turn_model.v2.clauses import CLAUSES
from acp_turn_model.v2.client import CLIENT
from acp_turn_model.v2.frames import FRAMES
from acp_turn_model.v2.properties import PROPERTIES
from acp_turn_model.v2.world import PARTS
from acp_turn_model.v2.world.hints import HINTS

_world = world_of(PARTS)
# An idle cannot say -32800.
del _world["steps"]["stranger_answers:error_cancelled:none"]

INTENDED = replace(
    V1,
    protocol=2,
    summary="The design that SPEC-v2.md specifies.",
    machines={"client": CLIENT, "agent": AGENT},
    frames=FRAMES,
    **_world,
    properties=PROPERTIES,
    clauses=CLAUSES,
    visible={**V1.visible, "the agent's responses": (Var("responses"),)},
    hints=HINTS,
)
