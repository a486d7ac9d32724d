"""The world that the checker explores: both tables, and everything that can happen to them.

It has no clock. A timer that is armed may expire between any two steps, so what holds here holds
for any choice of deadlines.
"""

from acp_turn_model.common.world.agent_side import AgentSide
from acp_turn_model.common.world.client_side import ClientSide


class World(AgentSide, ClientSide):
    pass
