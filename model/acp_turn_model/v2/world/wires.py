"""The third wire."""

from acp_turn_model.common.world.wires import Wires
from acp_turn_model.language.parts import frames_from


class ThreeWires(Wires):
    responses = frames_from("agent", 2)  # to prompts; all else is on `to_client`
