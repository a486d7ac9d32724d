"""A design's model as JSON, in the form that page/world.js runs."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

from acp_turn.rpc.framing import Json
from acp_turn_model.language.composition import model_of
from acp_turn_model.language.domains import Domain, Frame, Queue, Set
from acp_turn_model.language.model import Model
from acp_turn_model.language.nodes import Node
from acp_turn_model.language.spec import Spec

Sections = dict[str, Mapping[str, object]]


def sections(design: Spec) -> Sections:
    """Each section maps names to entries, so that two designs can share most of them."""
    model = model_of(design)
    return {
        "variables": {name: _domain(model, name, each) for name, each in model.variables.items()},
        "initial": model.initial,
        "settings": model.settings,
        "procedures": {
            name: [list(each.parameters), each.guard, each.body, each.result]
            for name, each in model.procedures.items()
        },
        "afterStep": {"scratch": model.scratch, "invariants": model.invariants},
        "steps": model.steps,
        "frames": model.frames,
        "rules": model.rules,
        "properties": {id: each.text for id, each in model.properties.items()},
        "tables": {
            side: {
                "states": table.states,
                "variables": table.variables,
                "outputs": {name: output.meaning for name, output in table.outputs.items()},
                "rules": [rule.id for rule in table.rules],
            }
            for side, table in design.machines.items()
        },
    }


def patch(ours: Sections, base: Sections) -> Json:
    """The entries that the base lacks, and a section's names where they are not the base's."""
    patches = {}
    for name, section in ours.items():
        shared = base.get(name, {})
        own = {key: plain(each) for key, each in section.items() if shared.get(key) != each}
        patches[name] = {"own": own, "names": None if [*section] == [*shared] else [*section]}
    return patches


def plain(value: object) -> Any:
    """A node becomes a list: the name of its class, and then its fields."""
    if isinstance(value, Node):
        return [type(value).__name__, *(plain(getattr(value, f.name)) for f in fields(value))]
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if isinstance(value, Frame):
        return vars(value)
    if isinstance(value, Mapping):
        return {key: plain(each) for key, each in value.items()}
    if isinstance(value, frozenset):
        return sorted(value)
    return list(map(plain, value)) if isinstance(value, tuple | list) else value


def _domain(model: Model, name: str, domain: Domain) -> Json:
    if isinstance(domain, Queue):
        return {"slots": model.slots(name), "sender": domain.sender}
    return {} if isinstance(domain, Set) else {"values": domain.values(model.settings)}
