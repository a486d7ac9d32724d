"""Our policy for a client, on time and on evidence."""

from acp_turn_model.language.rules import Clause

TIME = (
    Clause("P-budget", "client", "policy",
           "`cleanup` (5 s by default) runs from the trigger. Drain is the lesser of 0.25 s and "
           "half of it, and grace is the rest. The call returns within it.",
           "One budget gives the caller one number to plan with."),
    Clause("P-drain", "client", "policy",
           "With no trigger, the drain lasts while the update callback makes progress. It ends "
           "early only if one call outlasts `cleanup`, counted from the seal at the earliest, or "
           "on the wall deadline, a cancel or an abort. None of those changes the verdict.",
           "A caller who stores each update must not lose the end of a finished turn."),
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
           "else the sum of what its updates hold in a dialect, else unavailable. An error carries "
           "`usage` and `_meta` in its `data`, which is our own convention and not ACP's.",
           "The carriers overlap, so adding them would count tokens twice."),
    Clause("P-usage-absent", "client", "policy",
           "A count that was not sent, or that any summed update lacks, is absent. A missing total "
           "is not computed.",
           "Absent is not zero, and agents disagree on what a total holds."),
    Clause("P-usage-malformed", "client", "policy",
           "A `usage` is ignored whole unless each count in it is null or a whole number from 0 "
           "to 2^53 - 1, and at least one is a number. The rest of its frame stands.",
           "A bad count must not cost the stop reason."),
    Clause("P-cost", "client", "policy",
           "The cost is the latest `cost` of this turn's `usage_update`s that has a finite number "
           "as its `amount` and a string as its `currency`. It is never summed.",
           "It is ACP's only stable carrier of spend, and it is cumulative for the session."),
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
           "answer's `_meta` that has one. It, the stop reason and the whole `_meta` are "
           "stored as sent.",
           "Agents put their snapshots under keys of their own."),
    Clause("P-dialects", "client", "policy",
           "An answer with no snapshot takes its cause from the first row of the dialects that "
           "fits. Of the strings that a turn's updates hold at one place, the latest counts.",
           "Widely used agents report a failure, or their usage, only in `_meta`."),
    Clause("P-second-answer", "client", "policy",
           "A second response to a prompt changes no turn.",
           "An outcome never changes, and the next turn is not that prompt's."),
    Clause("P-sessions", "client", "policy",
           "A frame for one session is neither evidence nor activity for another.",
           "Sessions share a connection, not a fate."),
    Clause("P-callbacks", "client", "policy",
           "A slow or raising update callback changes no verdict and loses no evidence. The "
           "outcome counts the updates that it was not given, and the caller can read them.",
           "What happened does not depend on who was watching."),
    Clause("P-default-permission", "client", "policy",
           "With no permission handler, or one that raises, choose the first `reject_once` "
           "option, else the first `reject_always`, else answer `cancelled`.",
           "A fault must never grant a permission."),
    Clause("P-unknown-request", "client", "policy",
           "Answer a request that you do not serve with error -32601.",
           "ACP only advises this code, and with no answer the agent would wait for ever."),
)  # fmt: skip
