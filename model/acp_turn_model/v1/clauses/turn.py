"""Our policy for a client, where the rules leave it open: what the caller and its code see."""

from acp_turn_model.v1.clauses.paragraphs import policy

STOPPING = (
    *policy("client", {
        "P-abort-outcome":
            "After an abort the outcome is still built and can be read, and the caller's "
            "cancellation then propagates.",
    }, "A caller that gives up has still spent tokens."),
    *policy("client", {
        "P-early-cancel":
            "A user's cancel that comes before submission takes effect right after it, so the "
            "prompt is withdrawn.",
    }, "A cancel must not be lost in a race with its own prompt."),
)  # fmt: skip

WRITING = (
    *policy("client", {
        "P-write-failed": "A failed write does not set `link` to `lost`, and the reader reads on.",
        "P-write-again": "After a failed write, a later prompt is accepted, and fails in its turn.",
    }, "An agent that has stopped reading may still write."),
)  # fmt: skip

HANDLERS = (
    *policy("client", {
        "P-permission-declined": "A handler may choose `cancelled`, which does not stop the turn.",
        "P-permission-unoffered":
            "A handler that chooses an option which was not offered counts as one that raises.",
        "P-permission-own":
            "A handler's decision answers the request that it was called for, and no other.",
        "P-permission-at-once":
            "With no handler, the decision comes before the next frame is read.",
        "P-stray-permission":
            "A permission request for a session that the client does not have is answered "
            "`cancelled`.",
    },
        "`cancel_permissions` runs on every way out of `prompting`, so each request gets exactly "
        "one answer.",
    ),
)  # fmt: skip

SERVING = (
    *policy("client", {
        "P-served-requests":
            "If you serve `fs/*`, `terminal/*` or extension requests, one that comes while its "
            "session's turn is prompting belongs to that turn.",
        "P-served-stopped": "At a trigger or the seal, stop its handler and answer error -32800.",
        "P-served-refused": "From a trigger until the answer, refuse a new one with that code.",
        "P-served-between":
            "With no turn, refuse `fs/write_text_file` and `terminal/create` likewise, and serve "
            "the rest.",
        "P-served-cap": "Past the cap on open requests, answer error -32603.",
    },
        "ACP does not cancel them with the prompt, and a stopped turn must not go on changing the "
        "world.",
    ),
    *policy("client", {
        "P-tidy-terminals":
            "Serve `terminal/kill`, `terminal/release` and `terminal/output` in any phase, and do "
            "not cancel them with a turn.",
    }, "They are how an agent stops its command after a cancel."),
)  # fmt: skip

DRAINING = (
    *policy("client", {
        "P-callback-order":
            "The update callback is given one update at a time, in order, and an update is "
            "delivered once its call begins.",
        "P-callback-drain":
            "`stop_tasks` cancels only the permission handlers, so the callback has the drain in "
            "which to catch up.",
        "P-callback-abandoned":
            "A call that is still running when the drain ends is cancelled, and counts as one "
            "abandoned task.",
        "P-no-callback": "With no callback, no update is undelivered.",
        "P-left-behind": "A task that is left behind can no longer touch the turn.",
    }, "A caller that shows or stores updates needs all of them, in order."),
)  # fmt: skip

TIMERS = (
    *policy("client", {
        "P-timers":
            "A timer expires as soon as a monotonic clock reaches the time that the formulas "
            "below give it.",
        "P-idle-again":
            "Compute the idle timer again after every event, since it moves earlier when a tool "
            "call closes.",
    },
        "With `idle` at 10 s, a call that opens at 2 s puts the idle timer at 32 s. If the call "
        "closes at 5 s, the timer is at 15 s.",
    ),
    *policy("client", {
        "P-read-ahead":
            "Read what is already waiting before you act on the wall, idle or grace timer.",
        "P-read-ahead-bound": "Bound the reading that you do ahead of a timer.",
        "P-read-ahead-idle":
            "What you read ahead of the idle timer counts as activity, so compute that timer "
            "again before you act on it.",
    },
        "This keeps `P-tie-answer`, and yet an agent that floods its output cannot put off the "
        "deadline for ever.",
    ),
)  # fmt: skip

OUTCOME = (
    *policy("client", {
        "P-evidence":
            "A turn's evidence is what the agent wrote for its session, and the client read "
            "between its submission and its seal.",
        "P-outcome":
            "Every turn that was not refused has one outcome, whatever its verdict, with the "
            "fields below.",
        "P-outcome-final": "An outcome never changes, and it outlives the connection.",
    }, "The caller gets one account of a turn, and can keep it."),
)  # fmt: skip

MAPPING = (
    *policy("client", {
        "P-mapping":
            "Take the three steps below in order, until a rule sets the verdict and the stop "
            "condition, performs `finish` and goes to `done`.",
    },
        "What the client did outranks what the agent says, and an exact cause outranks a general "
        "one.",
    ),
)  # fmt: skip
