"""Our policy where v2 differs from v1. A clause with one of v1's ids takes that one's place."""

from acp_turn_model.v1.clauses.paragraphs import policy

# These are about things that v2 does not have.
REMOVED = (
    "P-served-between", "P-tidy-terminals", "P-agent-offers-close", "P-agent-check-order",
)  # fmt: skip

HANDSHAKE = (
    *policy("client", {
        "P-initialize":
            "Offer version 2 in `initialize`, with `info` and `capabilities`, and then open a "
            "session, with an absolute `cwd`.",
        "P-handshake":
            "The handshake has its own deadline, names the client, and advertises only what it "
            "serves.",
        "P-fall-back":
            "If the agent picks version 1, or answers with an error, send `initialize` again in "
            "v1's shape, and follow SPEC.md from there.",
        "P-echoed-version":
            "A result with `protocolVersion` 2 and `agentCapabilities`, and no `info`, picks "
            "version 1.",
        "P-handshake-fails":
            "A `protocolVersion` other than 1 or 2, or a missing `sessionId`, fails the "
            "handshake.",
    },
        "An offer in v2's shape has none of v1's opt-ins, and some agents of v1 send back "
        "whichever version they are offered.",
    ),
    *policy("both", {
        "P-no-message": "A line whose `method` or `id` has another type is no message.",
    }, "A batch is answered, as ACP requires."),
)  # fmt: skip

STATES = (
    *policy("client", {
        "P-state": "A `state_update` whose `state` is not a string raises only `update`.",
        "P-early-state":
            "An echo or a state that is read ahead of the `session/new` result that names its "
            "session raises its event for that session.",
        "P-state-housekeeping":
            "`state_update` and `cursor_update` are not activity, and nor is a prompt's response.",
    }, "A stuck agent can go on repeating its state."),
    *policy("client", {
        "P-history":
            "If you send `session/resume`, hold it back until the session's turn is sealed, and "
            "refuse a prompt until its response is read.",
        "P-resumed-echoes": "A resume sets `echoes` to `expected`.",
        "P-resumed-idle": "Until its response is read, every ending is `doubted`.",
    }, "A resumed session may have work of its own, and its state may restate an old ending."),
)  # fmt: skip

ANSWER = (
    *policy("client", {
        "P-answer-kind":
            "An ending's `event.answer` is its `stopReason` if that is one of v1's five or "
            "`error`, and otherwise `unrecognised`.",
        "P-idle-error":
            "The `error` beside the stop reason `error` is the outcome's error, and is read as a "
            "response's is.",
        "P-idle-as-result":
            "Read an ending's `usage` and `_meta` as v1 reads a result's, and give that usage the "
            "source `response`.",
        "P-cumulative-usage": "`cumulativeUsage` is never counted.",
    },
        "So the outcome is the same in both versions, and `P-usage` never adds two carriers "
        "together.",
    ),
    *policy("client", {
        "P-rejection":
            "A rejection's `event.answer` is `error_cancelled` for error -32800, and otherwise "
            "`error`.",
        "P-rejection-usage": "With no noted usage, its usage is the one in its `data`.",
        "P-ack-without-id":
            "A result with no string `messageId` stands for the id of the first echo since the "
            "prompt's write began.",
        "P-noted-cap": "The notes are capped, and an echo past the cap is not noted.",
    }, "Every prompt ends somehow, and no agent can make the notes grow without bound."),
)  # fmt: skip

EVIDENCE = (
    *policy("client", {
        "P-text":
            "The outcome's text joins the agent's messages, in the order in which each "
            "`messageId` was first read.",
        "P-message-chunk": "An `agent_message_chunk` appends its text to its message.",
        "P-message-replaced":
            "An `agent_message` whose `content` is a list or null replaces its message's text "
            "with that of its text blocks.",
        "P-message-no-id": "All text with no string `messageId` is one message.",
    }, "In v2 an agent may correct what it has said."),
    *policy("client", {
        "P-tool-patch":
            "A `tool_call_update` patches its call, and it or a `tool_call_content_chunk` creates "
            "the call if this turn has not seen the id.",
        "P-tool-null":
            "A null resets `status` to `pending`, unless it is final, `kind` to `other`, and "
            "`title` to none.",
        "P-permission-tool":
            "The `toolCall` in a permission request's `subject` patches its call too, and is not "
            "passed to the update callback.",
        "P-cost-null": "A `usage_update` whose `cost` is null clears the cost.",
    }, "In v2 these updates are patches."),
)  # fmt: skip

ANSWERING = (
    *policy("agent", {
        "P-agent-inserts":
            "Insert a prompt as soon as its session is free, and queue its echo, as one "
            "`user_message`, then its acknowledgement, then `running`.",
        "P-agent-prompt-withdrawn":
            "A `$/cancel_request` for a prompt does nothing once the prompt is inserted.",
        "P-agent-held-cap": "Cap the held prompts, and refuse one past the cap with error -32600.",
        "P-agent-bad-params":
            "Answer error -32602 if a prompt or a close has no `sessionId`, or a prompt has no "
            "content blocks, or one of a type that you did not advertise.",
        "P-agent-key":
            "Remember an `idempotencyKey` until its session is closed, and give a retry of a held "
            "prompt the first one's response.",
    }, "Each prompt then has a stretch of work, and an idle, to itself."),
    *policy("agent", {
        "P-agent-codes":
            "The answer `error` is an idle with that stop reason, and error -32603 in its `error`.",
        "P-agent-token-usage":
            "Send a `token_usage` update as the turn's usage changes: each count, less what "
            "earlier updates gave.",
        "P-agent-close-order": "If work is under way, its idle comes before the close's response.",
        "P-agent-ending-order":
            "As work ends, queue its withdrawals in the order of the requests, then the final "
            "tool updates in the order in which the calls opened, then the idle.",
    },
        "v2's drafts have two carriers of usage, and a client may read only one, so the idle has "
        "the `usage` too.",
    ),
)  # fmt: skip

# By the name of the table in which SPEC-v2.md prints them.
POLICIES = {
    "handshake": HANDSHAKE,
    "states": STATES,
    "answer": ANSWER,
    "evidence": EVIDENCE,
    "answering": ANSWERING,
}
