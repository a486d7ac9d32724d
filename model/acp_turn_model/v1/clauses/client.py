"""Our policy for a client, on time and on evidence."""

from acp_turn_model.v1.clauses.paragraphs import policy

TIME = (
    *policy("client", {
        "P-budget": "The call returns within `cleanup`, which runs from the trigger.",
        "P-budget-default": "`cleanup` is 5 s by default.",
        "P-budget-split":
            "Drain is the lesser of 0.25 s and half of `cleanup`, unrounded, and grace the rest.",
    }, "One budget gives the caller one number to plan with."),
    *policy("client", {
        "P-drain": "With no trigger, the drain lasts while the update callback makes progress.",
        "P-drain-ends":
            "That drain ends early only if one call outlasts `cleanup`, counted from the seal at "
            "the earliest, or on the wall deadline, a cancel or an abort.",
        "P-drain-verdict": "No early end of the drain changes the verdict.",
    }, "A caller who stores each update must not lose the end of a finished turn."),
    *policy("client", {
        "P-wall": "The wall deadline runs from submission and never pauses.",
        "P-wall-off": "The wall deadline is off unless it is set.",
    }, "Only the caller knows how long the work may take."),
    *policy("client", {
        "P-idle":
            "The idle deadline is `idle` after submission or the last activity: any request or "
            "update whose `params.sessionId` is this session's, served or not.",
        "P-idle-off": "The idle deadline is off unless it is set.",
    }, "On the wire, a silent thinker looks the same as a hang."),
    *policy("client", {
        "P-idle-housekeeping":
            "Updates of usage occupancy, session info, commands, mode and config are not "
            "activity.",
    }, "A stuck agent can go on sending them."),
    *policy("client", {
        "P-idle-tool":
            "The idle deadline is no earlier than each open tool call's own last update plus "
            "three times `idle`.",
    }, "A long tool earns more time, but a lost end of a tool must not earn it for ever."),
    *policy("client", {
        "P-idle-permission": "Idle is suspended while the client owes a permission answer.",
        "P-idle-served":
            "It is also suspended while the turn serves any other request but "
            "`terminal/wait_for_exit`, which waits for the agent's own command.",
        "P-idle-decision": "A permission answer is activity.",
    }, "The agent is not silent by its own choice."),
    *policy("client", {
        "P-tie-wall":
            "If wall and idle have both passed when the client looks, the trigger is `wall`.",
    }, "Ports must agree, and wall is the caller's hard limit."),
    *policy("client", {
        "P-tie-answer": "An answer that is already waiting when a timer fires is in time.",
        "P-tie-exact": "At an exact tie, either result is allowed.",
    }, "A stalled event loop must not turn a finished turn into a timeout."),
)  # fmt: skip

EVIDENCE = (
    *policy("client", {
        "P-usage":
            "Usage is the answer's `usage`, else the sum of this turn's `token_usage` updates, "
            "else the sum of what its updates hold in a dialect, else unavailable.",
        "P-usage-in-error":
            "An error carries `usage` and `_meta` in its `data`, which is our own convention and "
            "not ACP's.",
    }, "The carriers overlap, so adding them would count tokens twice."),
    *policy("client", {
        "P-usage-absent": "A count that was not sent, or that any summed update lacks, is absent.",
        "P-usage-no-total": "A missing total is not computed.",
    }, "Absent is not zero, and agents disagree on what a total holds."),
    *policy("client", {
        "P-usage-malformed":
            "A `usage` is ignored whole unless each count in it is null or a whole number from 0 "
            "to 2^53 - 1, and at least one is a number.",
        "P-usage-rest": "The rest of a frame with a malformed `usage` stands.",
    }, "A bad count must not cost the stop reason."),
    *policy("client", {
        "P-cost":
            "The cost is the latest `cost` of this turn's `usage_update`s that has a finite "
            "number as its `amount` and a string as its `currency`.",
        "P-cost-not-summed": "Costs are never summed.",
    }, "It is ACP's only stable carrier of spend, and it is cumulative for the session."),
    *policy("client", {
        "P-tool-patch":
            "A tool update patches its call, and creates it if this turn has not seen the id.",
        "P-tool-pending": "A call is `pending` until it has a status.",
        "P-tool-final":
            "`completed`, `failed` and `cancelled` are final: only another final status replaces "
            "one, though the other fields are still patched.",
        "P-tool-other-status": "Any status that is not final, known or not, is open.",
    }, "Agents skip announcements, reuse ids across turns and send stragglers."),
    *policy("client", {
        "P-text": "The outcome's text joins the text blocks of `agent_message_chunk` updates.",
    }, "Thoughts are not the agent's message."),
    *policy("client", {
        "P-cause":
            "The cause is the string `last_stop_reason` of a snapshot, which is any object "
            "directly under the answer's `_meta` that has one.",
        "P-cause-order":
            "If the snapshots differ, the cause is the first of `max_total_turns`, "
            "`max_total_tokens`, `token_budget`, `compaction_failed`, `error`, `refusal` and "
            "`cancelled` that is among them, and they give no cause if none is.",
        "P-as-sent": "The cause, the stop reason and the whole `_meta` are stored as sent.",
    },
        "Agents put their snapshots under keys of their own. JSON keys have no order, and sorting "
        "them would let `done` hide a spent limit.",
    ),
    *policy("client", {
        "P-dialects":
            "An answer with no snapshot takes its cause from the first row of the dialects that "
            "fits.",
        "P-dialect-latest":
            "Of the strings that a turn's updates hold at one place, the latest counts.",
    }, "Widely used agents report a failure, or their usage, only in `_meta`."),
    *policy("client", {
        "P-second-answer": "A second response to a prompt changes no turn.",
    }, "An outcome never changes, and the next turn is not that prompt's."),
    *policy("client", {
        "P-sessions": "A frame for one session is neither evidence nor activity for another.",
    }, "Sessions share a connection, not a fate."),
    *policy("client", {
        "P-callbacks":
            "A slow or raising update callback changes no verdict and loses no evidence.",
        "P-undelivered":
            "The outcome counts the updates that it was not given, and the caller can read them.",
    }, "What happened does not depend on who was watching."),
    *policy("client", {
        "P-default-permission":
            "With no permission handler, or one that raises, choose the first `reject_once` "
            "option, else the first `reject_always`, else answer `cancelled`.",
    }, "A fault must never grant a permission."),
    *policy("client", {
        "P-unknown-request": "Answer a request that you do not serve with error -32601.",
    }, "ACP only advises this code, and with no answer the agent would wait for ever."),
)  # fmt: skip
