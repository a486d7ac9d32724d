"""The Hypothesis machines of `acp-turn fuzz`, on the reference in this process."""

from functools import partial

from acp_turn_model.protocols import intended
from acp_turn_model.timed.versions import agent_model, client_model
from acp_turn_model.v1.spec import INTENDED
from acp_turn_tools.fuzz.sides import SIDES
from acp_turn_tools.lockstep.agent_driver import AgentDriver
from acp_turn_tools.lockstep.client_driver import ClientDriver


def changed_durations(design):
    is_usual = design.durations == intended(design.protocol).durations
    return None if is_usual else design.durations._asdict()


def client_machine(backend, design=INTENDED):
    model = partial(client_model, design.client, changed_durations(design))
    return SIDES["client"].machines[design.protocol](partial(ClientDriver, backend), model)


def agent_machine(backend, design=INTENDED):
    model = partial(agent_model, design.agent)
    return SIDES["agent"].machines[design.protocol](partial(AgentDriver, backend), model)
