"""What an agent says in ACP v2. No I/O.

An engine, a handler and a program's capabilities are written once, in v1's shapes. Most of this
file restates those in v2's. What already has v2's shape, or is the same in both, passes unchanged.
"""

import json
from contextlib import suppress
from difflib import unified_diff
from io import StringIO
from typing import Any
from uuid import uuid4

from acp_turn.errors import RpcError
from acp_turn.rpc.framing import INTERNAL_ERROR, METHOD_NOT_FOUND, Json, encode
from acp_turn.wire import agent_v1, v2
from acp_turn.wire.agent_v1 import Offer, TurnEnd
from acp_turn.wire.common import object_at, objects_at, string_at, text_block

RUNNING = {"sessionUpdate": "state_update", "state": "running"}
IDLE = {"sessionUpdate": "state_update", "state": "idle"}
REPLAY_COMPLETE = {"sessionUpdate": "replay_complete"}
LARGEST_ECHO_BYTES = 16 * 2**20  # well below the caps on a frame and on the writer's queue

ANONYMOUS = {"name": "acp-turn agent", "version": "unknown"}  # v2 requires `info`.
BLOCK_FOR_CAPABILITY = {"image": "image", "audio": "audio", "embeddedContext": "resource"}
IMPLIED_BY_SESSIONS = ("list", "resume", "close")

CHUNKS = ("user_message_chunk", "agent_message_chunk", "agent_thought_chunk")
# These describe the session as it is. Every other update is part of its history.
SETTINGS = (
    "available_commands_update", "config_option_update", "session_info_update", "usage_update"
)  # fmt: skip


# The frames that begin and end a turn


def echo(message_id: str, prompt: list[Any]) -> Json:
    """An echo may differ from its prompt, so one that cannot be sent costs no connection."""
    update = {"sessionUpdate": "user_message", "messageId": message_id, "content": prompt}
    with suppress(ValueError, RecursionError):  # as for the number 1e999
        if len(encode({"params": {"update": update}})) <= LARGEST_ECHO_BYTES:
            return update
    return update | {"content": [text_block("(This message cannot be shown.)")]}


def idle(end: TurnEnd) -> Json:
    update: Json = {**IDLE, "stopReason": end.answer, **end.report}
    if end.answer == "error":
        update["error"] = {"code": INTERNAL_ERROR, "message": end.error_message}
    return update


# The handshake


def introduction(offer: Offer) -> Json:
    rest = dict(offer.capabilities)
    for name in ("loadSession", "promptCapabilities", "mcpCapabilities", "sessionCapabilities"):
        rest.pop(name, None)
    session = object_at(offer.capabilities, "sessionCapabilities")
    session = {name: each for name, each in session.items() if name not in IMPLIED_BY_SESSIONS}
    session["prompt"] = _switched_on(object_at(offer.capabilities, "promptCapabilities"))
    # In v1 every agent takes MCP servers on stdio. In v2 it says so, and `sse` is gone.
    session["mcp"] = _switched_on(
        object_at(offer.capabilities, "mcpCapabilities") | {"stdio": True, "sse": False}
    )
    methods = [_auth_method(each) for each in offer.auth_methods]
    return {
        "protocolVersion": 2,
        "info": ANONYMOUS | (offer.info or {}),
        "capabilities": rest | {"session": session | object_at(rest, "session")},
        **({"authMethods": methods} if methods else {}),
    }


def block_types(introduction: Json) -> list[str]:
    """The types of content that a prompt may hold."""
    offered = object_at(introduction["capabilities"]["session"], "prompt")
    extra = [kind for name, kind in BLOCK_FOR_CAPABILITY.items() if offered.get(name) is not None]
    return ["text", "resource_link", *extra]


def _switched_on(flags: Json) -> Json:
    return {name: {} if on is True else on for name, on in flags.items() if on is not False}


def _auth_method(method: Json) -> Json:
    method = {"type": "agent"} | _renamed(method, "id", "methodId")
    if type(variables := method.get("env")) is dict:
        method["env"] = [{"name": name, "value": value} for name, value in variables.items()]
    return method


