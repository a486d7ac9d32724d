"""Our policy for an agent."""

from acp_turn_model.language.rules import Clause

ANSWERING = (
    Clause("P-agent-usage", "agent", "policy",
           "Every answer carries what this turn has spent so far, children included.",
           "A cancelled or failed turn has cost tokens too."),
    Clause("P-agent-total", "agent", "policy",
           "`totalTokens` is `inputTokens` plus `outputTokens`. Input includes the cached tokens, "
           "and output includes the thoughts.",
           "Adding those parts again would count them twice."),
    Clause("P-agent-optional-counts", "agent", "policy",
           "`cachedReadTokens`, `cachedWriteTokens` and `thoughtTokens` are each summed over the "
           "model calls that reported them, and left out if none did.",
           "Providers often leave out a part that is zero."),
    Clause("P-agent-no-usage", "agent", "policy",
           "If the turn has measured nothing, leave `usage` out.",
           "Zeros would read as a measurement."),
    Clause("P-agent-token-usage", "agent", "policy",
           "If the client opted in with an object at `clientCapabilities.session.tokenUsage`, send "
           "a `token_usage` update as the turn's usage changes: each count, less what earlier "
           "updates gave.",
           "The Python SDK's typed clients see no other spend, and it survives a lost answer."),
    Clause("P-agent-snapshot", "agent", "policy",
           'Every answer names its cause in `_meta["acp-turn/session-v1"].last_stop_reason`.',
           "Five stop reasons cannot tell nine causes apart."),
    Clause("P-agent-engine-running", "agent", "policy",
           'If the engine has not stopped, the snapshot also has `"engine_running": true`.',
           "Its tools may still act, and its usage may not be final."),
    Clause("P-agent-closes-tools", "agent", "policy",
           "Give every tool call a final status before answering, which is never `completed` "
           "for a call that was cut short.",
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
    Clause("P-agent-limit-check", "agent", "policy",
           "Check those three limits only as a model call is about to begin, and refuse the call "
           "if the amount spent is at or past one.",
           "A call's cost is not known beforehand, and work that ends on its last call is done."),
    Clause("P-agent-limit-order", "agent", "policy",
           "Of several limits that are spent, the one that refuses a call is the first of "
           "`token_budget`, `max_total_turns` and `max_total_tokens`.",
           "The same run must give the same cause in every port."),
    Clause("P-agent-limit-stands", "agent", "policy",
           "Once a limit has refused an agent's call, it is that agent's cause, whatever the "
           "engine then returns or raises.",
           "A retry loop would pass a spent limit off as success or as an error."),
    Clause("P-agent-limit-root", "agent", "policy",
           "The first shared limit to refuse a call, even a child's, is the cause of every agent "
           "from there up to the root, each of which stops as its child does.",
           "The parent has nothing left to spend either."),
    Clause("P-agent-child-cause", "agent", "policy",
           "Any other cause of a child is reported to its parent, which goes on. An exception is "
           "raised in the parent.",
           "The parent may have another way to do the work."),
    Clause("P-agent-depth", "agent", "policy",
           "The root's depth is 0. A child that would be deeper than `max_depth` is not run, and "
           "its cause is `depth_limit`.",
           "Delegation could otherwise recurse without a model call."),
    Clause("P-agent-no-late-call", "agent", "policy",
           "Refuse the model calls of an abandoned engine, with the cause `cancelled`.",
           "No answer is left to report their cost."),
    Clause("P-agent-bad-params", "agent", "policy",
           "Answer error -32602, and start no turn, if a prompt or a close has no `sessionId`, or "
           "a prompt for a free session has no list of content blocks.",
           "A block is an object with a `type`, and with a `text` if that type is `text`."),
    Clause("P-agent-stray-cancel", "agent", "policy",
           "Ignore a `session/cancel` that names no active session, and a `$/cancel_request` "
           "whose `requestId` names no unanswered request of the client's.",
           "A notification gets no response, and the agent's own ids are not the client's."),
    Clause("P-agent-caps", "agent", "policy",
           "Cap the open sessions and the requests in progress, and refuse a request that would "
           "pass a cap with error -32600.",
           "A client must not be able to exhaust memory, or cost the running turns."),
    Clause("P-agent-exits", "agent", "policy",
           "Once the client's output has ended and the turns are cancelled, give their answers at "
           "most 5.25 s to be written, and exit, even if an abandoned engine still runs.",
           "An agent that outlives its client works and spends for nobody."),
)  # fmt: skip
