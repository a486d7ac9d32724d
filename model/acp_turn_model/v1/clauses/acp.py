"""What ACP itself requires, each with its source."""

from acp_turn_model.language.rules import Clause

TURN_PAGE = "ACP v1, Prompt Turn"
SCHEMA = "ACP v1 schema"

ACP = (
    Clause("ACP-answer", "agent", "must",
           "End each turn with exactly one response to its prompt.", TURN_PAGE),
    Clause("ACP-stop-reason", "agent", "must",
           "Give a prompt's result the one of the five stop reasons that says why it stopped.",
           TURN_PAGE),
    Clause("ACP-halt", "agent", "should",
           "On a cancel, stop model calls and tools promptly.", TURN_PAGE),
    Clause("ACP-cancelled", "agent", "must",
           "After a cancel, answer the prompt with the stop reason `cancelled`.", TURN_PAGE),
    Clause("ACP-abort-not-error", "agent", "must",
           "Answer `cancelled`, not an error, if stopping raises an exception.", TURN_PAGE),
    Clause("ACP-updates-first", "agent", "must",
           "After a cancel, send content and tool updates only ahead of the answer.", TURN_PAGE),
    Clause("ACP-cancel-request", "both", "must",
           "If you act on `$/cancel_request`, still respond, with a result or error -32800.",
           "ACP v1, Cancellation"),
    Clause("ACP-close", "agent", "must",
           "Treat `session/close`, if you offer it, as a cancel, and then free the session.",
           f"{SCHEMA}, `CloseSessionRequest`"),
    Clause("ACP-stdout", "agent", "must",
           "Write nothing to stdout but ACP messages.", "ACP v1, Transports"),
    Clause("ACP-cancel-notification", "client", "must",
           "Send `session/cancel` with no id, which no sentence of ACP's says, but which follows "
           "from the message's type, a notification.",
           f"{SCHEMA}, `CancelNotification`"),
    Clause("ACP-permission-cancelled", "client", "must",
           "On cancelling, answer each pending permission request with `cancelled`.", TURN_PAGE),
    Clause("ACP-accept-updates", "client", "should",
           "Go on accepting tool updates after cancelling.", TURN_PAGE),
    Clause("ACP-show-cancelled", "client", "should",
           "On cancelling, show the turn's unfinished tool calls as cancelled.", TURN_PAGE),
    Clause("ACP-version", "client", "should",
           "Disconnect from an agent whose protocol version you do not speak.",
           "ACP v1, Initialization"),
    Clause("ACP-respond", "both", "must",
           "Give each request one response, and a notification none, as ACP takes over from "
           "JSON-RPC.", "JSON-RPC 2.0"),
    Clause("ACP-unknown-method", "both", "should",
           "Answer a method that you do not implement with error -32601.", "ACP v1, Errors"),
    Clause("ACP-unknown-error", "both", "must",
           "Treat an error code that you do not know as a generic failure.", "ACP v1, Errors"),
    Clause("ACP-unknown-session", "agent", "should",
           "Answer a prompt for a session that is not active with error -32002, and name the "
           "session in `data.sessionId`.", "ACP v1, Errors"),
    Clause("ACP-close-unknown", "agent", "should",
           "Let `session/close` succeed for a session that does not exist.", "ACP v1, Errors"),
    Clause("ACP-initialize-first", "agent", "should",
           "Answer any other request that comes before `initialize` with error -32600.",
           "ACP v1, Errors"),
)  # fmt: skip
