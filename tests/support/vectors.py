"""The committed vectors, and the contract of docs/vectors.md for passing one."""

from acp_turn_model.timed.agent import TimedAgent
from acp_turn_model.timed.client import TimedClient
from acp_turn_model.v1.spec import INTENDED
from acp_turn_tools.lockstep.agent_driver import AgentDriver
from acp_turn_tools.lockstep.client_driver import ClientDriver
from acp_turn_tools.lockstep.matching import fits
from acp_turn_tools.vectors import agent_vectors, client_vectors
from acp_turn_tools.vectors.schema import ClientCase
from support.stateful import changed_durations

CASES = {
    f"{vectors.side}/{case.name}": case
    for vectors in (client_vectors(), agent_vectors())
    for case in vectors.cases
}


def timed_for(case, design=INTENDED):
    if not isinstance(case, ClientCase):
        return TimedAgent(design.agent, case.limits, case.set_up, case.caps)
    durations = changed_durations(design)
    return TimedClient(
        design.client, durations, permission_handler=case.permission_handler, caps=case.caps
    )


def reference_for(case, backend):
    if isinstance(case, ClientCase):
        return ClientDriver(backend, permission_handler=case.permission_handler, caps=case.caps)
    return AgentDriver(backend, case.limits, case.set_up, case.caps)


def passes(case, view):
    return any(fits(_as_view(allowed.model_dump()), view) for allowed in case.allowed)


def _as_view(allowed):
    frames = [{"at": each["at"], "frame": each["frame"]} for each in allowed["frames"]]
    if "engines" in allowed:
        return {"frames": frames, "engines": allowed["engines"]}
    outcomes = ["refused" if turn["refused"] else turn["outcome"] for turn in allowed["turns"]]
    return {"frames": frames, "outcomes": outcomes}