# An engine's and a handler's output


class Voice(agent_v1.Voice):
    wire = v2
    cancelled_tool_status = "cancelled"

    def __init__(self, *, with_history: bool = True) -> None:
        super().__init__(reports_spend=True)  # v2 needs no opt-in.
        self._with_history = with_history
        self._chunk_name: str | None = None
        self._message_id = ""

    def update(self, update: Json) -> Json | None:
        name = string_at(update, "sessionUpdate")
        if name in ("state_update", "replay_complete"):
            raise ValueError(f"The library sends each {name} itself")
        if name == "current_mode_update" or not (self._with_history or name in SETTINGS):
            return None
        if name in CHUNKS:
            return {**update, "messageId": self._message_for(name, update)}
        if name == "tool_call":
            self._chunk_name = None
        if name in ("tool_call", "tool_call_update"):
            return _tool_call(update) | {"sessionUpdate": "tool_call_update"}
        if name == "plan":
            plan = {"type": "items", "planId": "plan", "entries": update.get("entries")}
            rest = {key: value for key, value in update.items() if key != "entries"}
            return rest | {"sessionUpdate": "plan_update", "plan": plan}
        return settings(update)

    def request(self, method: str, params: Json) -> Json:
        if method.startswith(("fs/", "terminal/")):
            raise RpcError(METHOD_NOT_FOUND, f"ACP v2 has no request {method}")
        if method != "session/request_permission" or "toolCall" not in params:
            return params
        call = _tool_call(object_at(params, "toolCall"))
        return {
            "title": string_at(call, "title") or "Allow this tool call?",
            "subject": {"type": "tool_call", "toolCall": call},
            **{key: value for key, value in params.items() if key != "toolCall"},
        }

    def _message_for(self, name: str, chunk: Json) -> str:
        """Chunks with no id form one message, until a tool call or another kind of chunk comes."""
        if (own_id := string_at(chunk, "messageId")) is not None:
            self._chunk_name = None
            return own_id
        if name != self._chunk_name:
            self._chunk_name, self._message_id = name, str(uuid4())
        return self._message_id


def settings(holder: Json) -> Json:
    """Restate the config options and the commands in an update or a result."""
    holder = dict(holder)
    if options := objects_at(holder, "configOptions"):
        holder["configOptions"] = [_config_option(each) for each in options]
    if commands := objects_at(holder, "availableCommands"):
        holder["availableCommands"] = [_command(each) for each in commands]
    return holder


def _config_option(option: Json) -> Json:
    option = _renamed(option, "id", "configId")
    if choices := objects_at(option, "options"):
        option["options"] = [_renamed(each, "group", "groupId") for each in choices]
    return option


def _command(command: Json) -> Json:
    command, takes = {"type": "command"} | command, object_at(command, "input")
    return command | {"input": {"type": "text"} | takes} if takes else command


def _tool_call(call: Json) -> Json:
    # A null leaves a field as it was in v1, and would reset it in v2.
    call = {name: value for name, value in call.items() if value is not None}
    if content := objects_at(call, "content"):
        call["content"] = [_diff(each) if "newText" in each else each for each in content]
    return call


def _diff(diff: Json) -> Json:
    """v1 gives a file's text before and after. v2 names the file, and gives a Git patch."""
    path, old, new = diff["path"], diff.get("oldText"), diff["newText"]
    quoted = json.dumps(path, ensure_ascii=False)
    name = path if quoted == f'"{path}"' else quoted
    before, after = StringIO(old or "").readlines(), StringIO(new).readlines()
    lines = [f"diff --git {name} {name}\n", *(["new file mode 100644\n"] if old is None else [])]
    for line in unified_diff(before, after, "/dev/null" if old is None else name, name):
        lines.append(line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n")
    return {
        **{key: value for key, value in diff.items() if key not in ("path", "oldText", "newText")},
        "changes": [{"operation": "add" if old is None else "modify", "path": path}],
        "patch": {"format": "git_patch", "text": "".join(lines)},
    }


def _renamed(holder: Json, old: str, new: str) -> Json:
    return {new if key == old else key: value for key, value in holder.items()}
