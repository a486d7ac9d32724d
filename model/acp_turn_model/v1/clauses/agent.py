"""Our policy for an agent."""

from acp_turn_model.v1.clauses.paragraphs import policy

ANSWERING = (
    *policy("agent", {
        "P-agent-usage": "Every answer carries what this turn has spent so far, children included.",
    }, "A cancelled or failed turn has cost tokens too."),
    *policy("agent", {
        "P-agent-total": "`totalTokens` is `inputTokens` plus `outputTokens`.",
        "P-agent-parts": "Input includes the cached tokens, and output includes the thoughts.",
    }, "Adding those parts again would count them twice."),
    *policy("agent", {
        "P-agent-optional-counts":
            "`cachedReadTokens`, `cachedWriteTokens` and `thoughtTokens` are each summed over the "
            "model calls that reported them, and left out if none did.",
    }, "Providers often leave out a part that is zero."),
    *policy("agent", {
        "P-agent-no-usage": "If the turn has measured nothing, leave `usage` out.",
    }, "Zeros would read as a measurement."),
    *policy("agent", {
        "P-agent-token-usage":
            "If the client opted in with an object at `clientCapabilities.session.tokenUsage`, "
            "send a `token_usage` update as the turn's usage changes: each count, less what "
            "earlier updates gave.",
    }, "The Python SDK's typed clients see no other spend, and it survives a lost answer."),
    *policy("agent", {
        "P-agent-snapshot":
            'Every answer names its cause in `_meta["acp-turn/session-v1"].last_stop_reason`.',
    }, "Five stop reasons cannot tell nine causes apart."),
    *policy("agent", {
        "P-agent-engine-running":
            'If the engine has not stopped, the snapshot also has `"engine_running": true`.',
    }, "Its tools may still act, and its usage may not be final."),
    *policy("agent", {
        "P-agent-closes-tools":
            "Give every tool call a final status before answering, which is never `completed` for "
            "a call that was cut short.",
    }, "The client cannot know how an open call ended."),
    *policy("agent", {
        "P-agent-in-grace": "Answer a cancel within the default grace of 4.75 s.",
    }, "A client on the default budget seals its evidence then."),
    *policy("agent", {
        "P-agent-updates-first":
            "Send a turn's content and tool updates ahead of its answer, with or without a "
            "cancel.",
    }, "Nothing else marks the end of a turn's updates."),
    *policy("agent", {
        "P-agent-limits":
            "`max_total_turns` and `max_total_tokens` are shared by a root and its children.",
        "P-agent-budget": "`token_budget` counts one agent's output tokens.",
    }, "Otherwise an agent could escape a limit by delegating."),
    *policy("agent", {
        "P-agent-limit-check":
            "Check those three limits only as a model call is about to begin, and refuse the call "
            "if the amount spent is at or past one.",
    }, "A call's cost is not known beforehand, and work that ends on its last call is done."),
    *policy("agent", {
        "P-agent-limit-order":
            "Of several limits that are spent, the one that refuses a call is the first of "
            "`token_budget`, `max_total_turns` and `max_total_tokens`.",
    }, "The same run must give the same cause in every port."),
    *policy("agent", {
        "P-agent-limit-stands":
            "Once a limit has refused an agent's call, it is that agent's cause, whatever the "
            "engine then returns or raises.",
    }, "A retry loop would pass a spent limit off as success or as an error."),
    *policy("agent", {
        "P-agent-limit-root":
            "The first shared limit to refuse a call, even a child's, is the cause of every agent "
            "from there up to the root, each of which stops as its child does.",
    }, "The parent has nothing left to spend either."),
    *policy("agent", {
        "P-agent-child-cause":
            "Any other cause of a child is reported to its parent, which goes on.",
        "P-agent-child-error": "An exception is raised in the parent.",
    }, "The parent may have another way to do the work."),
    *policy("agent", {
        "P-agent-depth":
            "A child that would be deeper than `max_depth` is not run, and its cause is "
            "`depth_limit`.",
        "P-agent-root-depth": "The root's depth is 0.",
    }, "Delegation could otherwise recurse without a model call."),
    *policy("agent", {
        "P-agent-no-late-call":
            "Refuse the model calls of an abandoned engine, with the cause `cancelled`.",
    }, "No answer is left to report their cost."),
    *policy("agent", {
        "P-agent-bad-params":
            "Answer error -32602, and start no turn, if a prompt or a close has no `sessionId`, "
            "or a prompt for a free session has no list of content blocks.",
    }, "A block is an object with a `type`, and with a `text` if that type is `text`."),
    *policy("agent", {
        "P-agent-stray-cancel":
            "Ignore a `session/cancel` that names no active session, and a `$/cancel_request` "
            "whose `requestId` names no unanswered request of the client's.",
    }, "A notification gets no response, and the agent's own ids are not the client's."),
    *policy("agent", {
        "P-agent-caps":
            "Cap the open sessions and the requests in progress, and refuse a request that would "
            "pass a cap with error -32600.",
    }, "A client must not be able to exhaust memory, or cost the running turns."),
    *policy("agent", {
        "P-agent-exits":
            "Once the client's output has ended and the turns are cancelled, give their answers "
            "at most 5.25 s to be written, and exit, even if an abandoned engine still runs.",
    }, "An agent that outlives its client works and spends for nobody."),
    *policy("agent", {
        "P-agent-answer":
            "Answer by the cause, as the table in section 7 says, except that after a cancel is "
            "read both the answer and the cause are `cancelled`.",
        "P-agent-codes": "`refuse` is error -32600, and the answer `error` is error -32603.",
        "P-agent-check-order":
            "A prompt gets the error of the first check that it fails: `ACP-initialize-first`, a "
            "`sessionId`, `ACP-unknown-session`, a free session, and its content blocks.",
        "P-agent-ending-order":
            "As a turn ends, queue its withdrawals in the order of the requests, then the "
            "`failed` updates in the order in which the calls opened, then the answer.",
    }, "The same frames must get the same replies from every port."),
)  # fmt: skip
