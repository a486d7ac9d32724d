"""What ACP v2 itself requires, each with its source.

A clause that v1 has too keeps its id, though its wording or its level may differ. v2 is a preview,
and its pages do not all agree. Where they differ, these clauses follow the schema.
"""

from acp_turn_model.language.rules import Clause

REVISION = "the v2 schema in `@agentclientprotocol/sdk` 2.14.0"

LIFECYCLE = "ACP v2, Prompt Lifecycle"
ERRORS = "ACP v2, Errors"
TRANSPORTS = "ACP v2, Transports"
SCHEMA = "ACP v2 schema"

PROMPTS = (
    Clause("ACP-answer", "agent", "must",
           "Give each prompt exactly one response: an acknowledgement if you insert its message "
           "into the conversation, and otherwise an error.", LIFECYCLE),
    Clause("ACP-ack", "agent", "must",
           "Acknowledge a prompt as soon as it is inserted, with a `messageId` of its own, even if "
           "its work has failed or been cancelled by then.", LIFECYCLE),
    Clause("ACP-echo", "agent", "must",
           "Report each inserted message in an update with that `messageId`, and report no "
           "message for a prompt that you reject.", LIFECYCLE),
    Clause("ACP-any-order", "client", "must",
           "Expect the acknowledgement anywhere among the updates, even behind the idle, and do "
           "not take it for the end. Match an echo to a prompt by `messageId` alone.", LIFECYCLE),
    Clause("ACP-hold", "agent", "must",
           "Insert or hold a prompt that comes during work, and never reject it for that reason. "
           "Insert held prompts in the order in which they came.", LIFECYCLE),
    Clause("ACP-retry", "agent", "must",
           "Answer a prompt whose `idempotencyKey` you have recorded with the first one's "
           "`messageId`, and insert nothing.", LIFECYCLE),
)  # fmt: skip

STATES = (
    Clause("ACP-running", "agent", "must",
           "Report `running` when foreground work starts, or `requires_action` if it starts "
           "blocked. Every inserted prompt is such work, and so is work that you start yourself.",
           LIFECYCLE),
    Clause("ACP-idle", "agent", "must",
           "Report `idle` when no foreground work is left, however it ended, and even if more "
           "starts at once.", LIFECYCLE),
    Clause("ACP-stop-reason", "agent", "should",
           "Give an idle that ends work the stop reason that says why. For a failure or a timeout "
           "of your own that is `error`, never `cancelled`.", LIFECYCLE),
    Clause("ACP-custom-reason", "agent", "must",
           "Begin a stop reason of your own with `_`.", LIFECYCLE),
    Clause("ACP-updates-first", "agent", "must",
           "Send the updates of foreground work ahead of the idle that ends it. Those of "
           "background work may follow.", LIFECYCLE),
    Clause("ACP-lost-sight", "agent", "must",
           "Report `unknown` when you cannot observe the work, and invent no final status for its "
           "tool calls.", f"{SCHEMA}, `UnknownStateUpdate`"),
    Clause("ACP-idle-ends", "client", "must",
           "Take an idle for the end of the work, whether its stop reason is known, unknown or "
           "missing. Take no other state for an idle.", LIFECYCLE),
    Clause("ACP-repeated-idle", "client", "must",
           "Count neither an ending nor usage for an idle that repeats the state, or that "
           "reports it on a resume.", f"{SCHEMA}, `IdleStateUpdate`"),
)  # fmt: skip

STOPPING = (
    Clause("ACP-halt", "agent", "should",
           "On a cancel, stop the foreground work's model calls and tools promptly.", LIFECYCLE),
    Clause("ACP-cancelled", "agent", "must",
           "End work that a cancel finds active with an idle whose stop reason is `cancelled`. If "
           "none is active, you owe no idle.", LIFECYCLE),
    Clause("ACP-abort-not-error", "agent", "must",
           "Report `cancelled`, not `error`, if stopping raises an exception.", LIFECYCLE),
    Clause("ACP-cancelled-first", "agent", "must",
           "Send a cancel's idle before you start new work, which that cancel does not cover. You "
           "may insert and acknowledge a later prompt ahead of the idle.",
           f"{SCHEMA}, `ClientNotification`"),
    Clause("ACP-drop-held", "agent", "must",
           "On a cancel, answer each earlier prompt that is not yet inserted with error -32800.",
           LIFECYCLE),
    Clause("ACP-withdraw", "agent", "must",
           "On a cancel, count that work's open permission requests as refused, and withdraw each "
           "with `$/cancel_request`. Do not wait for their answers.", LIFECYCLE),
    Clause("ACP-cancel-request", "both", "must",
           "If you act on `$/cancel_request`, still respond. Error -32800 will do, except for a "
           "prompt that is inserted, which is acknowledged and goes on.", "ACP v2, Cancellation"),
    Clause("ACP-close", "agent", "must",
           "Treat `session/close` as a cancel that stops background work too, and send any idle "
           "ahead of its result. Behind that, only responses to prompts may follow.",
           f"{SCHEMA}, `CloseSessionRequest`"),
    Clause("ACP-resume", "agent", "must",
           "On `session/resume`, end any replay with one `replay_complete`, and then report the "
           "current state, ahead of the result.", f"{SCHEMA}, `ResumeSessionResponse`"),
    Clause("ACP-cancel-notification", "client", "must",
           "Send `session/cancel` with no id, since it is a notification.",
           f"{SCHEMA}, `CancelSessionNotification`"),
    Clause("ACP-permission-cancelled", "client", "should",
           "Answer a permission request that the agent withdraws with `cancelled`. You may do so "
           "as soon as you have cancelled its work.", LIFECYCLE),
    Clause("ACP-accept-updates", "client", "should",
           "Go on accepting tool updates after cancelling.", LIFECYCLE),
    Clause("ACP-show-cancelled", "client", "should",
           "On cancelling, show unfinished tool calls as cancelled, but for those of background "
           "work.", LIFECYCLE),
)  # fmt: skip

CONNECTION = (
    Clause("ACP-negotiate", "agent", "must",
           "Pick your highest protocol version that is not above the client's offer. If you have "
           "none, answer with error -32022.", "ACP v2, Initialization"),
    Clause("ACP-version", "client", "should",
           "If you do not speak the version that the agent picks, offer a lower one or disconnect.",
           "ACP v2, Initialization"),
    Clause("ACP-initialize-first", "agent", "must",
           "Until `initialize` has succeeded, answer any other request with error -32600.", ERRORS),
    Clause("ACP-stdout", "agent", "must", "Write only ACP messages to stdout.", TRANSPORTS),
    Clause("ACP-no-batch", "both", "must",
           "Send no array of messages. Answer one with a single error -32600, whose id is null.",
           TRANSPORTS),
    Clause("ACP-respond", "both", "must",
           "Respond once to each request, and never to a notification.", "JSON-RPC 2.0"),
    Clause("ACP-unknown-method", "both", "must",
           "Answer a method that you lack, or did not advertise, with error -32601.", ERRORS),
    Clause("ACP-unknown-error", "both", "must",
           "Take an unfamiliar error code for a generic failure.", ERRORS),
    Clause("ACP-unknown-session", "agent", "must",
           "Answer a prompt for an unknown or closed session with error -32002, whose "
           "`data.sessionId` names it.", ERRORS),
    Clause("ACP-close-unknown", "agent", "should",
           "Let `session/close` succeed for an unknown or closed session.", ERRORS),
)  # fmt: skip

ACP = (*PROMPTS, *STATES, *STOPPING, *CONNECTION)
