"""The committed vectors, and the contract of docs/porting.md for passing one."""

from acp_turn_model.protocols import PROTOCOLS
from acp_turn_model.timed.versions import agent_model, client_model
from acp_turn_tools.lockstep.agent_driver import AgentDriver
from acp_turn_tools.lockstep.client_driver import ClientDriver
from acp_turn_tools.lockstep.matching import fits
from acp_turn_tools.vectors import agent_vectors, client_vectors
from acp_turn_tools.vectors.schema import ClientCase
from support.stateful import changed_durations

CASES_OF = {
    protocol: {
        f"{vectors.side}/{case.name}": case
        for vectors in (client_vectors(protocol), agent_vectors(protocol))
        for case in vectors.cases
    }
    for protocol in PROTOCOLS
}
CASES = CASES_OF[1]


def timed_for(case, design=None):
    if not isinstance(case, ClientCase):
        return agent_model(design and design.agent, **case.options)
    changes = (design.client, changed_durations(design)) if design else ()
    return client_model(*changes, **case.options)


def reference_for(case, backend):
    return (ClientDriver if isinstance(case, ClientCase) else AgentDriver)(backend, **case.options)


def passes(case, view):
    return any(fits(_as_view(allowed.model_dump()), view) for allowed in case.allowed)


def _as_view(allowed):
    frames = [{"at": each["at"], "frame": each["frame"]} for each in allowed["frames"]]
    if "engines" in allowed:
        return {"frames": frames, "engines": allowed["engines"]}
    outcomes = ["refused" if turn["refused"] else turn["outcome"] for turn in allowed["turns"]]
    return {"frames": frames, "outcomes": outcomes}
