"""Our policy on reading and writing frames, from a line's bytes to the answer of a prompt."""

from acp_turn_model.v1.clauses.paragraphs import policy

LINES = (
    *policy("both", {
        "P-message":
            'A line is a message if it holds one JSON object with `"jsonrpc": "2.0"`, and a '
            "string `method`, an `id`, or both.",
        "P-id": "An `id` is an integer, a string or null.",
        "P-request":
            "A message with a `method` and an `id` is a request, even if the `id` is null.",
        "P-no-message":
            "A batch is no message, nor is a line whose `method` or `id` has another type.",
    }, "Ports must agree on which lines count."),
    *policy("both", {
        "P-bad-bytes": "A line is UTF-8, in which invalid bytes become U+FFFD.",
        "P-bom": "A byte order mark at the start of any line is ignored.",
        "P-surrogate": "In the outcome's text, half of a surrogate pair alone becomes U+FFFD.",
        "P-surrogate-pair":
            "The halves of a pair that come in two chunks are one character, unless the client's "
            "strings cannot hold a half, in which case it reads each as U+FFFD.",
        "P-surrogate-elsewhere": "Any other string may keep a half, or have U+FFFD in its place.",
    },
        "One bad byte must not cost the turn, and many languages have no string that can hold "
        "half of a surrogate pair.",
    ),
    *policy("both", {
        "P-unknown-members": "Ignore unknown members.",
        "P-wrong-type":
            "Inside a message, a field of the wrong type counts as absent, and costs only itself.",
        "P-whole-number": "`5.0` is a whole number, as a count, an id or an error code.",
        "P-key-order": "The order of an object's members means nothing.",
    }, "Peers add members and make mistakes, and JSON libraries differ in what they keep."),
    *policy("both", {
        "P-own-ids":
            "Match only a response, and never a request, against the ids of your own requests.",
        "P-stray-response": "Ignore a response to no request whose write has begun.",
        "P-id-type": 'The id `"2"` is not the id `2`.',
    }, "Each side numbers its own requests, so a client's ids and an agent's may collide."),
    *policy("client", {
        "P-other-notification":
            "Ignore a notification other than `session/update` and `$/cancel_request`.",
        "P-stray-update": "Ignore an update for a session that you do not have.",
    }, "Extensions send notifications of their own, and a connection can carry other sessions."),
    *policy("agent", {
        "P-agent-other-notification":
            "Ignore a notification other than `session/cancel` and `$/cancel_request`.",
    }, "A client's extensions must cost no turn."),
)  # fmt: skip

HANDSHAKE = (
    *policy("client", {
        "P-initialize":
            "Offer version 1 in `initialize`, and then open a session, with an absolute `cwd`.",
        "P-handshake-fails":
            "An error, a `protocolVersion` other than the number 1 or a missing `sessionId` fails "
            "the handshake.",
    }, "No turn can be trusted on a connection that began wrongly."),
    *policy("client", {
        "P-session-exists": "A session exists from the moment that its id is read.",
    }, "A session's first updates may be right behind its id."),
)  # fmt: skip

UPDATES = (
    *policy("client", {
        "P-update-kind":
            "An update's `sessionUpdate` gives its `event.kind`, and whether it is activity, as "
            "the next table says.",
    }, "An update names a session, but no turn, and its other members may be anything."),
)  # fmt: skip

PERMISSION = (
    *policy("client", {
        "P-permission-answer":
            "Answer a permission request with the option that was chosen, or with `cancelled`.",
        "P-option-id": "An option with no `optionId` is not on offer.",
        "P-permission-tool":
            "The request's `toolCall` is for the handler, and creates and patches no tool call.",
    },
        "The agent can act only on an option that it named, and announces its tool calls in "
        "updates.",
    ),
)  # fmt: skip

WITHDRAWAL = (
    *policy("both", {
        "P-withdrawal":
            "`$/cancel_request` names a request of its sender's, and no session, and that request "
            "still gets one response.",
        "P-withdrawal-null": "A `requestId` that is null or missing names no request.",
        "P-withdrawal-oldest": "Of several open requests with that id, the oldest is withdrawn.",
        "P-withdrawal-crosses":
            "A `$/cancel_request` for a request that has had its response is ignored.",
    },
        "A withdrawal can cross the response, as it does a client's `cancelled` after "
        "`session/cancel`.",
    ),
    *policy("agent", {
        "P-agent-withdraws":
            "Send `$/cancel_request` for a request that the engine has stopped waiting for, ahead "
            "of the turn's answer.",
    }, "The user would otherwise be left with a question that nobody waits for."),
)  # fmt: skip

ANSWER = (
    *policy("client", {
        "P-answer-kind":
            "The first row of the next table that fits a response gives its `event.answer`.",
        "P-error-first": "Beside an `error` that is not null, a `result` is ignored.",
        "P-error-code":
            "An error with no integer `code` is still `error`, and the outcome gives it a null "
            "code.",
        "P-error-message": "An error object with no string `message` has the empty message.",
        "P-error-not-object":
            "An `error` that is not an object has a null code and no `data`, and its message is "
            "the `error` itself if that is a string, else empty.",
    }, "An odd answer still ends the turn, and is never a success."),
    *policy("client", {
        "P-counts":
            "The counts in a `usage` are `totalTokens`, `inputTokens`, `outputTokens`, "
            "`thoughtTokens`, `cachedReadTokens` and `cachedWriteTokens`.",
    },
        "No carrier of these counts is stable ACP: the answer's `usage` is in the TypeScript "
        "SDK's unstable schema, and `token_usage` is in the Python SDK 1.2.0.",
    ),
)  # fmt: skip

CLOSING = (
    *policy("agent", {
        "P-agent-prompt-withdrawn": "A `$/cancel_request` for a prompt acts as a cancel.",
        "P-agent-offers-close":
            'Offer `session/close` with `"sessionCapabilities": {"close": {}}` in '
            "`agentCapabilities`.",
        "P-agent-close-order":
            "If a prompt is unanswered, its answer comes before the response to the close.",
        "P-agent-closed": "From the moment that the close is read, the session is unknown.",
    }, "Each is another way to cancel, so the turn still gets its answer."),
)  # fmt: skip
