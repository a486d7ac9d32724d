"""The one writer of traces: JSON Lines of `{"t": seconds, "from": sender, "message": {...}}`."""

import json
import os
import sys
import threading
import time
from contextlib import suppress
from io import FileIO
from itertools import count
from pathlib import Path
from typing import Any, Literal, Self

from acp_turn_tools.terminal import one_line
from acp_turn_tools.traces.redaction import Redactor

Sender = Literal["client", "agent"]

LONGEST_FRAME = 64 * 2**20
LONGEST_NOISE = 200
DEEPEST = 100
NOT_STORED = "{..."  # stands for what may have been a valid message


class TraceFile:
    """A new file, readable by its owner only, that holds no credentials.

    If `path` exists, the trace goes to NAME.2.EXT, NAME.3.EXT and so on, and stderr says so: an
    editor starts the same command again and again. `self.path` is the name that was used.

    Only creation raises `OSError`. A later failure is reported once on stderr and kept in
    `self.error`, since losing the trace must not cost the session. Each line goes straight to the
    operating system, so it survives a kill. Any thread may write.
    """

    def __init__(self, path: Path | str) -> None:
        self.path, self._file = _create(Path(path))
        self.error: OSError | None = None
        self._started = time.monotonic()
        self._redactor = Redactor()
        self._lock = threading.RLock()
        self._unended = {"client": bytearray(), "agent": bytearray()}
        if self.path != Path(path):
            _tell(f"{path} exists, so this trace goes to {self.path}")

    def write(self, sender: Sender, frame: dict[str, Any] | bytes, t: float | None = None) -> None:
        """Add a message, or one line as it was on the wire. `t` defaults to the time so far."""
        self._add(sender, frame, t, is_whole=True)

    def _add(
        self, sender: Sender, frame: dict[str, Any] | bytes, t: float | None, *, is_whole: bool
    ) -> None:
        with self._lock:
            if self.error or self._file.closed or (isinstance(frame, bytes) and not frame.strip()):
                return
            t = time.monotonic() - self._started if t is None else t
            start = f'{{"t": {round(t, 6)}, "from": "{sender}", "message": '
            rest = memoryview(f"{start}{self._safe_json(sender, frame, is_whole)}}}\n".encode())
            try:
                while rest:
                    rest = rest[self._file.write(rest) :]
            except OSError as error:
                self.error = error
                _tell(f"{self.path}: {error.strerror}; the trace ends here")

    def feed(self, sender: Sender, chunk: bytes) -> None:
        """Add bytes as they pass, however they are cut. An empty chunk ends the last line."""
        with self._lock:
            unended = self._unended[sender]
            *ends, rest = (chunk or b"\n").split(b"\n")
            for end in ends:
                self._add(sender, bytes(unended) + end, None, is_whole=bool(chunk))
                unended.clear()
            if len(unended) <= LONGEST_FRAME:
                unended += rest

    def close(self) -> None:
        with self._lock, suppress(OSError):
            self.feed("client", b"")
            self.feed("agent", b"")
            self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _safe_json(self, sender: Sender, frame: dict[str, Any] | bytes, is_whole: bool) -> str:
        """A line that is no message is kept as a string: its start, up to any JSON in it."""
        text = frame.decode("utf-8-sig", "replace") if isinstance(frame, bytes) else "{"
        fault = ""
        if len(frame) <= LONGEST_FRAME:
            try:
                message = json.loads(text) if isinstance(frame, bytes) else frame
                if isinstance(message, dict):
                    return json.dumps(self._redactor.message(sender, _shallow(message, DEEPEST)))
            except json.JSONDecodeError as error:
                fault = f" (not JSON at column {error.colno})" if is_whole else ""
            except (ValueError, RecursionError):
                pass  # Python's limits, and no fault of the sender's
        start, brace, _ = text.strip()[: 10 * LONGEST_NOISE].partition("{")
        if brace and not start:
            return json.dumps(NOT_STORED + fault)
        return json.dumps(self._redactor.text(start)[:LONGEST_NOISE] + ("{..." if brace else ""))


def _shallow(value: Any, depth: int) -> Any:
    """Nothing that ends a turn lies deep, so a message is worth keeping without its depths."""
    if not isinstance(value, dict | list):
        return value
    if not depth:
        return "[too deep]"
    if isinstance(value, list):
        return [_shallow(each, depth - 1) for each in value]
    return {key: _shallow(each, depth - 1) for key, each in value.items()}


def _create(wanted: Path) -> tuple[Path, FileIO]:
    if wanted.is_dir() or wanted.is_fifo() or wanted.is_char_device():
        return wanted, FileIO(wanted, "a")  # nothing to overwrite, and a directory is refused
    for number in count(1):
        path = wanted.with_stem(f"{wanted.stem}.{number}") if number > 1 else wanted
        with suppress(FileExistsError):
            return path, FileIO(str(path), "x", opener=lambda p, flags: os.open(p, flags, 0o600))
    raise AssertionError


def _tell(text: str) -> None:
    with suppress(OSError):  # stderr may be on the same full disk
        print(f"acp-turn: {one_line(text)}", file=sys.stderr)
