"""The Hypothesis machines of `acp-turn fuzz`, on the reference in this process."""

from functools import partial

from acp_turn_model.timed.agent import TimedAgent
from acp_turn_model.timed.client import TimedClient
from acp_turn_model.v1.spec import INTENDED
from acp_turn_tools.fuzz.agent_machine import AgentMachine
from acp_turn_tools.fuzz.client_machine import ClientMachine
from acp_turn_tools.lockstep.agent_driver import AgentDriver
from acp_turn_tools.lockstep.client_driver import ClientDriver


def changed_durations(design):
    return None if design.durations == INTENDED.durations else design.durations._asdict()


def client_machine(backend, design=INTENDED):
    model = partial(TimedClient, design.client, changed_durations(design))
    return ClientMachine(partial(ClientDriver, backend), model)


def agent_machine(backend, design=INTENDED):
    return AgentMachine(partial(AgentDriver, backend), partial(TimedAgent, design.agent))
