"""Words that several parts of the world use."""

UPDATE_KINDS = ("content", "metered", "spend", "occupancy", "tool_open", "tools_closed")
LIMITS = ("max_total_turns", "max_total_tokens", "token_budget", "compaction_failed")
