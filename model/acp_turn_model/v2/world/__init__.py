"""The checker's world for v2: the common one, with what v2 adds or does otherwise.

Responses travel on a wire of their own, so the client can read one at any place among the updates.
A frame's `turn` is the truth that the wire does not show: the turn whose prompt the work had, or 0
for work that had none.
"""

from acp_turn_model.common.world import World
from acp_turn_model.common.world.client_observer import ClientObserver
from acp_turn_model.common.world.outcome_observer import OutcomeObserver
from acp_turn_model.language.parts import overrides
from acp_turn_model.v2.world.agent_side import AgentSide
from acp_turn_model.v2.world.client_side import ClientSide
from acp_turn_model.v2.world.ending_observer import EndingObserver
from acp_turn_model.v2.world.prompt_observer import PromptObserver


class WorldV2(AgentSide, ClientSide, World):
    @overrides
    def empty_wires(self) -> None:
        super().empty_wires()
        self.responses.clear()

    @overrides
    def observe(self) -> None:
        super().observe()
        self.ending_notes.check_kept_back(self.kept_back)
        self.agent_notes.check_held(self.holding)


PARTS = (WorldV2, ClientObserver, OutcomeObserver, EndingObserver, PromptObserver)
