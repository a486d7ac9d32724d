"""The world that the checker explores: both tables, and everything that can happen to them.

It has no clock. A timer that is armed may expire between any two steps, so what holds here holds
for any choice of deadlines.

For each side, the `_steps` file has what can happen, and the `_outputs` file has what the table's
outputs do. Both tell that side's observer what they see, and the observers state the properties.
A *stranger* is another make of client or agent, which does not follow our tables.

A query that returns a constant, or a method that only calls another, is there for v2 to override.
"""

from acp_turn_model.common.world.agent_observer import AgentObserver
from acp_turn_model.common.world.agent_steps import AgentSteps
from acp_turn_model.common.world.client_observer import ClientObserver
from acp_turn_model.common.world.client_steps import ClientSteps
from acp_turn_model.common.world.outcome_observer import OutcomeObserver
from acp_turn_model.language.parts import only_if, step


class World(AgentSteps, ClientSteps):
    @step("link", "The agent dies, or the connection is closed.")
    def output_ends(self) -> None:
        only_if(self.connected)
        self.connected = False
        self.empty_wires()
        self.forget_agent()
        self.client_notes.saw_no_answer_owed()
        self.client.fire("output_ended")
        self.end_client_event()

    def observe(self) -> None:
        """The properties of a state in itself."""
        if not self.calling and self.turn > 0:
            self.evidence.check_outcome()
        if self.calling and not self.mapping():
            self.client_notes.check_deadlines("wall" in self.running, "idle" in self.running)
            self.client_notes.check_wait("grace" in self.running, "drain" in self.running)
            self.client_notes.check_drain(self.stopping_tasks, self.prompt_waits())
        self.client_notes.check_debts()
        if not self.close_is_due():
            self.agent_notes.check_close()


PARTS = (World, ClientObserver, OutcomeObserver, AgentObserver)
