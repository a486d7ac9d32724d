"""The JSON Schema of a design file."""

from typing import Any

from acp_turn_model.designs.entries import DesignFile
from acp_turn_model.v1.spec import INTENDED
from acp_turn_tools.json_schema import DIALECT


def design_schema() -> dict[str, Any]:
    """The built-in names are given as examples, which editors offer, since a file can add more."""
    schema: dict[str, Any] = {"$schema": DIALECT} | DesignFile.model_json_schema()
    tables = INTENDED.machines.values()
    states = list(dict.fromkeys(state for table in tables for state in table.states))
    events = list(dict.fromkeys(event for table in tables for event in table.events))
    rule = schema["$defs"]["RuleEntry"]["properties"]
    for key, names in ("source", states), ("dest", states), ("event", events):
        rule[key]["examples"] = names
    replaced = {"$ref": "#/$defs/RuleEntry"}
    schema["properties"]["replace"]["properties"] = dict.fromkeys(INTENDED.rules, replaced)
    return schema
