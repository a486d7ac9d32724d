"""Requirements that are sentences, not transitions: ACP's own, and our policy outside the tables.

They have ids so that SPEC.md, the tables, the vectors and every finding can cite the same thing.
"""

from dataclasses import dataclass
from typing import Literal

from acp_turn_model.language.rules import Level

Side = Literal["client", "agent", "both"]


@dataclass(frozen=True)
class Clause:
    id: str
    side: Side
    level: Level
    text: str
    reason: str  # for a clause of ACP's, its source, which SPEC.md links to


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
    Clause("ACP-cancel-request", "agent", "must",
           "If you act on `$/cancel_request`, still respond, with a result or error -32800.",
           "ACP v1, Cancellation"),
    Clause("ACP-close", "agent", "must",
           "Treat `session/close`, if you offer it, as a cancel, and then free the session.",
           f"{SCHEMA}, `CloseSessionRequest`"),
    Clause("ACP-stdout", "agent", "must",
           "Write nothing to stdout but ACP messages.", "ACP v1, Transports"),
    Clause("ACP-cancel-notification", "client", "must",
           "Send `session/cancel` as a notification, with no id.",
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
           "Give each request one response, and a notification none.", "ACP v1, Overview"),
    Clause("ACP-unknown-method", "both", "should",
           "Answer a method that you do not implement with error -32601.", "ACP v1, Errors"),
    Clause("ACP-unknown-error", "both", "must",
           "Treat an error code that you do not know as a generic failure.", "ACP v1, Errors"),
)  # fmt: skip

TIME = (
    Clause("P-budget", "client", "policy",
           "`cleanup` (5 s by default) runs from the trigger. Drain is the lesser of 0.25 s and "
           "half of it, and grace is the rest. The call returns within it.",
           "One budget gives the caller one number to plan with."),
    Clause("P-wall", "client", "policy",
           "The wall deadline runs from submission and never pauses. It is off unless set.",
           "Only the caller knows how long the work may take."),
    Clause("P-idle", "client", "policy",
           "The idle deadline is `idle` after submission or the last activity: any request or "
           "update whose `params.sessionId` is this session's, served or not. It is off unless "
           "set.",
           "On the wire, a silent thinker looks the same as a hang."),
    Clause("P-idle-housekeeping", "client", "policy",
           "Updates of usage occupancy, session info, commands, mode and config are not activity.",
           "A stuck agent can go on sending them."),
    Clause("P-idle-tool", "client", "policy",
           "The idle deadline is no earlier than each open tool call's own last update plus three "
           "times `idle`.",
           "A long tool earns more time, but a lost end of a tool must not earn it for ever."),
    Clause("P-idle-permission", "client", "policy",
           "Idle is suspended while the client owes a permission answer. That answer is activity.",
           "The agent is not silent by its own choice."),
    Clause("P-tie-wall", "client", "policy",
           "If wall and idle have both passed when the client looks, the trigger is `wall`.",
           "Ports must agree, and wall is the caller's hard limit."),
    Clause("P-tie-answer", "client", "policy",
           "An answer that is already waiting when a timer fires is in time. At an exact tie, "
           "either result is allowed.",
           "A stalled event loop must not turn a finished turn into a timeout."),
)  # fmt: skip

EVIDENCE = (
    Clause("P-usage", "client", "policy",
           "Usage is the answer's `usage`, else the sum of this turn's `token_usage` updates, "
           "else unavailable. An error carries `usage` and `_meta` in its `data`.",
           "The carriers overlap, so adding them would count tokens twice."),
    Clause("P-usage-absent", "client", "policy",
           "A count that was not sent, or that any summed update lacks, is absent. A missing total "
           "is not computed.",
           "Absent is not zero, and agents disagree on what a total holds."),
    Clause("P-usage-malformed", "client", "policy",
           "A `usage` is ignored whole unless each count in it is null or a whole number from 0 "
           "to 2^53 - 1, and at least one is a number. The rest of its frame stands.",
           "A bad count must not cost the stop reason."),
    Clause("P-tool-patch", "client", "policy",
           "A tool update patches its call, and creates it if this turn has not seen the id. A "
           "call is `pending` until it has a status. `completed`, `failed` and `cancelled` are "
           "final: only another final status replaces one, though the other fields are still "
           "patched. Any other status, known or not, is open.",
           "Agents skip announcements, reuse ids across turns and send stragglers."),
    Clause("P-text", "client", "policy",
           "The outcome's text joins the text blocks of `agent_message_chunk` updates.",
           "Thoughts are not the agent's message."),
    Clause("P-cause", "client", "policy",
           "The cause is the string `last_stop_reason` of the first object directly under the "
           "answer's `_meta` that has one. It and the stop reason are stored as sent.",
           "Agents put their snapshots under keys of their own."),
    Clause("P-second-answer", "client", "policy",
           "A second response to a prompt changes no turn.",
           "An outcome never changes, and the next turn is not that prompt's."),
    Clause("P-sessions", "client", "policy",
           "A frame for one session is neither evidence nor activity for another.",
           "Sessions share a connection, not a fate."),
    Clause("P-callbacks", "client", "policy",
           "A slow or raising update callback changes no verdict and loses no evidence. The "
           "outcome counts the updates that it was not given in time.",
           "What happened does not depend on who was watching."),
    Clause("P-default-permission", "client", "policy",
           "With no permission handler, or one that raises, choose the first `reject_once` "
           "option, else the first `reject_always`, else answer `cancelled`.",
           "A fault must never grant a permission."),
    Clause("P-unknown-request", "client", "policy",
           "Answer a request that you do not serve with error -32601.",
           "ACP only advises this code, and with no answer the agent would wait for ever."),
)  # fmt: skip

CONNECTION = (
    Clause("P-one-reader", "both", "policy",
           "One reader reads the connection for its whole life, and never waits on the writer or "
           "on user code.",
           "A second reader steals frames, and a waiting one misses the answer."),
    Clause("P-one-writer", "both", "policy",
           "One writer writes frames in the order queued, and never cuts one.",
           "A cancel then cannot land behind the next prompt."),
    Clause("P-framing", "both", "policy",
           "Frames end at a line feed. CRLF, an unterminated last line and a lone surrogate escape "
           "are accepted. A line that is not a JSON-RPC message is skipped and, unless it is "
           "blank, counted.",
           "Real agents print logs among their frames."),
    Clause("P-caps", "both", "policy",
           "Frame size, the writer's queue and late evidence are capped. Past the first two the "
           "connection fails, naming the cap; past the third, frames are only counted.",
           "A peer must not be able to exhaust memory, or cost the evidence so far."),
    Clause("P-handshake", "client", "policy",
           "The handshake has its own deadline, advertises only what the client serves, and opts "
           "in to `token_usage`.",
           "An agent can hang before there is a turn to time out."),
    Clause("P-output-end", "client", "policy",
           "Output has ended at EOF, or 0.25 s after the agent exits. stderr is always drained.",
           "A grandchild can hold the pipe open, and a full stderr blocks the agent."),
    Clause("P-close", "client", "policy",
           "Close flushes the writer for at most 0.25 s, closes stdin, then sends SIGTERM and "
           "SIGKILL to the agent's process group, each after a short wait.",
           "The last cancel should arrive, and no process should outlive the connection."),
)  # fmt: skip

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

CLAUSES = {clause.id: clause for clause in (*ACP, *TIME, *EVIDENCE, *CONNECTION, *ANSWERING)}
