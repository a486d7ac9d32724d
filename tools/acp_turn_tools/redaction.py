"""Take the credentials out of one connection's messages.

Where ACP carries credentials, everything goes but what is known to be harmless, since a secret can
have any name. Elsewhere a value goes if its name or shape gives it away, or if it repeats one that
went before. Counts, ids, stop reasons and causes always stay.
"""

import re
from functools import lru_cache
from typing import Any

REDACTED = "[redacted]"

_SECRET = (
    r"(?:token|secret|passw(?:or)?d|passphrase|credential|authorization|cookie|bearer|jwt"
    r"|(?:api|access|private|secret|auth|signing|license)[-_ ]?key)"
)
_SECRET_NAME = re.compile(
    rf"(?!.*tokens$){_SECRET}s?(?:[-_]?value)?$|^(?:auth|pass|pwd)$|[-_](?:key|pat|auth)$"
    r"|(?:access|refresh|auth|api)[-_]?tokens$",
    re.IGNORECASE,
)
_PAIRS_NAME = re.compile(r"(?:env|environment|env[-_]?vars|headers)$", re.IGNORECASE)
_AUTH_METHOD = re.compile(r"auth|login|^providers/set", re.IGNORECASE)
_SETUP_METHODS = ("initialize", "session/new", "session/load", "session/resume", "session/fork")

# In each pattern the first group stays and the rest goes.
_IN_TEXT = re.compile(
    r"(://)[^\s/?#\"']+(?=@)"
    r"|([?&](?:key|sig|signature|auth|code)=)[^\s&#\"']+"
    r"|(bearer )[\w.~+/=-]{8,}"
    rf"|({_SECRET}[\"']?(?:=|: ?(?=[\"']|\S*\d|basic |bearer |token ))[\"']?"
    r"(?:basic |bearer |token )?)[^\s&\"']+"
    rf"|(-{_SECRET} )[^\s\"'-][^\s\"']*",
    re.IGNORECASE,
)
_HINTS = ("://", "key", "token", "secret", "pass", "credential", "auth", "cookie", "bearer", "jwt")
_ORIGIN = re.compile(r"(\w+://)(?:[^/?#]*@)?([^/?#]*)(.*)", re.DOTALL)
_WORD = re.compile(r"[\w.~+-]{8,}")

# What a trace is judged by.
_EVIDENCE = frozenset(
    {"jsonrpc", "id", "method", "sessionId", "sessionUpdate", "toolCallId", "status", "optionId"}
    | {"stopReason", "last_stop_reason"}
)


class Redactor:
    def __init__(self) -> None:
        self._secret_words: set[str] = set()
        self._open_logins: list[Any] = []

    def message(self, message: dict[str, Any]) -> dict[str, Any]:
        """A copy of a JSON-RPC message that is safe to keep."""
        method, params = message.get("method"), message.get("params")
        if isinstance(method, str) and _AUTH_METHOD.search(method) and "params" in message:
            if "id" in message:
                self._open_logins.append(message["id"])
            message = message | {"params": self._blank(params, keep=("methodId",))}
        elif method in _SETUP_METHODS and isinstance(params, dict) and "_meta" in params:
            message = message | {"params": params | {"_meta": self._blank(params["_meta"])}}
        elif method is None and message.get("id") in self._open_logins:
            self._open_logins.remove(message.get("id"))
            if "result" in message:
                message = message | {"result": self._blank(message["result"])}
        return {name: self._field(name, value) for name, value in message.items()}

    def text(self, text: str) -> str:
        lowered = text.lower()
        if any(hint in lowered for hint in _HINTS):  # far quicker than the pattern
            text = _IN_TEXT.sub(lambda match: match[match.lastindex or 0] + REDACTED, text)
        if self._secret_words:
            text = _WORD.sub(self._unless_secret, text)
        return text

    def _unless_secret(self, word: re.Match[str]) -> str:
        return REDACTED if word[0].rstrip(".") in self._secret_words else word[0]

    def _field(self, name: str, value: Any) -> Any:
        if name in _EVIDENCE and isinstance(value, str):
            return value
        if name == "mcpServers":
            return self._blank(value, keep=("name", "type", "command"))
        if name == "args" and isinstance(value, list):
            flags = ["", *(each if str(each).startswith("-") else "" for each in value)]
            return [self._field(*pair) for pair in zip(flags, value, strict=False)]
        if _holds_secrets(name):
            return self._blank(value, keep=("name",) if isinstance(value, list) else ())
        if isinstance(value, str):
            return self.text(value)
        if isinstance(value, dict):
            if "value" in value and _holds_secrets(str(value.get("name"))):
                return self._blank(value, keep=("name",))
            return {key: self._field(key, each) for key, each in value.items()}
        if isinstance(value, list):
            return [self._field("", each) for each in value]
        return value

    def _blank(self, value: Any, keep: tuple[str, ...] = (), name: str = "") -> Any:
        """Keep the shape and the numbers, and of the text only the fields named in `keep`."""
        if isinstance(value, dict):
            if _holds_secrets(name):
                keep = ()
            return {key: self._blank(each, keep, key) for key, each in value.items()}
        if isinstance(value, list):
            return [self._blank(each, keep) for each in value]
        if not isinstance(value, str):
            is_pin = type(value) is int and _holds_secrets(name)
            return REDACTED if is_pin else value
        if name in keep:
            return self.text(value)
        url = _ORIGIN.fullmatch(value) if name.lower().endswith("url") else None
        self._remember(value.replace(url[2], " ") if url else value)
        return f"{url[1]}{url[2]}{'/' + REDACTED if url[3] else ''}" if url else REDACTED

    def _remember(self, secret: str) -> None:
        """Agents repeat what they were given, above all in errors. Plain words are no secret."""
        for word in _WORD.findall(secret):
            if word != "redacted" and not (word.isalpha() and word[1:].islower() and not word[16:]):
                self._secret_words.add(word.rstrip("."))


@lru_cache(maxsize=1024)
def _holds_secrets(name: str) -> bool:
    return bool(_SECRET_NAME.search(name[-40:]) or _PAIRS_NAME.search(name[-40:]))
