"""The sentences that a case is there to show, where the model does not cite them.

The model cites a clause in the branch that keeps it. These sentences have no branch of their own,
as with "ignore unknown members", so the script is named here.
"""

CLIENT_V1 = {
    "lines-that-are-no-message-are-skipped": "P-message P-no-message P-skipped-lines",
    "request-with-any-id-is-answered": "P-id P-request ACP-unknown-method",
    "byte-order-mark-starts-any-line": "P-bom",
    "lone-surrogate-costs-no-frame": "P-surrogate-elsewhere",
    "members-may-be-unknown-and-in-any-order": "P-unknown-members P-key-order",
    "odd-tool-fields-cost-only-themselves": "P-wrong-type P-tool-other-status",
    "counts-may-be-null-large-or-written-as-floats": "P-whole-number",
    "every-count-is-kept": "P-counts",
    "only-the-kind-of-an-update-says-what-it-holds": "P-update-kind",
    "permission-is-granted": "P-permission-answer P-permission-tool",
    "odd-options-are-not-on-offer": "P-option-id",
    "each-decision-answers-its-own-request": "P-permission-own",
    "no-handler-decides-before-the-next-frame": "P-permission-at-once",
    "withdrawal-spares-other-requests": "P-withdrawal P-withdrawal-crosses",
    "withdrawal-of-null-names-no-request": "P-withdrawal-null",
    "null-error-is-no-error": "P-answer-kind",
    "error-outranks-a-result": "P-error-first ACP-unknown-error",
    "error-with-no-integer-code": "P-error-code",
    "abort-still-sends-the-cancel": "P-abort-outcome",
    "cancel-before-submission-withdraws-the-prompt": "P-early-cancel",
    "failed-cancel-write-keeps-the-grace": "P-write-failed",
    "prompt-after-a-failed-write-fails-too": "P-write-again",
    "callback-gets-each-update-in-order": "P-callback-order",
    "slow-callback-catches-up-in-the-drain": "P-callback-drain",
    "call-that-outlasts-cleanup-ends-the-drain": "P-drain-ends P-callback-abandoned P-undelivered",
    "cancel-ends-the-drain-and-keeps-the-verdict": "P-drain-verdict",
    "thoughts-are-not-text": "P-no-callback",
    "late-grant-is-not-sent": "P-left-behind",
    "deaf-agent-costs-the-default-budget": "P-budget-default",
    "short-budget-is-half-grace": "P-budget-split",
    "chatter-does-not-renew-a-tool": "P-wall-off P-timers",
    "activity-does-not-move-the-wall": "P-idle-off",
    "idle-waits-for-the-user": "P-idle-decision",
    "closing-a-tool-brings-idle-forward": "P-idle-again",
    "answer-ties-with-the-deadline": "P-tie-exact",
    "waiting-answer-is-in-time": "P-read-ahead",
    "waiting-update-puts-idle-off": "P-read-ahead-idle",
    "error-carries-usage-and-cause": "P-usage-in-error",
    "missing-total-is-not-computed": "P-usage-no-total",
    "malformed-usage-costs-only-the-usage": "P-usage-rest",
    "latest-cost-and-meta-are-kept": "P-cost-not-summed",
    "tool-calls-are-patched": "P-tool-pending",
    "unknown-cause-is-kept-as-sent": "P-as-sent",
    "dialect-status-is-taken-back": "P-dialect-latest",
    "token-usage-spares-the-next-turn": "P-evidence",
    "agent-dies-mid-turn": "P-outcome",
    "usage-survives-the-disconnect": "P-outcome-final",
    "wall-meets-evidence": "P-mapping",
    "wall-deadline-keeps-the-evidence": "ACP-accept-updates",
    "stalled-cancel-precedes-the-next-prompt": "P-one-writer",
    "answer-while-the-cancel-write-stalls": "P-one-reader",
    "update-right-behind-the-sessions-id-is-kept": "P-session-exists",
    "frame-at-the-cap-is-read": "P-caps P-cap-defaults P-cap-size P-cap-edge-others",
    "queued-prompt-counts-toward-no-cap": "P-cap-own-requests",
    "late-answer-is-kept-past-the-cap": "P-cap-late-answer",
    "calls-at-the-cap-on-characters-still-grow": "P-evidence-caps P-cap-edge",
}

AGENT_V1 = {
    "unknown-methods-and-bad-lines-cost-nothing": "P-agent-other-notification",
    "request-that-is-given-up-is-withdrawn": "P-agent-withdraws",
    "cancel-request-is-a-cancel": "P-agent-prompt-withdrawn",
    "close-is-answered-behind-the-prompt": (
        "P-agent-close-order P-agent-closed P-agent-offers-close"
    ),
    "optional-counts-are-parts-of-the-total": "P-agent-parts",
    "token-budget-is-for-one-agent": "P-agent-budget",
    "exception-in-a-child-is-raised-in-the-root": "P-agent-child-error",
    "depth-limit-stops-only-the-child": "P-agent-root-depth",
    "cancel-keeps-usage-and-updates": "ACP-updates-first",
    "cancel-outranks-an-exception": "P-agent-answer",
    "prompt-in-mid-turn-is-refused": "P-agent-codes",
    "cause-error": "P-agent-codes",
    "first-check-that-fails-gives-the-error": "P-agent-check-order",
    "withdrawals-and-tools-end-in-order": "P-agent-ending-order",
    "bad-bytes-and-split-frames-cost-nothing": "P-bad-bytes",
}

CLIENT_V2: dict[str, str] = {}

AGENT_V2: dict[str, str] = {}

CLIENT = {1: CLIENT_V1, 2: CLIENT_V2}
AGENT = {1: AGENT_V1, 2: AGENT_V2}
