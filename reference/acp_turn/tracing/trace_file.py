"""Turn frames into the lines of a trace. Each call returns when its line is written."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from io import FileIO
from pathlib import Path
from typing import Any, Self

from acp_turn.tracing import allowed
from acp_turn.tracing.files import create, tell
from acp_turn.tracing.format import LONGEST_FRAME, NOT_STORED, Sender
from acp_turn.tracing.redaction import Redactor

LONGEST_NOISE = 200

Frame = dict[str, Any] | bytes  # a message, or one line as it was on the wire


class TraceFile:
    """A trace of frames that are already in hand. For a live connection, use `LiveTrace`.

    It holds what `allowed` lists or, with `keep_content`, all that `redaction` leaves. `argv` and
    `env` are the agent's command and environment, whose secrets the agent may repeat. Unless it is
    given an open `file`, it creates one, and `self.path` is the name that was used.

    Only creation raises `OSError`. A later failure is reported once on stderr and kept in
    `self.error`, since losing the trace must not cost the session.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        keep_content: bool = False,
        argv: Sequence[str] = (),
        env: Mapping[str, str] | None = None,
        file: FileIO | None = None,
    ) -> None:
        self.path, self._file = (Path(path), file) if file else create(Path(path))
        self.error: OSError | None = None
        self._redactor = Redactor(argv, env) if keep_content else None

    def write(self, sender: Sender, frame: Frame, t: float, *, is_whole: bool = True) -> None:
        """Add a frame seen `t` seconds in. A line is not whole if the recording cut it short."""
        if self.error or (isinstance(frame, bytes) and not frame.strip()):
            return
        start = f'{{"t": {round(t, 6)}, "from": "{sender}", "message": '
        rest = memoryview(f"{start}{self._safe_json(sender, frame, is_whole)}}}\n".encode())
        try:
            while rest:
                rest = rest[self._file.write(rest) :]
        except OSError as error:
            self.error = error
            tell(f"{self.path}: {error.strerror}; the trace ends here")

    def close(self) -> None:
        with suppress(OSError):
            self._file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _safe_json(self, sender: Sender, frame: Frame, is_whole: bool) -> str:
        """A line that is no message is kept as a string, which shows whether it had a brace."""
        text = frame.decode("utf-8-sig", "replace") if isinstance(frame, bytes) else "{"
        fault = ""
        if len(frame) <= LONGEST_FRAME:
            try:
                message = (
                    json.loads(text, parse_constant=_null) if isinstance(frame, bytes) else frame
                )
                if isinstance(message, dict):
                    return _strict_json(self._safe_message(sender, message))
            except json.JSONDecodeError as error:
                fault = f" (not JSON at column {error.colno})" if is_whole else ""
            except (ValueError, RecursionError):
                pass  # Python's limits, and no fault of the sender's
        start, brace, _ = text.strip().partition("{")
        if brace and not start:
            return json.dumps(NOT_STORED + fault)
        return json.dumps(self._safe_noise(start) + ("{..." if brace else ""))

    def _safe_message(self, sender: Sender, message: dict[str, Any]) -> Any:
        if self._redactor:
            return self._redactor.message(sender, message)
        return allowed.keep(message)

    def _safe_noise(self, text: str) -> str:
        if self._redactor:
            return self._redactor.text(text[: 10 * LONGEST_NOISE])[:LONGEST_NOISE]
        return str(allowed.length(text))


def _null(constant: str) -> None:
    """The client reads NaN and Infinity as null, and so does a trace."""


def _strict_json(value: Any) -> str:
    """A number such as 1e999 has become infinity, for which JSON has no word. It becomes text."""
    try:
        return json.dumps(value, allow_nan=False)
    except ValueError:
        return json.dumps(json.loads(json.dumps(value), parse_constant=str))
