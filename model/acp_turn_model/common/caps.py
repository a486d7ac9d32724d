"""The caps and waits of section 9, under the names by which a script hands a port small ones."""

from collections.abc import Mapping

MIB = 2**20

CLIENT_CAPS = {
    "frame_bytes": 64 * MIB,
    "queue_bytes": 64 * MIB,
    "late_bytes": 4 * MIB,
    "backlog_bytes": 64 * MIB,
    "text_chars": 32 * MIB,
    "tool_calls": 250_000,
    "tool_chars": 32 * MIB,
    "open_requests": 1000,
    "open_request_bytes": 64 * MIB,
}
AGENT_CAPS = {"sessions": 100_000}
WAITS = {"handshake_ms": 60_000, "flush_ms": 250, "sigterm_ms": 500, "sigkill_ms": 1000}

Caps = Mapping[str, int]
