"""The words that SPEC.md, the model and the reference share."""

from typing import Literal

Phase = Literal[
    "ready",
    "prompting",
    "cancel_sent",
    "grace",
    "draining",
    "map_trigger",
    "map_cause",
    "map_stop_reason",
    "done",
]

AgentPhase = Literal[
    "idle",
    "working",
    "cancelling",
    "map_end_turn",
    "map_max_tokens",
    "map_max_turn_requests",
    "map_refusal",
    "map_cancelled",
    "map_error",
    "answered",
    "abandoned",
]

TIMERS = ("wall", "idle", "grace", "drain")  # the client's

# Why the client stopped waiting.
Trigger = Literal["wall", "idle", "user", "abort"]

# Why the agent's engine stopped.
Cause = Literal[
    "done",
    "max_total_turns",
    "max_total_tokens",
    "token_budget",
    "compaction_failed",
    "depth_limit",
    "refusal",
    "cancelled",
    "error",
]

# What a conforming agent answers: one of ACP's five stop reasons, or a JSON-RPC error.
AgentAnswer = Literal[
    "end_turn", "max_tokens", "max_turn_requests", "refusal", "cancelled", "error"
]

# What a client may have read by the seal. `error_cancelled` is error -32800, and `unrecognised`
# is a result whose stop reason is missing or not ACP's.
Answer = Literal["none", AgentAnswer, "error_cancelled", "unrecognised"]

Verdict = Literal[
    "completed", "truncated", "refused", "cancelled", "timed_out", "failed", "unknown"
]

StopCondition = Literal[
    "wall_timeout",
    "idle_timeout",
    "user_cancelled",
    "aborted",
    "max_turns",
    "max_total_tokens",
    "max_output_tokens",
    "compaction_failed",
    "refusal",
    "agent_cancelled",
    "agent_error",
    "connection_lost",
    "unknown_stop_reason",
]

UsageSource = Literal["response", "token_usage", "update_meta", "unavailable"]

FINAL_TOOL_STATUSES = frozenset({"completed", "failed", "cancelled"})

# Updates that an agent may send while it is stuck, so they do not count as activity.
HOUSEKEEPING_UPDATES = frozenset(
    {
        "usage_update",
        "session_info_update",
        "available_commands_update",
        "current_mode_update",
        "config_option_update",
    }
)

SNAPSHOT_KEY = "acp-turn/session-v1"
REQUEST_CANCELLED = -32800
LARGEST_COUNT = 2**53 - 1  # of tokens; every JSON parser holds it exactly

DEFAULT_CLEANUP_MS = 5000
AGENT_GRACE_MS = 4000  # for a cancelled engine to stop; it is inside a client's default grace
LONGEST_DRAIN_MS = 250
OPEN_TOOL_IDLE_PERIODS = 3
