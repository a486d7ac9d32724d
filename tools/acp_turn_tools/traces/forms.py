"""Take each JSON-RPC message out of the record that a logger put around it.

Key names differ in every project, so a record is known by its shape. The direction stays a label
here, since "send" means one side in a client's log and the other in an agent's.
"""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

import click

from acp_turn.rpc.framing import Json
from acp_turn.tracing.format import Sender
from acp_turn_tools.traces.scanning import DAMAGED, Unread

# Time, direction label and message.
Entry = tuple[float | None, str, Json | Unread]

# Time, direction label, all the words, and whether these stand in a heading on a line above.
Context = tuple[float | None, str, str, bool]
NO_CONTEXT: Context = (None, "", "", False)

# Labels for a form that names the sender beyond doubt. No log's own label looks like these.
STATED_SENDERS: dict[str, Sender] = {"(client)": "client", "(agent)": "agent"}

LEFT_OUT = Unread("left out by the logger")

LABEL_KEYS = ("direction", "dir", "from", "sender", "source", "side", "type", "event", "kind")
TIME_KEYS = ("t", "ts", "time", "timestamp", "at", "elapsed", "date", "datetime")
RPC_KEYS = frozenset({"id", "method", "params", "result", "error"})
DEEPEST_WRAPPING = 8

OUTWARD = "send|sending|sent|out|outgoing|outbound|tx|write"
INWARD = "recv|receive|received|in|incoming|inbound|rx|read"
_DIRECTION = re.compile(
    rf"(?<![a-z])(?:{OUTWARD}|{INWARD}|(?:from|to)?(?:client|agent|server|editor)|stdin|stdout"
    r"|stderr|gap|[cas] ?(?:-*>|→|2)? ?[cas])(?![a-z])|[-=]*>+|<+[-=]*|[←→]"
)
_ZEROED = bytes.maketrans(b"123456789", b"000000000")
_WORD = re.compile(r"\b[A-Za-z_]{2,}\b|[<>←→]")
_FRAME_WORD = re.compile(r"request|response|notification|session/|initialize", re.IGNORECASE)
_COMMENT = re.compile(r"\s*(?:#(?!\d)|//)")
_CLOCK = re.compile(r"(\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?")
_NUMBER = re.compile(r"[\s\[(+]*(\d+\.\d+|\d{10,13}|\d+(?= ?ms\b))( ?ms\b)?")
_EPOCH = datetime(1970, 1, 1)


class TimeOfDay(float):
    """Seconds since a midnight, with no date to say which."""


class Layout(NamedTuple):
    labels: tuple[str, ...]
    time: str | None
    in_ms: bool
    others: tuple[str, ...]


def context(before: str) -> Context | None:
    """What the text in front of an object says about it, or None if it is a comment or stderr."""
    if "\x1b" in before:
        before = click.unstyle(before)
    earlier, _, prefix = before.rpartition("\n")
    if not prefix.strip():
        return _heading(earlier.rstrip()) if len(earlier) > 1 else NO_CONTEXT
    label, words = _wording(prefix.encode().translate(_ZEROED))
    if "stderr" in label or _COMMENT.match(prefix):
        return None
    return _time_in(prefix), label, words, False


def _heading(earlier: str) -> Context:
    """The last line of text, if it announces a frame as `Sent:` does, or is only a time."""
    above, heading = ["", *earlier.split("\n")][-2:]
    if _COMMENT.match(heading) or _is_stderr(heading):
        return NO_CONTEXT
    label, words = _wording(heading.encode().translate(_ZEROED))
    t = _time_in(heading)
    if heading.endswith(":"):  # Its time may stand on the line above it.
        return _time_in(above) if t is None and not _is_stderr(above) else t, label, words, False
    announces = label or not words or _FRAME_WORD.search(heading)
    return (t, label, words, True) if announces else NO_CONTEXT


@lru_cache(maxsize=256)
def _wording(text: bytes) -> tuple[str, str]:
    """The label and the words. Digits come zeroed, so that most prefixes are alike and cached."""
    plain = text.decode()
    return _label(plain.replace("0", "")), " ".join(_WORD.findall(plain))


def _is_stderr(line: str) -> bool:
    return "stderr" in line.lower()


