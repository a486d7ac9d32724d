"""Read what a script needs from a request, in any of the four APIs. Nothing here raises."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from acp_turn.rpc.framing import Json
from acp_turn.wire.common import object_at, string_at
from acp_turn_tools.scripted_model.scripts import CUE, FINISHED, Cue

TOOL_RESULT_TYPES = ("tool_result", "function_call_output")
SCHEMA_KEYS = ("parameters", "input_schema", "parametersJsonSchema", "parameters_json_schema")
SHELL_NAMES = ("bash", "shell", "terminal", "exec", "command", "run")  # the likeliest first
COMMAND_KEYS = ("command", "cmd")
# A shell that hands back a running command after a short wait is asked to wait this long.
PATIENCE_MS = 30_000
# Codex asks its user only about a command that is to run outside its sandbox.
ASKING = {"sandbox_permissions": "require_escalated", "justification": "May I run this command?"}


@dataclass(frozen=True)
class Shell:
    """The tool with which an agent lets its model run a command."""

    name: str
    schema: Json

    def arguments(self, command: str, *, asks: bool) -> Json:
        properties = object_at(self.schema, "properties")
        required = [name for name in _list_at(self.schema, "required") if type(name) is str]
        waits = [name for name in properties if name.startswith("yield")]
        arguments = {name: _filler(object_at(properties, name)) for name in required + waits}
        if asks and ASKING.keys() <= properties.keys():
            arguments |= ASKING
        key = next(key for key in COMMAND_KEYS if key in properties)
        as_list = _type_of(object_at(properties, key)) == "array"
        return arguments | {key: ["sh", "-c", command] if as_list else command}


@dataclass(frozen=True)
class Conversation:
    cue: Cue | None  # the last one in it
    step: int  # how many tool results lie behind the cue, or else behind the user's last message
    turn_text: str  # all text from there on
    last_text: str  # of the last message
    all_text: str  # with the system prompt
    shell: Shell | None


def read(request: Json) -> Conversation:
    messages = request.get("messages") or request.get("input") or request.get("contents")
    messages = messages if messages and type(messages) is list else [messages]
    cue, step, turn_text = None, 0, list[str]()
    cue_holds = False
    for message in messages:
        text = _text_in(message)
        results = sum(map(_is_tool_result, _values_in(message)))
        if cues := CUE.findall(text):
            script, turn = cues[-1]
            cue, step, turn_text = Cue(script, int(turn) if turn else None), 0, []
        elif not results and string_at(message, "role") == "user" and not cue_holds:
            cue, step, turn_text = None, 0, []
        else:
            step += results
        # While a cue holds, the agent may speak as the user, to have the model go on. `test-agent`
        # puts a cue in every prompt, so each of its own holds until the next.
        is_spent = cue is not None and cue.turn is None and FINISHED in text
        cue_holds = bool(cues) or (cue_holds and not is_spent)
        turn_text.append(text)
    all_text = _text_in({key: value for key, value in request.items() if key != "tools"})
    last_text = _text_in(messages[-1])
    return Conversation(cue, step, "\n".join(turn_text), last_text, all_text, _find_shell(request))


def _find_shell(request: Json) -> Shell | None:
    """A tool that is named like a shell, and takes any text as its command."""
    shells = []
    for tool in _values_in(request.get("tools")):
        schema = next(filter(None, (object_at(tool, key) for key in SCHEMA_KEYS)), {})
        properties = object_at(schema, "properties")
        key = next((key for key in COMMAND_KEYS if key in properties), None)
        # An editing tool may have a `command` too, which is one of a few words.
        if key and "enum" not in object_at(properties, key) and (name := string_at(tool, "name")):
            shells.append(Shell(name, schema))
    named = (each for word in SHELL_NAMES for each in shells if re.search(word, each.name, re.I))
    return next(named, None)


def _values_in(value: Any) -> Iterator[Any]:
    """The value, and all that it holds at any depth, in order."""
    pending = [value]
    while pending:
        yield (value := pending.pop())
        if type(value) in (dict, list):
            pending += reversed(value.values() if type(value) is dict else value)


def _text_in(value: Any) -> str:
    return "\n".join(each for each in _values_in(value) if type(each) is str)


def _is_tool_result(value: Any) -> bool:
    return (
        string_at(value, "role") == "tool"
        or string_at(value, "type") in TOOL_RESULT_TYPES
        or bool(object_at(value, "functionResponse"))
    )


def _filler(schema: Json) -> Any:
    """A value for an argument that the script does not care about."""
    if choices := _list_at(schema, "enum"):
        return choices[0]
    if schema.get("default") is not None:
        return schema["default"]
    if "null" in _list_at(schema, "type"):
        return None
    if _type_of(schema) in ("integer", "number"):
        most = schema.get("maximum")
        return min(PATIENCE_MS, most) if isinstance(most, int | float) else PATIENCE_MS
    return {"boolean": False, "array": [], "object": {}}.get(_type_of(schema), ".")


def _type_of(schema: Json) -> str:
    return (string_at(schema, "type") or "").lower()  # Gemini's are in capitals.


def _list_at(holder: Json, key: str) -> list[Any]:
    value = holder.get(key)
    return value if type(value) is list else []
