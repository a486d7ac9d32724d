"""How the timed machines read a peer's lines, as section 3 of SPEC.md says."""

import json
from typing import Any, TypeVar

from acp_turn_model.timed.script import Json

Kind = TypeVar("Kind")


def member(holder: object, key: str, kind: type[Kind]) -> Kind | None:
    """A field of the wrong type counts as absent."""
    value = holder.get(key) if isinstance(holder, dict) else None
    return value if isinstance(value, kind) else None


def whole(value: Any) -> Any:
    """JSON does not tell 5.0 from 5. Any other value stays as it is."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def message_in(line: Json | str) -> Json | None:
    """The request, notification or response on a line, or None if it holds none."""
    try:
        value = json.loads(line.removeprefix("\ufeff")) if isinstance(line, str) else line
    except ValueError:
        return None
    if member(value, "jsonrpc", str) != "2.0" or not value.keys() & {"method", "id"}:
        return None
    if "method" in value and member(value, "method", str) is None:
        return None
    message: Json = value | ({"id": whole(value["id"])} if "id" in value else {})
    return message if type(message.get("id")) in (int, str, type(None)) else None
