"""Bytes to JSON-RPC messages and back (P-framing). No I/O, and nothing of ACP."""

import json
from typing import Any

from msgspec.json import decode

from acp_turn.errors import CapExceeded

Json = dict[str, Any]

MAX_FRAME_BYTES = 64 * 2**20
KEPT_BUFFER_BYTES = 4 * 2**20
SHORTEST_FRAME_BYTES = len('{"jsonrpc":"2.0","id":0}')

INVALID_REQUEST = -32600
METHOD_NOT_FOUND = -32601
INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603


class LineSplitter:
    """Cuts a byte stream at line feeds, and at nothing else that Unicode calls a line break."""

    def __init__(self) -> None:
        # The buffer is reused, since fresh memory for each large frame costs as much as reading it.
        self._buffer = bytearray()
        self._used = 0

    @property
    def unfinished(self) -> bytes:
        return bytes(memoryview(self._buffer)[: self._used])

    def feed(self, chunk: bytes) -> list[bytes]:
        """The lines that this chunk completes. A chunk is far smaller than the cap."""
        # Within a large frame, the search is many times faster than a split that finds nothing.
        *lines, rest = chunk.split(b"\n") if b"\n" in chunk else [chunk]
        if lines:
            self._append(lines[0])
            lines[0] = self.unfinished
            self._empty()
        self._append(rest)
        return lines

    def _append(self, piece: bytes) -> None:
        end = self._used + len(piece)
        if end > MAX_FRAME_BYTES:  # P-caps
            self._empty()
            raise CapExceeded(f"a line is longer than the frame cap of {MAX_FRAME_BYTES >> 20} MiB")
        self._buffer[self._used : end] = piece
        self._used = end

    def _empty(self) -> None:
        self._used = 0
        del self._buffer[KEPT_BUFFER_BYTES:]


def load_json(line: bytes) -> Any:
    """The JSON value on a line, or None if there is none. A NaN in it reads as null."""
    try:
        return decode(line)
    except (ValueError, RecursionError):
        pass
    try:  # The fast parser refuses lone surrogate escapes, which JavaScript agents do send.
        return json.loads(line.decode("utf-8-sig", "replace"), parse_constant=lambda _: None)
    except (ValueError, RecursionError):
        return None


def whole_number(value: Any) -> int | None:
    """JSON does not tell 5.0 from 5."""
    if type(value) is float and value.is_integer():
        return int(value)
    return value if type(value) is int else None


def parse(line: bytes) -> Json | None:
    """The request, notification or response on a line, or None if it holds none."""
    if len(line) < SHORTEST_FRAME_BYTES:  # A failed parse is slow, and a flood has many of these.
        return None
    message = load_json(line)
    if type(message) is not dict or message.get("jsonrpc") != "2.0":
        return None
    if "id" in message and type(message["id"]) not in (int, str, type(None)):
        message["id"] = whole_number(message["id"])
        if message["id"] is None:
            return None
    if "method" in message:
        return message if type(message["method"]) is str else None
    return message if "id" in message else None


def is_batch(line: bytes) -> bool:
    return b"[" in line and type(load_json(line)) is list


def encode(message: Json) -> bytes:
    """One frame. It is ASCII, so that any string survives and no reader sees a second line."""
    text = json.dumps({"jsonrpc": "2.0", **message}, separators=(",", ":"), allow_nan=False)
    return f"{text}\n".encode()
