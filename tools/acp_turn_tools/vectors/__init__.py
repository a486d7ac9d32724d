"""Test vectors: scripts, each with what the timed model does on it."""

import json
from functools import cache
from typing import Any

from acp_turn_tools.vectors import client_scripts
from acp_turn_tools.vectors.client_cases import client_case
from acp_turn_tools.vectors.schema import ClientVectors


@cache
def client_vectors() -> ClientVectors:
    return ClientVectors(
        cases=[
            client_case(name, inputs, permission_handler=name not in client_scripts.WITHOUT_HANDLER)
            for name, inputs in client_scripts.SCRIPTS.items()
        ]
    )


SIDES = {"client": client_vectors}


def export(side: str, *, schema: bool = False) -> str:
    """The text of one side's vectors, or of their JSON Schema."""
    vectors = SIDES[side]()
    if not schema:
        return _layout(vectors.model_dump(mode="json")) + "\n"
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | vectors.model_json_schema(mode="serialization"), indent=2) + "\n"


def files() -> dict[str, str]:
    """The text of each committed file, by its path in a checkout."""
    return {
        f"vectors/{side}{suffix}": export(side, schema=schema)
        for side in SIDES
        for suffix, schema in ((".json", False), (".schema.json", True))
    }


def _layout(value: Any, name: str = "", indent: str = "") -> str:
    """JSON with a line for each input, frame and outcome, so that diffs can be read."""
    inner = indent + " "
    if name in ("inputs", "frames") and value:
        value = [{key: each[key] for key in ("at", "do") if key in each} | each for each in value]
        brackets, lines = "[]", [json.dumps(each) for each in value]
    elif name in ("cases", "allowed", "turns") and value:
        brackets, lines = "[]", [_layout(each, "", inner) for each in value]
    elif not name:
        brackets, lines = "{}", [f'"{key}": {_layout(value[key], key, inner)}' for key in value]
    else:
        return json.dumps(value)
    return f"{brackets[0]}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{brackets[1]}"
