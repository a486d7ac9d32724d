"""Hands the reference small caps. Its callers cannot set them, so this changes its constants."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

from acp_turn_model.common.caps import Caps

CONSTANTS = {
    "frame_bytes": "MAX_FRAME_BYTES",
    "queue_bytes": "MAX_QUEUED_BYTES",
    "late_bytes": "MAX_LATE_BYTES",
    "backlog_bytes": "MAX_BACKLOG_BYTES",
    "text_chars": "MAX_TEXT_CHARS",
    "tool_calls": "MAX_TOOL_CALLS",
    "tool_chars": "MAX_TOOL_CHARS",
    "open_requests": "MAX_OPEN_REQUESTS",
    "open_request_bytes": "MAX_OPEN_REQUEST_BYTES",
    "sessions": "MAX_SESSIONS",
    "handshake_ms": "DEFAULT_HANDSHAKE_S",
    "flush_ms": "CLOSING_FLUSH_S",
    "sigterm_ms": "WAIT_BEFORE_SIGTERM_S",
    "sigkill_ms": "WAIT_BEFORE_SIGKILL_S",
}


@contextmanager
def handed(caps: Caps) -> Iterator[dict[str, float]]:
    """Gives every cap that is then in force, or nothing if it was handed none."""
    if not caps:
        yield {}
        return
    values = {CONSTANTS[name]: value / _unit(name) for name, value in caps.items()}
    values["FRAME_OVERHEAD_BYTES"] = 0
    # A module that has imported a constant by name has a copy of its own.
    modules = [each for name, each in sys.modules.items() if name.startswith("acp_turn.")]
    with ExitStack() as patches:
        for module in modules:
            for constant in values.keys() & vars(module):
                value = values[constant] if constant.endswith("_S") else int(values[constant])
                patches.enter_context(patch.object(module, constant, value))
        yield {
            name: vars(module)[constant] * _unit(name)
            for module in modules
            for name, constant in CONSTANTS.items()
            if constant in vars(module)
        }


def _unit(name: str) -> int:
    return 1000 if name.endswith("_ms") else 1
