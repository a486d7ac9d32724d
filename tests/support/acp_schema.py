"""Checks frames against ACP's published JSON Schemas, as shipped in the pinned TypeScript SDKs."""

import json
from functools import cache

from jsonschema import Draft202012Validator

from support.peers import TS_SDK, TS_SDK_V2

# Call `need(SCHEMA)` first. One `npm install` brings them all.
SCHEMA = TS_SDK / "schema/schema.json"
# A frame of v2 must fit both. Only the unstable one describes an idle's `usage`.
SCHEMAS = {1: [SCHEMA], 2: [TS_SDK_V2 / f"schema/v2/schema{end}.json" for end in ("", ".unstable")]}


@cache
def _definitions(schema):
    return json.loads(schema.read_text(encoding="utf-8"))["$defs"]


def _validate(value, version, method, kind):
    """The schema's root admits any extension method, so each frame is held to its own method's."""
    for definitions in map(_definitions, SCHEMAS[version]):
        names = [
            name
            for name, definition in definitions.items()
            if name == kind == "Error"
            or (definition.get("x-method") == method and name.endswith(kind))
        ]
        assert len(names) == 1, f"ACP v{version} has no {kind.lower()} for {method}"
        Draft202012Validator({"$ref": f"#/$defs/{names[0]}", "$defs": definitions}).validate(value)


def _validate_token_usage(params, version):
    """Only the Python SDK has this draft yet."""
    from acp import schema as v1
    from acp.experimental.v2 import schema as v2

    (v1.SessionNotification if version == 1 else v2.UpdateSessionNotification).model_validate(
        params
    )


def assert_valid(exchange, *, side):
    """Check every frame that `side` wrote. `exchange` is (sender, message) pairs, in order.

    Each is held to the version that was last offered or chosen in it, and with none, to v1.
    """
    asked = {}
    checked, version = 0, 1
    for sender, message in exchange:
        body = isinstance(message, dict) and (message.get("params") or message.get("result"))
        if isinstance(body, dict) and body.get("protocolVersion") in SCHEMAS:
            version = body["protocolVersion"]
        if sender != side:
            if "method" in message and "id" in message:
                asked[message["id"]] = message["method"]
            continue
        checked += 1
        assert message["jsonrpc"] == "2.0"
        if "error" in message:
            assert message["id"] is None or asked.pop(message["id"])  # A batch has no id.
            _validate(message["error"], version, "", "Error")
        elif "method" not in message:
            _validate(message["result"], version, asked.pop(message["id"]), "Response")
        elif message["params"].get("update", {}).get("sessionUpdate") == "token_usage":
            _validate_token_usage(message["params"], version)
        else:
            kind = "Request" if "id" in message else "Notification"
            _validate(message["params"], version, message["method"], kind)
    assert checked, f"the {side} wrote nothing"
