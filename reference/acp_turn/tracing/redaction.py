"""Take the credentials out of what is kept in full: a trace with its content, or a report.

Where ACP carries credentials, everything goes but what is known to be harmless, since a secret can
have any name. Elsewhere a value goes if its name or shape gives it away, or if it repeats one that
went before. Counts, ids, stop reasons and causes always stay.
"""

import os
import re
from base64 import b64decode, b64encode
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from acp_turn.tracing.secret_text import SECRET_NAME, KnownSecrets, named_secrets

REDACTED = "[redacted]"
DEEPEST = 100

_SECRET_NAME = re.compile(
    rf"(?:{SECRET_NAME}|key|auth|^(?:pass|pwd|pat)|env(?:ironment|[-_]?vars)?|header)"
    r"s?(?:[-_]?value)?$",
    re.IGNORECASE,
)
_SECRET_VARIABLE = re.compile(rf"{SECRET_NAME}$", re.IGNORECASE)
_AUTH_METHOD = re.compile(r"auth|login|^providers/set", re.IGNORECASE)
_SETUP_METHODS = ("initialize", "session/new", "session/load", "session/resume", "session/fork")

_TERMINAL_UPDATES = ("terminal_update", "terminal_output_chunk")

_FLAG = re.compile(r"--?[\w-]+")
_ORIGIN = re.compile(r"(\w+://)(?:[^/?#]*@)?([^/?#@]*)([^@]*)", re.DOTALL)

# What a trace is judged by.
_EVIDENCE = frozenset(
    {"jsonrpc", "id", "method", "sessionId", "sessionUpdate", "toolCallId", "status", "optionId"}
    | {"messageId", "state", "stopReason", "last_stop_reason"}
)


class Redactor:
    """For one connection. It learns secrets from the agent's command line and environment too."""

    def __init__(self, argv: Sequence[str] = (), env: Mapping[str, str] | None = None) -> None:
        self._known = KnownSecrets()
        self._awaited: dict[tuple[bool, Any], bool] = {}  # is it a login, or only set-up?
        for name, value in (os.environ if env is None else env).items():
            if _SECRET_VARIABLE.search(name):
                self._known.add(value)
        for argument in argv:
            for start, end in named_secrets(argument):
                self._known.add(argument[start:end])
        self.command = " ".join(self.value(list(argv)))  # safe to show

    def message(self, sender: str, message: dict[str, Any]) -> dict[str, Any]:
        """A copy of a JSON-RPC message that is safe to keep."""
        message = _shallow(message, DEEPEST)
        method = message.get("method")
        asked_by_client = (sender == "client") == (method is not None)
        number = message.get("id")  # 2.0 is 2
        id = (asked_by_client, number if isinstance(number, int | float) else repr(number))
        is_login = isinstance(method, str) and bool(_AUTH_METHOD.search(method))
        if is_login or method in _SETUP_METHODS:
            self._awaited[id] = is_login
        if is_login:
            message = self._blank_at(message, "params", keep=("methodId",))
        elif method in _SETUP_METHODS:
            message = self._blank_at(message, "params", "_meta")
        elif method is None and id in self._awaited:
            message = self._blank_at(message, "error", "data")  # it may quote the request
            if self._awaited.pop(id):
                message = self._blank_at(message, "result")
        return {name: self._field(name, value) for name, value in message.items()}

    def value(self, value: Any) -> Any:
        """A copy of any JSON value that is safe to keep."""
        return self._field("", _shallow(value, DEEPEST))

    def text(self, text: str) -> str:
        kept: list[str] = []
        position = 0
        for start, end in sorted([*named_secrets(text), *self._known.repeats(text)]):
            if start > position or not kept:  # spans that touch are one
                kept.append(text[position:start])
            position = max(position, end)
        return REDACTED.join([*kept, text[position:]])

    def _field(self, name: str, value: Any) -> Any:
        if name in _EVIDENCE and isinstance(value, str):
            return value
        if name == "mcpServers":
            return self._blank(value, keep=("name", "type", "command"))
        if _holds_secrets(name):
            return self._blank(value, keep=("name",) if isinstance(value, list) else ())
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            if "value" in value and _holds_secrets(str(value.get("name"))):
                return self._blank(value, keep=("name",))
            if value.get("sessionUpdate") in _TERMINAL_UPDATES:
                value = self._terminal_output(value)
            # An image is often huge, and no pattern can see into base64.
            media = [
                k for k in ("data", "blob") if "mimeType" in value and type(value.get(k)) is str
            ]
            return {k: each if k in media else self._field(k, each) for k, each in value.items()}
        if isinstance(value, list):  # in a command line, a flag names the item behind it
            flags = (each if type(each) is str and _FLAG.fullmatch(each) else "" for each in value)
            return [self._field(*pair) for pair in zip(["", *flags], value, strict=False)]
        return value

    def _terminal_output(self, holder: dict[str, Any]) -> dict[str, Any]:
        """In v2 a command's output is in base64, where no pattern would see a secret."""
        if isinstance(holder.get("output"), dict):
            holder = holder | {"output": self._terminal_output(holder["output"])}
        if not isinstance(holder.get("data"), str):
            return holder
        try:
            text = b64decode(holder["data"] + "==").decode("utf-8", "surrogateescape")
        except ValueError:
            return holder | {"data": REDACTED}
        safe = self.text(text).encode("utf-8", "surrogateescape")
        return holder | {"data": b64encode(safe).decode()}

    def _blank_at(self, holder: Any, key: str, *deeper: str, keep: tuple[str, ...] = ()) -> Any:
        if not isinstance(holder, dict) or key not in holder:
            return holder
        value = holder[key]
        return holder | {
            key: self._blank_at(value, *deeper) if deeper else self._blank(value, keep)
        }

    def _blank(self, value: Any, keep: tuple[str, ...] = (), name: str = "") -> Any:
        """Keep the shape and the numbers, and of the text only the outer fields in `keep`."""
        if isinstance(value, dict):
            keep = () if name else keep
            return {key: self._blank(each, keep, key) for key, each in value.items()}
        if isinstance(value, list):
            return [self._blank(each, () if name else keep) for each in value]
        if not isinstance(value, str):
            is_pin = type(value) is int and _holds_secrets(name) and "token" not in name.lower()
            return REDACTED if is_pin else value
        if name in keep:
            return self.text(value)
        url = _ORIGIN.fullmatch(value) if name.lower().endswith("url") else None
        self._known.add(value.replace(url[2], " ") if url and url[2] else value)
        return f"{url[1]}{url[2]}{'/' + REDACTED if url[3] else ''}" if url else REDACTED


def _shallow(value: Any, depth: int) -> Any:
    """Nothing that ends a turn lies deep, so a message is worth keeping without its depths."""
    if not isinstance(value, dict | list):
        return value
    if not depth:
        return "[too deep]"
    if isinstance(value, list):
        return [_shallow(each, depth - 1) for each in value]
    return {key: _shallow(each, depth - 1) for key, each in value.items()}


@lru_cache(maxsize=1024)
def _holds_secrets(name: str) -> bool:
    return bool(_SECRET_NAME.search(name[-40:]))
