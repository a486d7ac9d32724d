"""An agent's stderr: its tail is kept, and a listener may have each line."""

import logging
from collections.abc import Callable

import anyio
from anyio.abc import ByteReceiveStream

KEPT_BYTES = 2**14  # More than a message shows, so that a cut seldom parts a secret from its name.
LONGEST_LINE_BYTES = 2**20  # A longer line is handed on in parts.

# Gets each line, without its ending. It runs on the event loop, so it must be quick.
StderrCallback = Callable[[str], object]

logger = logging.getLogger("acp_turn")


class Stderr:
    def __init__(self, stream: ByteReceiveStream, on_line: StderrCallback | None) -> None:
        self.tail = b""
        self.ended = anyio.Event()
        self._stream, self._on_line = stream, on_line
        self._has_raised = False

    async def drain(self) -> None:  # P-output-end
        unended = b""
        try:
            async for chunk in self._stream:
                self.tail = (self.tail + chunk)[-KEPT_BYTES:]
                if self._on_line:
                    *lines, unended = (unended + chunk).split(b"\n")
                    if len(unended) > LONGEST_LINE_BYTES:
                        lines, unended = [*lines, unended], b""
                    for line in lines:
                        self._tell(self._on_line, line)
        finally:
            if self._on_line and unended:
                self._tell(self._on_line, unended)
            self.ended.set()

    def _tell(self, on_line: StderrCallback, line: bytes) -> None:
        try:
            on_line(line.removesuffix(b"\r").decode(errors="replace"))
        except Exception:
            if not self._has_raised:
                self._has_raised = True
                logger.exception("on_stderr raised. The agent goes on.")
