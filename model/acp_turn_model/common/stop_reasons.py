"""The stop-reason tables: from the agent's cause to its answer, and on to the client's verdict."""

from typing import NamedTuple

from acp_turn_model.common.vocabulary import (
    AgentAnswer,
    Answer,
    Cause,
    StopCondition,
    Trigger,
    Verdict,
)

ANSWER_FOR_CAUSE: dict[Cause, AgentAnswer] = {
    "done": "end_turn",
    "max_total_turns": "max_turn_requests",
    "max_total_tokens": "max_tokens",
    "token_budget": "max_tokens",
    "compaction_failed": "max_tokens",
    "depth_limit": "end_turn",
    "refusal": "refusal",
    "cancelled": "cancelled",
    "error": "error",
}


class Ending(NamedTuple):
    verdict: Verdict
    stop_condition: StopCondition | None


# The client tries these four tables in order, and the first match wins.

ENDING_FOR_TRIGGER: dict[Trigger, Ending] = {
    "wall": Ending("timed_out", "wall_timeout"),
    "idle": Ending("timed_out", "idle_timeout"),
    "user": Ending("cancelled", "user_cancelled"),
    "abort": Ending("cancelled", "aborted"),
}

# Keyed by any string, because the causes of other agents are an open set.
ENDING_FOR_CAUSE: dict[str, Ending] = {
    "max_total_turns": Ending("truncated", "max_turns"),
    "max_total_tokens": Ending("truncated", "max_total_tokens"),
    "token_budget": Ending("truncated", "max_output_tokens"),
    "compaction_failed": Ending("truncated", "compaction_failed"),
}

# These count only behind `end_turn`. Any other answer already admits that the work was not done.
ENDING_FOR_HIDDEN_CAUSE: dict[str, Ending] = {
    "error": Ending("failed", "agent_error"),
    "refusal": Ending("refused", "refusal"),
    "cancelled": Ending("cancelled", "agent_cancelled"),
}

ENDING_FOR_ANSWER: dict[Answer, Ending] = {
    "end_turn": Ending("completed", None),
    "max_tokens": Ending("truncated", "max_output_tokens"),
    "max_turn_requests": Ending("truncated", "max_turns"),
    "refusal": Ending("refused", "refusal"),
    "cancelled": Ending("cancelled", "agent_cancelled"),
    "error_cancelled": Ending("cancelled", "agent_cancelled"),
    "error": Ending("failed", "agent_error"),
    "none": Ending("failed", "connection_lost"),
    "unrecognised": Ending("unknown", "unknown_stop_reason"),
}
