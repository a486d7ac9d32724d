"""Builds the vectors from the scripts, the rejected designs and the timed model."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from acp_turn_model.protocols import shelf
from acp_turn_model.timed.script import EndOutput
from acp_turn_tools.json_schema import schema_of
from acp_turn_tools.lockstep.client_story import GAP_MS
from acp_turn_tools.lockstep.counterexample import AGENT_SIDE, CLIENT_SIDE, Side, script_for
from acp_turn_tools.vectors import (
    agent_scripts,
    agent_scripts_v2,
    cap_scripts,
    client_scripts,
    client_scripts_v2,
    restating,
)
from acp_turn_tools.vectors.agent_cases import agent_case
from acp_turn_tools.vectors.agent_schema import AgentCase, AgentVectors
from acp_turn_tools.vectors.client_cases import client_case
from acp_turn_tools.vectors.schema import ClientVectors, Record

OPTIONAL = {"held": 0, "encoding": "utf-8"}  # the members of `receive` that may be left out
OPTIONAL_IN_A_CASE = ("caps", "protocol", "falls_back")


def _client() -> ClientVectors:
    cases = [
        client_case(name, inputs, permission_handler=name not in client_scripts.WITHOUT_HANDLER)
        for name, inputs in client_scripts.SCRIPTS.items()
    ]
    cases += [
        client_case(name, inputs, caps=caps) for name, (caps, inputs) in cap_scripts.CLIENT.items()
    ]
    cases += [
        client_case(f"caps-meet-{name}", client_scripts.SCRIPTS[name], caps=cap_scripts.TIGHT)
        for name in cap_scripts.CROSSED
    ]
    cases += [
        client_case(f"refutes-{design}", inputs, refutes=[design])
        for design, inputs in _refutations(CLIENT_SIDE)
    ]
    return ClientVectors(cases=cases)


def _agent_scripts() -> list[AgentCase]:
    cases = [agent_case(name, inputs, limits={}) for name, inputs in agent_scripts.SCRIPTS.items()]
    cases += [
        agent_case(name, inputs, limits=limits)
        for name, (limits, inputs) in agent_scripts.LIMITED_SCRIPTS.items()
    ]
    cases += [
        agent_case(name, inputs, limits={}, set_up=set_up)
        for name, (set_up, inputs) in agent_scripts.SCRIPTS_WITH_SET_UP.items()
    ]
    cases += [
        agent_case(name, inputs, limits={}, caps=caps)
        for name, (caps, inputs) in cap_scripts.AGENT.items()
    ]
    return cases


def _agent() -> AgentVectors:
    refutations = [
        agent_case(f"refutes-{design}", inputs, limits={}, refutes=[design])
        for design, inputs in _refutations(AGENT_SIDE)
    ]
    return AgentVectors(cases=[*_agent_scripts(), *refutations])


def _client_v2() -> ClientVectors:
    case, of_v1 = partial(client_case, protocol=2), client_scripts.SCRIPTS
    cases = [case(name, inputs) for name, inputs in client_scripts_v2.SCRIPTS.items()]
    cases += [
        case(name, inputs, caps=caps)
        for name, (caps, inputs) in client_scripts_v2.WITH_CAPS.items()
    ]
    cases += [case(name, restating.for_client(of_v1[name])) for name in restating.CLIENT]
    cases += [
        case(f"falls-back-{name}", of_v1[name], falls_back=True)
        for name in restating.CLIENT_FALLING_BACK
    ]
    cases += [
        # A design may end a turn that should go on, and a case needs an outcome for each.
        case(f"refutes-{design}", [*inputs, EndOutput(inputs[-1].at + GAP_MS)], refutes=[design])
        for design, inputs in _refutations(CLIENT_SIDE, 2)
    ]
    return ClientVectors(cases=cases)


def _agent_v2() -> AgentVectors:
    case = partial(agent_case, limits={}, protocol=2)
    of_v1 = {each.name: each for each in _agent_scripts()}
    cases = [case(name, inputs) for name, inputs in agent_scripts_v2.SCRIPTS.items()]
    cases += [
        case(name, inputs, set_up="none")
        for name, inputs in agent_scripts_v2.WITHOUT_SET_UP.items()
    ]
    cases += [
        case(name, restating.for_agent(of_v1[name].inputs), **of_v1[name].options)
        for name in restating.AGENT
    ]
    cases += [
        case(f"falls-back-{name}", of_v1[name].inputs, falls_back=True, **of_v1[name].options)
        for name in restating.AGENT_FALLING_BACK
    ]
    cases += [
        case(f"refutes-{design}", inputs, refutes=[design])
        for design, inputs in _refutations(AGENT_SIDE, 2)
    ]
    return AgentVectors(cases=cases)


def _refutations(side: Side, protocol: int = 1) -> Iterator[tuple[str, list[Any]]]:
    designs = shelf(protocol)
    for design in designs.rejected():
        if ("agent" in design.changed_sides) == (side is AGENT_SIDE):
            yield design.name, script_for(designs.counterexamples[design.name], side)


def cases(side: str, protocol: int) -> str:
    builders: dict[str, dict[int, Callable[[], Record]]] = {
        "client": {1: _client, 2: _client_v2},
        "agent": {1: _agent, 2: _agent_v2},
    }
    return _layout(builders[side][protocol]().model_dump(mode="json")) + "\n"


def schema(side: str) -> str:
    document = schema_of(ClientVectors if side == "client" else AgentVectors)
    for name, optional in (("Receive", OPTIONAL), (f"{side.title()}Case", OPTIONAL_IN_A_CASE)):
        kind = document["$defs"][name]
        kind["required"] = [key for key in kind["required"] if key not in optional]
    return json.dumps(document, indent=2) + "\n"


def _layout(value: Any, name: str = "", indent: str = "") -> str:
    """JSON with a line for each input, frame and outcome, so that diffs can be read."""
    inner = indent + " "
    if name in ("inputs", "frames") and value:
        value = [{key: each[key] for key in ("at", "do") if key in each} | each for each in value]
        brackets, lines = "[]", [json.dumps(_without_defaults(each)) for each in value]
    elif name in ("cases", "allowed", "turns") and value:
        brackets, lines = "[]", [_layout(each, "", inner) for each in value]
    elif not name:
        brackets, lines = "{}", [f'"{key}": {_layout(value[key], key, inner)}' for key in value]
    else:
        return json.dumps(value)
    return f"{brackets[0]}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{brackets[1]}"


def _without_defaults(step: dict[str, Any]) -> dict[str, Any]:
    """A loader that lacks a feature then meets its members only in the cases that it skips."""
    return {key: value for key, value in step.items() if (key, value) not in OPTIONAL.items()}