def entries(record: Json, t: float | None, label: str, depth: int = 0) -> Iterator[Entry]:
    """The messages in a record: usually one, but a report can hold whole transcripts."""
    layout = _layout(tuple(record))
    if layout.time:
        t = seconds(record[layout.time], layout.in_ms)
    for key in layout.labels:
        if type(value := record[key]) is str and (found := _label(value)):
            label = found
            break
    if "stderr" in label:
        return
    if label == "gap":
        yield t, label, LEFT_OUT
    elif "jsonrpc" in record or (record.keys() <= RPC_KEYS and _is_message(record)):
        yield t, label, record
    elif "_direction" in record and "_type" in record:
        yield t, label, _from_zed(record)
    elif "from" in record and "to" in record and ("method" in record or "is_error" in record):
        if message := _from_conductor(record):
            yield t, "(client)" if _is_client(record["from"]) else "(agent)", message
    elif _names_a_call(record):
        yield t, label, Unread("not JSON-RPC" if "id" in record else "a replay with no request ids")
    elif depth < DEEPEST_WRAPPING:
        inside: list[Entry] = []
        for key in layout.others:
            if type(value := record[key]) is dict and "jsonrpc" in value:
                inside.append((t, label, value))
            else:
                inside += _inside(value, t, label, depth + 1)
        if not inside and label and ("direction" in record or "dir" in record):
            yield t, label, LEFT_OUT  # something was sent, and the record does not show what
        yield from inside


def _inside(value: Any, t: float | None, label: str, depth: int) -> Iterator[Entry]:
    if type(value) is dict:
        yield from entries(value, t, label, depth)
    elif type(value) is list:
        for each in value:
            if type(each) is dict:
                yield from entries(each, t, label, depth)
    elif type(value) is str and '"jsonrpc"' in value:
        prefix, brace, rest = value.partition("{")
        try:
            message = json.loads(brace + rest)
        except (ValueError, RecursionError):
            message = DAMAGED
        yield t, label or _label(prefix[-100:]), message


def _is_message(record: Json) -> bool:
    return "method" in record or ("id" in record and ("result" in record or "error" in record))


def _names_a_call(record: Json) -> bool:
    """Does it have the parts of an ACP message, among keys that no message has?"""
    method = record.get("method")
    if type(method) is not str or not (method == "initialize" or method.startswith("session/")):
        return False
    return "params" in record or "result" in record


def _from_zed(record: Json) -> Json:
    """Zed keeps a result or an error in `params`, and gives a notification a null id."""
    body, id = record.get("params"), record.get("id")
    if record["_type"] != "response":
        return {"method": record.get("method"), "params": body} | ({} if id is None else {"id": id})
    is_error = type(body) is dict and type(body.get("code")) is int and "message" in body
    return {"id": id, "error" if is_error else "result": body}


def _from_conductor(record: Json) -> Json | None:
    """The Rust SDK's conductor logs every hop of a proxy chain. This is the client's hop."""
    if not any(_is_client(record[k]) for k in ("from", "to")):
        return None
    if record.get("protocol") == "mcp" and "is_error" not in record:
        # The trace shows the call inside ACP's wrapper, and does not mark its response as MCP's.
        return {"method": "_mcp/message"} | ({"id": record["id"]} if "id" in record else {})
    if "is_error" not in record:
        return {key: record[key] for key in ("id", "method", "params") if key in record}
    kind = "error" if record["is_error"] else "result"
    return {"id": record.get("id"), kind: record.get("payload")}


def _is_client(name: Any) -> bool:
    return str(name).lower() == "client"


@lru_cache(maxsize=256)
def _layout(keys: tuple[str, ...]) -> Layout:
    plain = {key.strip("_@").lower(): key for key in keys}
    labels = tuple(plain[name] for name in LABEL_KEYS if name in plain)
    time = next(
        (k for name, k in plain.items() if re.sub("_?ms$|_s$", "", name) in TIME_KEYS), None
    )
    others = tuple(key for key in keys if key != time and key not in labels)
    return Layout(labels, time, bool(time and time.lower().endswith("ms")), others)


@lru_cache(maxsize=256)
def _label(text: str) -> str:
    """The words and arrows in a text that could name a direction."""
    return " ".join(_DIRECTION.findall(text[:200].lower()))


def seconds(value: Any, in_ms: bool = False) -> float | None:
    """A small whole number with no unit could be seconds or milliseconds: no time."""
    if type(value) is str:
        return (":" in value and _iso_time(value)) or _time_in(value)
    if type(value) not in (int, float) or not 0 <= value < 1e14:
        return None
    if in_ms or value > 1e11:
        return float(value / 1000)
    return float(value) if type(value) is float or not 0 < value < 1e9 else None


def _iso_time(text: str) -> float | None:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        return None
    return moment.timestamp() if moment.tzinfo else (moment - _EPOCH).total_seconds()


def _time_in(text: str) -> float | None:
    if ":" in text and (clock := _CLOCK.search(text)):
        t = _iso_time(clock[0] if clock[1] else f"1970-01-01 {clock[0]}")
        return t if clock[1] or t is None else TimeOfDay(t)
    if number := _NUMBER.match(text):
        return seconds(float(number[1]), bool(number[2]))
    return None
