"""Our policy for an agent."""

from acp_turn_model.language.rules import Clause

ANSWERING = (
    Clause("P-agent-usage", "agent", "policy",
           "Every answer carries what this turn has spent so far, children included.",
           "A cancelled or failed turn has cost tokens too."),
    Clause("P-agent-snapshot", "agent", "policy",
           'Every answer names its cause in `_meta["acp-turn/session-v1"].last_stop_reason`.',
           "Five stop reasons cannot tell nine causes apart."),
    Clause("P-agent-closes-tools", "agent", "policy",
           "Give every tool call a final status before answering.",
           "The client cannot know how an open call ended."),
    Clause("P-agent-in-grace", "agent", "policy",
           "Answer a cancel within the default grace of 4.75 s.",
           "A client on the default budget seals its evidence then."),
    Clause("P-agent-updates-first", "agent", "policy",
           "Send a turn's content and tool updates ahead of its answer, with or without a cancel.",
           "Nothing else marks the end of a turn's updates."),
    Clause("P-agent-limits", "agent", "policy",
           "`max_total_turns` and `max_total_tokens` are shared by a root and its children. "
           "`token_budget` counts one agent's output tokens.",
           "Otherwise an agent could escape a limit by delegating."),
)  # fmt: skip
