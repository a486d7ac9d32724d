"""What the two sides of the world share: two bounded wires, and the observer."""

from acp_turn_model.common.world.bounds import Bounds
from acp_turn_model.common.world.observer import Observer
from acp_turn_model.common.world.parts import (
    OVERFLOW,
    Frame,
    Memory,
    Part,
    Queue,
    TableRunner,
    variable,
)
from acp_turn_model.language.design import Design


class Wires(Part):
    to_agent: Queue = variable(())
    to_client: Queue = variable(())
    connected = variable(True)

    def __init__(self, design: Design, bounds: Bounds) -> None:
        super().__init__(Memory())
        self.bounds = bounds
        self.client = TableRunner(self.memory, design.client, self)
        self.agent = TableRunner(self.memory, design.agent, self)
        self.observer = Observer(self.memory, self.client, design.durations)
        self.initial = {
            name: value
            for part in (self.client, self.agent, self, self.observer)
            for name, value in part.initial_values().items()
        }

    def agent_can_write(self) -> bool:
        return self.connected and len(self.to_client) < self.bounds.slots

    def send_to_client(self, frame: Frame) -> None:
        if len(self.to_client) < self.bounds.longest_queue:
            self.to_client += (frame,)
        else:
            self.breaks(OVERFLOW, "The agent queues frames without end.")
