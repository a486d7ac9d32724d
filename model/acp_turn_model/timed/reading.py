"""How the timed machines read a peer's lines, as section 3 of SPEC.md says."""

import json
from collections.abc import Iterator
from typing import Any, TypeVar

from acp_turn_model.timed.script import Json, Receive

Kind = TypeVar("Kind")


def member(holder: object, key: str, kind: type[Kind]) -> Kind | None:
    """A field of the wrong type counts as absent."""
    value = holder.get(key) if isinstance(holder, dict) else None
    return value if isinstance(value, kind) else None


def whole(value: Any) -> Any:
    """JSON does not tell 5.0 from 5. Any other value stays as it is."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def without_halves(text: str) -> str:
    """Halves of a surrogate pair that meet are one character, and any other is U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def bytes_of(line: Json | str, encoding: str) -> bytes:
    return (line if isinstance(line, str) else json.dumps(line)).encode(encoding) + b"\n"


class Lines:
    """The peer's output, of which the end of the last line may still be on the way."""

    def __init__(self) -> None:
        self._unfinished = b""  # that whole line
        self.held = 0
        self.last = ""  # the line that was read last, without its line feed
        self.size = 0  # of that line, in bytes

    def receive(self, step: Receive) -> Iterator[Json | None]:
        """The message, if any, on each line that is complete."""
        lines = [self._unfinished] if self.held else []
        lines += [bytes_of(line, step.encoding) for line in step.frames]
        self.held = min(step.held, len(lines[-1]) if step.frames else self.held)
        if self.held:
            self._unfinished = lines.pop()
        return (self._message_on(line[:-1]) for line in lines)

    def end(self) -> Iterator[Json | None]:
        """A last line needs no line feed."""
        if self.held:
            yield self._message_on(self.unended)

    @property
    def unended(self) -> bytes:
        """What has come of a line whose end is still on the way."""
        return self._unfinished[: -self.held] if self.held else b""

    def _message_on(self, line: bytes) -> Json | None:
        self.last, self.size = line.decode(errors="replace"), len(line)
        return message_in(self.last)


def _json_in(line: str) -> Any:
    try:
        return json.loads(line.removeprefix("\ufeff"))
    except ValueError:
        return None


def is_batch(line: str) -> bool:
    return isinstance(_json_in(line), list)


def message_in(line: Json | str) -> Json | None:
    """The request, notification or response on a line, or None if it holds none."""
    value = _json_in(line) if isinstance(line, str) else line
    if member(value, "jsonrpc", str) != "2.0" or not value.keys() & {"method", "id"}:
        return None
    if "method" in value and member(value, "method", str) is None:
        return None
    message: Json = value | ({"id": whole(value["id"])} if "id" in value else {})
    return message if type(message.get("id")) in (int, str, type(None)) else None
