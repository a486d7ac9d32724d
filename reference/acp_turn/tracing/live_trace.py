"""Trace a live connection without ever holding it up.

Parsing and redacting a large frame can take seconds, and a disk can stall. A thread would not be
enough, because one call of a parser or a pattern keeps the interpreter's lock. So a second process,
the `scribe`, does that work. Here a frame only gets its time and goes into the scribe's pipe.
"""

import json
import os
import select
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal, Self

from acp_turn.tracing.files import create, tell
from acp_turn.tracing.format import LONGEST_FRAME, NOT_STORED, Sender

LONGEST_BACKLOG = 128 * 2**20
ENTRY_OVERHEAD_BYTES = 256  # what an entry of the backlog costs beyond its text


class LiveTrace:
    """Writes what `TraceFile` would. Only creation raises, and only `close` waits.

    Any thread may add frames. It needs a POSIX system.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        keep_content: bool = False,
        argv: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.path, file = create(Path(path))
        self._started = time.monotonic()
        self._lock = threading.RLock()
        self._unended = {"client": bytearray(), "agent": bytearray()}
        self._backlog: deque[memoryview] = deque()  # what the pipe had no room for
        self._backlog_bytes = 0
        self._feeder: threading.Thread | None = None
        self._dropped = 0
        self._in_gap = self._closed = False
        with file:
            self._scribe = subprocess.Popen(
                [sys.executable, "-P", "-m", "acp_turn.tracing.scribe"],
                stdin=subprocess.PIPE,
                stdout=file,
                stderr=None if sys.stderr else subprocess.DEVNULL,
                start_new_session=True,  # A signal to our process group does not reach it.
            )
        assert self._scribe.stdin
        self._pipe = self._scribe.stdin
        os.set_blocking(self._pipe.fileno(), False)
        settings = {
            "path": str(self.path),
            "keep_content": keep_content,
            "argv": list(argv),
            "env": {**os.environ, **(env or {})},
        }
        with self._lock:
            self._send(memoryview(f"{json.dumps(settings)}\n".encode()))

    def tap(self, direction: Literal["received", "sent"], line: bytes) -> None:
        """Add one line. This is a `tap` for the client's `spawn` and `connect`."""
        self._add("client" if direction == "sent" else "agent", [line])

    def feed(self, sender: Sender, chunk: bytes) -> None:
        """Add bytes as they pass, however they are cut. An empty chunk ends the last line."""
        with self._lock:
            unended = self._unended[sender]
            *lines, rest = (chunk or b"\n").split(b"\n")
            if lines:
                lines[0] = b"".join((unended, lines[0]))
                unended.clear()
                self._add(sender, lines, "whole" if chunk else "cut")
            if len(unended) <= LONGEST_FRAME:
                unended += rest

    def close(self) -> None:
        """Wait until the trace is complete."""
        with self._lock:
            self.feed("client", b"")
            self.feed("agent", b"")
            self._closed = True
        if self._feeder:
            self._feeder.join()
        self._pipe.close()
        if status := self._scribe.wait():
            tell(f"{self.path} is incomplete: its writer ended with status {status}")
        if self._dropped:
            tell(f"{self.path} lacks {self._dropped:,} frames that came too fast to be written")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _add(self, sender: Sender, lines: list[bytes], ending: str = "whole") -> None:
        lines = [line for line in lines if line and not line.isspace()]
        with self._lock:
            if self._closed or not lines:
                return
            is_full = self._backlog_bytes > LONGEST_BACKLOG
            was_in_gap, self._in_gap = self._in_gap, is_full
            if is_full:
                self._dropped += len(lines)
                if was_in_gap:
                    return
                lines, ending = [NOT_STORED.encode()], "cut"  # The audit reads this as a gap.
            start = f"{time.monotonic() - self._started:.6f} {sender} {ending} ".encode()
            self._send(memoryview(b"".join((start, (b"\n" + start).join(lines), b"\n"))))

    def _send(self, data: memoryview) -> None:
        is_first = not self._backlog
        if is_first and not (data := self._write_some(data)):
            return
        self._backlog.append(data)
        self._backlog_bytes += len(data) + ENTRY_OVERHEAD_BYTES
        if is_first:
            self._feeder = threading.Thread(target=self._feed_backlog, daemon=True)
            self._feeder.start()

    def _feed_backlog(self) -> None:
        """Runs in a thread, until the backlog is empty."""
        room = select.poll()
        room.register(self._pipe, select.POLLOUT)
        while True:
            rest = self._backlog[0]
            while rest := self._write_some(rest):
                room.poll()
            with self._lock:
                self._backlog_bytes -= len(self._backlog.popleft()) + ENTRY_OVERHEAD_BYTES
                if not self._backlog:
                    return

    def _write_some(self, data: memoryview) -> memoryview:
        """Write what the pipe takes at once, and return the rest."""
        try:
            return data[os.write(self._pipe.fileno(), data) :]
        except BlockingIOError:
            return data
        except BrokenPipeError:  # The scribe has died, and `close` says so.
            return data[:0]
