"""What the two sides of the world share: two bounded wires, and the observer."""

from acp_turn_model.common.world.observer import Observer
from acp_turn_model.language.domains import Frame
from acp_turn_model.language.parts import Part, flag, frames_from


class Wires(Part):
    observer: Observer

    to_agent = frames_from("client", "slots")
    to_client = frames_from("agent", "longest_queue")
    connected = flag(True)

    def agent_can_write(self) -> bool:
        return self.connected and len(self.to_client) < self.settings.slots

    def send_to_client(self, frame: Frame) -> None:
        self.to_client.append(frame)
