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

# Time, direction label and message. No message means that frames are missing here.
Entry = tuple[float | None, str, Json | None]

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
_DIGITS = bytes(range(ord("0"), ord("9") + 1))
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


def context(before: str) -> tuple[float | None, str, str] | None:
    """The time, label and words in front of an object, or None if it is a comment or stderr."""
    earlier, _, prefix = before.rpartition("\n")
    above = ""
    if not prefix.strip():  # a heading such as "Sent:" may be on the line above, under its time
        above, prefix = ["", *earlier.split("\n")][-2:]
        if not prefix.rstrip().endswith(":") or _COMMENT.match(prefix) or _is_stderr(prefix):
            return None, "", ""
    elif _COMMENT.match(prefix):
        return None
    if "\x1b" in before:
        above, prefix = click.unstyle(above), click.unstyle(prefix)
    label = _label(prefix.encode().translate(None, _DIGITS))
    if "stderr" in label:
        return None
    t = _time_in(prefix)
    return _time_in(above) if t is None and not _is_stderr(above) else t, label, prefix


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
        yield t, label, None
    elif "jsonrpc" in record or (record.keys() <= RPC_KEYS and _is_message(record)):
        yield t, label, record
    elif "_direction" in record and "_type" in record:
        yield t, label, _from_zed(record)
    elif "from" in record and "to" in record and ("method" in record or "is_error" in record):
        if message := _from_conductor(record):
            yield t, "client" if _is_client(record["from"]) else "agent", message
    elif depth < DEEPEST_WRAPPING:
        inside: list[Entry] = []
        for key in layout.others:
            if type(value := record[key]) is dict and "jsonrpc" in value:
                inside.append((t, label, value))
            else:
                inside += _inside(value, t, label, depth + 1)
        if not inside and label and ("direction" in record or "dir" in record):
            yield t, label, None  # something was sent, and the record does not show what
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
            message = None
        yield t, label or _label(prefix[-100:]), message


def _is_message(record: Json) -> bool:
    return "method" in record or ("id" in record and ("result" in record or "error" in record))


def _from_zed(record: Json) -> Json:
    """Zed keeps a result or an error in `params`, and gives a notification a null id."""
    body, id = record.get("params"), record.get("id")
    if record["_type"] != "response":
        return {"method": record.get("method"), "params": body} | ({} if id is None else {"id": id})
    is_error = type(body) is dict and type(body.get("code")) is int and "message" in body
    return {"id": id, "error" if is_error else "result": body}


def _from_conductor(record: Json) -> Json | None:
    """The Rust SDK's conductor logs every hop of a proxy chain. This is the client's hop."""
    if record.get("protocol") == "mcp" or not any(_is_client(record[k]) for k in ("from", "to")):
        return None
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
def _label(text: str | bytes) -> str:
    """The words and arrows in a text that could name a direction."""
    text = text.decode() if isinstance(text, bytes) else text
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
