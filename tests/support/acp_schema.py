"""Checks frames against ACP's published JSON Schema, as shipped in the pinned TypeScript SDK."""

import json
from functools import cache

from jsonschema import Draft202012Validator

from support.peers import TS_SDK

SCHEMA = TS_SDK / "schema/schema.json"  # Call `need(SCHEMA)` first.


@cache
def _definitions():
    return json.loads(SCHEMA.read_text(encoding="utf-8"))["$defs"]


def _validate(value, name):
    Draft202012Validator({"$ref": f"#/$defs/{name}", "$defs": _definitions()}).validate(value)


def _definition(method, kind):
    """The schema's root admits any extension method, so each frame is held to its own method's."""
    names = [
        name
        for name, definition in _definitions().items()
        if definition.get("x-method") == method and name.endswith(kind)
    ]
    assert len(names) == 1, f"ACP has no {kind.lower()} for {method}"
    return names[0]


def assert_valid(exchange, *, side):
    """Check every frame that `side` wrote. `exchange` is (sender, message) pairs, in order."""
    asked = {}
    checked = 0
    for sender, message in exchange:
        if sender != side:
            if "method" in message and "id" in message:
                asked[message["id"]] = message["method"]
            continue
        checked += 1
        assert message["jsonrpc"] == "2.0"
        if "error" in message:
            del asked[message["id"]]
            _validate(message["error"], "Error")
        elif "method" not in message:
            _validate(message["result"], _definition(asked.pop(message["id"]), "Response"))
        elif message["params"].get("update", {}).get("sessionUpdate") == "token_usage":
            from acp.schema import SessionNotification  # Only the Python SDK has this draft yet.

            SessionNotification.model_validate(message["params"])
        else:
            kind = "Request" if "id" in message else "Notification"
            _validate(message["params"], _definition(message["method"], kind))
    assert checked, f"the {side} wrote nothing"
