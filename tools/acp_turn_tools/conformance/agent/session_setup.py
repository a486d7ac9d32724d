"""The requests that `--mode` and `--config` stand for. No I/O.

An agent may accept an id that it does not know, and the cases would then test something else. So
each id is checked against what the agent offered.
"""

from collections.abc import Collection

from acp_turn.errors import HandshakeFailed
from acp_turn.rpc.framing import Json
from acp_turn.wire.v1 import Call, object_at, objects_at, string_at


def set_mode(opened: Json, mode: str) -> Call:
    """`opened` is the result of `session/new`, which has modes as such or as an option."""
    modes = _ids(objects_at(object_at(opened, "modes"), "availableModes"), "id")
    options = [it for it in objects_at(opened, "configOptions") if it.get("category") == "mode"]
    if not modes and options:
        return set_option(opened, str(options[0].get("id")), mode)
    _require("mode", mode, modes)
    return Call("session/set_mode", {"sessionId": opened["sessionId"], "modeId": mode})


def set_option(opened: Json, option_id: str, value: str) -> Call:
    options = objects_at(opened, "configOptions")
    _require("option", option_id, _ids(options, "id"))
    option = next(each for each in options if each.get("id") == option_id)
    params = {"sessionId": opened["sessionId"], "configId": option_id, "value": value}
    if option.get("type") == "boolean":
        _require(f"{option_id} of", value, ("true", "false"))
        params |= {"type": "boolean", "value": value == "true"}
    else:
        choices = objects_at(option, "options")
        grouped = [each for group in choices for each in objects_at(group, "options")]
        _require(f"{option_id} of", value, _ids(choices + grouped, "value"))
    return Call("session/set_config_option", params)


def _ids(offered: list[Json], key: str) -> list[str]:
    return [id for each in offered if (id := string_at(each, key)) is not None]


def _require(what: str, wanted: str, offered: Collection[str]) -> None:
    if wanted not in offered:
        others = ", ".join(offered) or "none"
        raise HandshakeFailed(f"the agent offers no {what} {wanted!r}. It offers: {others}")
