"""What the two sides of the world share: two bounded wires."""

from acp_turn_model.language.parts import Part, flag, frames_from


class Wires(Part):
    to_agent = frames_from("client", "slots")
    # One event can make the agent send several frames, so this one may pass `slots` for a while.
    to_client = frames_from("agent", "longest_queue")
    connected = flag(True)
    client_output_open = flag(True)

    def empty_wires(self) -> None:
        self.to_agent.clear()
        self.to_client.clear()

    def agent_can_write(self) -> bool:
        return self.connected and len(self.to_client) < self.settings.slots
