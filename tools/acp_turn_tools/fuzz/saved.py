"""A failing script on disk. It is a file of vectors, so a port's own tests can load it too."""

import json
from hashlib import sha256
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from acp_turn_tools.fuzz.sides import Script, Side
from acp_turn_tools.terminal import BadInput, file_errors


def save(side: Side, script: Script, folder: Path) -> Path:
    """The name comes from the script, so that no failure overwrites another."""
    name = f"{side.name}-{sha256(repr(script).encode()).hexdigest()[:8]}"
    vectors = side.as_vectors(name, script).model_dump()
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name}.json"
    path.write_text(json.dumps(vectors, indent=1) + "\n")
    return path


def load(side: Side, path: Path) -> list[Any]:
    with file_errors():
        data = path.read_bytes()
    try:
        content = json.loads(data)  # pydantic's own parser refuses half of a surrogate pair.
        if isinstance(content, dict) and content.get("side", side.name) != side.name:
            raise BadInput(f"{path} is for the {content['side']}, not the {side.name}.")
        cases = side.vectors.model_validate(content).cases
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the top"
        raise BadInput(f"{path} is no file of vectors: at {place}: {first['msg']}") from error
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path} is not JSON: {error}") from error
    for case in cases:
        times = [0, *(step.at for step in case.inputs)]
        if times != sorted(times):
            raise BadInput(f"{path}: in the case {case.name}, time runs backwards.")
    return list(cases)
