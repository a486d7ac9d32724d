"""The JSON Schema of a design file."""

from collections.abc import Iterator
from typing import Any

from acp_turn_model.designs.entries import DesignFile
from acp_turn_model.language.spec import Spec
from acp_turn_tools.json_schema import DIALECT


def design_schema(intended: Spec) -> dict[str, Any]:
    """The built-in names are given as examples, which editors offer, since a file can add more."""
    schema: dict[str, Any] = {"$schema": DIALECT} | DesignFile.model_json_schema()
    tables = intended.machines.values()
    states = list(dict.fromkeys(state for table in tables for state in table.states))
    events = list(dict.fromkeys(event for table in tables for event in table.events))
    rule = schema["$defs"]["RuleEntry"]["properties"]
    for key, names in ("source", states), ("dest", states), ("event", events):
        rule[key]["examples"] = names
    replaced = {"$ref": "#/$defs/RuleEntry"}
    schema["properties"]["replace"]["properties"] = dict.fromkeys(intended.rules, replaced)
    for each in _tables_of_names(schema):
        each["additionalProperties"] = False
    return schema


def _tables_of_names(schema: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Pydantic gives these a pattern for their keys, but lets any other key pass."""
    for entry in (schema, *schema["$defs"].values()):
        keys = entry.get("properties", {}).values()
        yield from (each for each in keys if "patternProperties" in each)
