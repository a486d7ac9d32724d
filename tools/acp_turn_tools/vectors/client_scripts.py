"""The inputs of the client's vectors, by name. What each must lead to comes from the model."""

from acp_turn_model.common.dialects import DIALECTS, Dialect
from acp_turn_model.common.stop_reasons import (
    ANSWER_FOR_CAUSE,
    ENDING_FOR_CAUSE,
    ENDING_FOR_HIDDEN_CAUSE,
)
from acp_turn_model.common.vocabulary import HOUSEKEEPING_UPDATES, REQUEST_CANCELLED
from acp_turn_model.timed import frames as f
from acp_turn_model.timed.script import (
    Abort,
    Cancel,
    ClientInput,
    Decide,
    EndOutput,
    Receive,
    Release,
    Resist,
    Submit,
    Writes,
)
from acp_turn_tools.vectors import client_crossings, client_odd_scripts
from acp_turn_tools.vectors.client_frames import (
    ASK,
    CANCELLED,
    CLOSE_TOOL,
    CODEX_FAILS,
    CODEX_WORKS,
    FINISHED,
    OPEN_TOOL,
    QWEN_SPENDS,
    SECOND_FINISHED,
    UNKNOWN_REQUEST,
    USAGE,
    Scripts,
    agent,
    answered,
    cost,
    failure,
    spend,
    think,
    with_meta,
)


def spoken(dialect: Dialect) -> list[ClientInput]:
    """A turn that is answered `end_turn`, and says the rest in this dialect."""
    meta = f.in_dialect(dialect, dialect.value or USAGE)
    if dialect.carrier == "answer":
        return answered(f.answer(1, "end_turn", _meta=meta))
    return answered(with_meta(meta), with_meta(meta), f.answer(1, "end_turn"))


ANSWERS: Scripts = {
    "finished-turn-gets-no-cancel": [Submit(0, wall=1000), agent(500, f.say("Done."), FINISHED)],
    **{
        f"stop-reason-{reason.replace('_', '-')}": answered(f.answer(1, reason, usage=USAGE))
        for reason in ("max_tokens", "max_turn_requests", "refusal", "cancelled")
    },
    "unknown-stop-reason-is-not-success": answered(f.answer(1, "out_of_credit", usage=USAGE)),
    "missing-stop-reason-is-not-success": answered(f.result(f.prompt_id(1))),
    "error-is-a-failure": answered(failure(-32603)),
    "error-32800-is-a-cancellation": answered(failure(REQUEST_CANCELLED)),
    "error-carries-usage-and-cause": answered(
        failure(-32603, data={"usage": USAGE, "_meta": f.snapshot("error")})
    ),
    **{
        f"cause-{cause.replace('_', '-')}": answered(f.answer(1, answer, _meta=f.snapshot(cause)))
        for cause, answer in ANSWER_FOR_CAUSE.items()
        if cause in (*ENDING_FOR_CAUSE, "depth_limit")
    },
    "limit-in-snapshot-outranks-end-turn": answered(
        f.answer(1, "end_turn", _meta={
            "quota": {"left": 3},
            "ai.prime.rlm/session-v1": {"last_stop_reason": "max_total_turns"},
        })
    ),
    **{
        f"cause-{cause}-outranks-end-turn": answered(
            f.answer(1, "end_turn", _meta=f.snapshot(cause))
        )
        for cause in ENDING_FOR_HIDDEN_CAUSE
    },
    "cause-error-outranks-no-other-answer": answered(
        f.answer(1, "max_tokens", _meta=f.snapshot("error"))
    ),
    "unknown-cause-is-kept-as-sent": answered(f.answer(1, "end_turn", _meta=f.snapshot("bored"))),
    "agent-dies-mid-turn": [*answered(f.say("Starting."), OPEN_TOOL), EndOutput(1000)],
}  # fmt: skip

EVIDENCE: Scripts = {
    "no-usage-is-unavailable-not-zero": answered(f.answer(1, "end_turn")),
    "occupancy-is-not-spend": answered(f.occupancy(), f.answer(1, "end_turn")),
    "only-the-kind-of-an-update-says-what-it-holds": answered(
        f.update("_example", usage=USAGE, toolCallId="t1"), f.answer(1, "end_turn")
    ),
    "missing-total-is-not-computed": answered(
        f.answer(1, "end_turn", usage={"inputTokens": 100, "outputTokens": 0})
    ),
    "malformed-usage-costs-only-the-usage": answered(
        f.answer(1, "end_turn", usage={"totalTokens": 5, "inputTokens": "many"})
    ),
    "token-usage-updates-are-summed": answered(
        spend(USAGE | {"cachedReadTokens": 80}), spend(f.usage(5, 1)), f.answer(1, "end_turn")
    ),
    "answer-usage-replaces-the-updates": answered(spend(f.usage(5, 1)), FINISHED),
    "usage-survives-the-disconnect": [*answered(FINISHED), EndOutput(1000)],
    "thoughts-are-not-text": answered(
        f.say("One, "),
        think("hmm"),
        f.say("two."),
        FINISHED,
    ),
    "tool-calls-are-patched": answered(
        OPEN_TOOL,
        f.tool_update("t1", title="Renamed"),
        f.tool_update("t2"),
        f.tool_call("t3", status="completed"),
        f.tool_update("t3", status="in_progress"),
        f.tool_call("t4", status="completed"),
        f.tool_update("t4", status="failed"),
        FINISHED,
    ),
    "update-behind-the-answer-is-late": answered(OPEN_TOOL, FINISHED, CLOSE_TOOL, f.say("Late.")),
    "log-lines-are-skipped": answered("Loading model...", "{}", f.say("Done."), FINISHED),
    "unknown-request-gets-an-error": [*answered(UNKNOWN_REQUEST), agent(1000, FINISHED)],
}

EXTRAS: Scripts = {
    **{f"dialect-{'-'.join(each.path).lower()}": spoken(each) for each in DIALECTS},
    "dialect-status-is-taken-back": answered(CODEX_FAILS, CODEX_WORKS, FINISHED),
    "dialect-failure-spares-the-next-turn": [
        *answered(CODEX_FAILS, FINISHED), Submit(1000), agent(1500, SECOND_FINISHED)
    ],
    "dialect-usage-survives-a-deadline": [
        Submit(0, wall=1000), agent(500, QWEN_SPENDS), agent(2000, f.answer(1, "cancelled"))
    ],
    "dialect-usage-yields-to-token-usage": answered(
        QWEN_SPENDS, spend(USAGE), QWEN_SPENDS, f.answer(1, "end_turn")
    ),
    "dialect-usage-yields-to-the-answer": answered(QWEN_SPENDS, FINISHED),
    "latest-cost-and-meta-are-kept": answered(
        cost(0.25), cost(0.75), cost("free"), f.occupancy(),
        f.answer(1, "end_turn", _meta={"quota": {"left": 3}}),
    ),
}  # fmt: skip

DEADLINES: Scripts = {
    **{
        f"{name}-deadline-keeps-the-evidence": [
            submit, agent(500, OPEN_TOOL), agent(at, CLOSE_TOOL, f.say("Stopped."), CANCELLED)
        ]
        for name, submit, at in [
            ("wall", Submit(0, wall=1000), 2000),
            ("idle", Submit(0, idle=1000), 4500),
        ]
    },
    "deadline-outranks-end-turn": [Submit(0, wall=1000), agent(2000, FINISHED)],
    "deadline-outranks-an-error": [Submit(0, wall=1000), agent(2000, failure(-32603))],
    "deaf-agent-costs-the-default-budget": [Submit(0, wall=1000), agent(500, OPEN_TOOL)],
    "deaf-agent-keeps-its-token-usage": [
        Submit(0, wall=1000, cleanup=2000), agent(500, spend(USAGE))
    ],
    "short-budget-is-half-grace": [Submit(0, wall=1000, cleanup=300)],
    "updates-do-not-stretch-the-grace": [
        Submit(0, wall=1000, cleanup=2500), agent(1500, f.say("a")), agent(2500, f.say("b"))
    ],
    "agent-dies-in-the-grace": [Submit(0, wall=1000), EndOutput(2000)],
    "open-tool-stays-open-after-cancelled": [
        Submit(0, wall=1000),
        agent(500, OPEN_TOOL),
        agent(2000, f.answer(1, "cancelled", usage={
            "inputTokens": 3, "outputTokens": 182,
            "cachedReadTokens": 13_340, "cachedWriteTokens": 6_404,
        })),
    ],
    "activity-does-not-move-the-wall": [
        Submit(0, wall=1500), agent(500, f.say("a")), agent(1000, f.say("b")),
        agent(2500, CANCELLED),
    ],
    "silent-agent-goes-idle": [Submit(0, idle=1000), agent(2000, CANCELLED)],
    "activity-restarts-idle": [
        Submit(0, idle=1500), agent(1000, f.say("a")), agent(2000, UNKNOWN_REQUEST),
        agent(4500, CANCELLED),
    ],
    "thoughts-and-unknown-updates-are-activity": [
        Submit(0, idle=1500), agent(1000, think("hmm")), agent(2000, f.update("_example")),
        agent(3000, f.notification("session/update")), agent(5000, CANCELLED),
    ],
    "spend-and-tools-are-activity": [
        Submit(0, idle=1500), agent(1000, spend(USAGE)), agent(2000, CLOSE_TOOL),
        agent(4000, CANCELLED),
    ],
    "no-kind-of-housekeeping-is-activity": [
        Submit(0, idle=1500), agent(1000, *map(f.update, sorted(HOUSEKEEPING_UPDATES))),
        agent(2000, CANCELLED),
    ],
    "stray-frames-are-not-activity": [
        Submit(0, idle=1500),
        agent(
            1000, "A log line", f.notification("_example/ping"), f.result("nobody"),
            f.request("theirs", "_example/unknown", "session-2"), f.cancel_request("nothing"),
        ),
        agent(2000, CANCELLED),
    ],
    "idle-comes-before-a-later-wall": [Submit(0, wall=2000, idle=500), agent(1000, CANCELLED)],
    "wall-comes-before-a-later-idle": [Submit(0, wall=500, idle=2000), agent(1000, CANCELLED)],
    "waiting-update-puts-idle-off": [
        Submit(0, idle=1000), Receive(2000, (f.say("a"),), stalled=True), agent(3500, CANCELLED)
    ],
    "housekeeping-is-not-activity": [
        Submit(0, idle=1500), agent(1000, f.occupancy()), agent(3000, CANCELLED)
    ],
    "another-session-is-not-activity": [
        Submit(0, idle=1500), agent(1000, f.say("Not yours.", "session-2")), agent(3000, CANCELLED)
    ],
    "closing-a-tool-brings-idle-forward": [
        Submit(0, idle=1000), agent(500, OPEN_TOOL), agent(1000, CLOSE_TOOL), agent(3000, CANCELLED)
    ],
    "chatter-does-not-renew-a-tool": [
        Submit(0, idle=1000), agent(500, OPEN_TOOL), agent(2000, f.say("a")), agent(4500, CANCELLED)
    ],
    "tool-update-renews-its-tool": [
        Submit(0, idle=1000), agent(500, OPEN_TOOL), agent(2000, f.tool_update("t1")),
        agent(6000, CANCELLED),
    ],
    "wall-beats-idle-in-a-tie": [Submit(0, wall=1000, idle=1000), agent(2000, CANCELLED)],
    "wall-beats-idle-after-a-stall": [
        Submit(0, wall=1500, idle=1000), Receive(2000, (f.occupancy(),), stalled=True),
        agent(3000, CANCELLED),
    ],
    "answer-just-before-the-deadline": [Submit(0, wall=1000), agent(999, FINISHED)],
    "answer-ties-with-the-deadline": [Submit(0, wall=1000), agent(1000, FINISHED)],
    "answer-just-after-the-deadline": [Submit(0, wall=1000), agent(1001, FINISHED)],
    "answer-ties-with-the-end-of-grace": [Submit(0, wall=1000), agent(5750, CANCELLED)],
    "waiting-answer-is-in-time": [Submit(0, wall=1000), Receive(2000, (FINISHED,), stalled=True)],
}  # fmt: skip

CANCELLING: Scripts = {
    "user-cancels": [Submit(0), Cancel(500, 1), agent(1500, CANCELLED)],
    "user-cancel-outranks-end-turn": [Submit(0), Cancel(500, 1), agent(1500, FINISHED)],
    "first-trigger-wins": [Submit(0, wall=1500), Cancel(500, 1), agent(2500, CANCELLED)],
    "later-trigger-restarts-nothing": [Submit(0, wall=500, cleanup=2500), Cancel(2000, 1)],
    "cancel-after-the-answer-sends-nothing": [*answered(FINISHED), Cancel(1000, 1)],
    "abort-still-sends-the-cancel": [*answered(spend(USAGE)), Abort(1000)],
    "cancel-before-submission-withdraws-the-prompt": [Cancel(0, 1), Submit(500)],
    "second-cancel-sends-nothing": [
        Submit(0),
        Cancel(500, 1),
        Cancel(1000, 1),
        agent(1500, CANCELLED),
    ],
    "abort-ends-the-grace": [Submit(0, wall=500), Abort(1500)],
}

PERMISSIONS: Scripts = {
    "permission-is-granted": [
        *answered(ASK), Decide(1000, "ask-1", "allow_once-1"), agent(1500, FINISHED)
    ],
    "raising-handler-rejects": [*answered(ASK), Decide(1000, "ask-1", None), agent(1500, FINISHED)],
    "deadline-cancels-open-permissions": [
        Submit(0, wall=1000), agent(500, ASK, f.permission_request(0)), agent(2000, CANCELLED)
    ],
    "user-cancel-cancels-open-permissions": [
        *answered(ASK, f.permission_request(0)), Cancel(1000, 1), agent(1500, CANCELLED)
    ],
    "abort-cancels-open-permissions": [*answered(ASK), Abort(1000)],
    "permission-outside-a-turn-is-cancelled": [
        agent(0, ASK), Submit(500), agent(1000, FINISHED, f.permission_request("ask-2"))
    ],
    "option-that-was-not-offered-rejects": [
        *answered(ASK), Decide(1000, "ask-1", "allow_everything"), agent(1500, FINISHED)
    ],
    "each-decision-answers-its-own-request": [
        *answered(ASK, f.permission_request("ask-2"), f.permission_request("ask-3")),
        Decide(1000, "ask-2", "allow_once-1"), Decide(1500, "ask-1", "reject_once-2"),
        agent(2000, FINISHED),
    ],
    "withdrawal-of-null-names-no-request": [
        *answered(ASK | {"id": None}),
        agent(1000, f.cancel_request(0) | {"params": {"requestId": None}}),
        agent(1500, f.cancel_request(0) | {"params": {}}, FINISHED),
    ],
    "withdrawal-takes-the-oldest-of-one-id": [
        *answered(ASK, f.permission_request("ask-2")),
        agent(1000, f.permission_request("ask-3") | {"id": "ask-1"}, f.cancel_request("ask-1")),
        agent(1500, FINISHED),
    ],
    "answer-cancels-open-permissions": [*answered(ASK), agent(1000, FINISHED)],
    "permission-in-the-grace-is-cancelled": [
        Submit(0, wall=500), agent(1500, ASK), agent(2500, CANCELLED)
    ],
    "idle-waits-for-the-user": [
        Submit(0, idle=1000), agent(500, ASK), Decide(2500, "ask-1", "allow_once-1"),
        agent(4500, CANCELLED),
    ],
    "withdrawn-request-resumes-idle": [
        Submit(0, idle=1000), agent(500, ASK), agent(2000, f.cancel_request("ask-1")),
        agent(4000, CANCELLED),
    ],
    "withdrawal-spares-other-requests": [
        *answered(f.permission_request(7), ASK, f.cancel_request("ask-1") | {"method": "$/other"}),
        agent(1000, f.cancel_request("7"), f.cancel_request(7), f.cancel_request(7)),
        Decide(1500, "ask-1", "allow_once-1"), agent(2000, f.cancel_request("ask-1"), FINISHED),
    ],
    "late-grant-is-not-sent": [
        Submit(0, wall=1500), agent(500, ASK), Resist(1000, "ask-1"),
        Decide(2000, "ask-1", "allow_once-1"), agent(2500, CANCELLED),
    ],
}  # fmt: skip

WITHOUT_HANDLER: Scripts = {
    "no-handler-never-grants": [
        *answered(
            f.permission_request("ask-1", ("allow_once", "reject_always", "reject_once")),
            f.permission_request("ask-2", ("allow_always", "reject_always")),
            f.permission_request("ask-3", ("allow_once",)),
        ),
        agent(1000, FINISHED),
    ],
    "no-handler-decides-before-the-next-frame": answered(ASK, UNKNOWN_REQUEST, FINISHED),
    "another-sessions-permission-is-cancelled": [
        *answered(f.permission_request("ask-1", session="session-2"), f.permission_request(0)),
        agent(1000, FINISHED),
    ],
    "odd-options-are-not-on-offer": [
        *answered(
            f.request("none", "session/request_permission"),
            f.request("text", "session/request_permission", options="reject_once"),
            f.request(
                "odd",
                "session/request_permission",
                options=[
                    None,
                    {"kind": "reject_once"},
                    {"kind": "reject_once", "optionId": 1},
                    {"kind": "reject_always", "optionId": "first"},
                    {"kind": "reject_always", "optionId": "second"},
                ],
            ),
        ),
        agent(1000, FINISHED),
    ],
}

TURNS: Scripts = {
    "second-turn-starts-clean": [
        Submit(0, wall=1000), agent(500, f.say("First."), OPEN_TOOL), agent(1500, CANCELLED),
        Submit(2000), agent(2500, f.say("Second."), f.answer(2, "end_turn")),
    ],
    "token-usage-spares-the-next-turn": [
        *answered(spend(USAGE), f.answer(1, "end_turn"), spend(f.usage(9, 9))),
        Submit(1000), agent(1500, f.answer(2, "end_turn")),
        Submit(2000), agent(2500, spend(f.usage(5, 1)), f.answer(3, "end_turn")),
    ],
    "update-before-the-first-turn-is-no-evidence": [
        agent(0, f.say("Welcome."), OPEN_TOOL), Submit(500), agent(1000, FINISHED)
    ],
    "prompt-in-the-grace-is-refused": [Submit(0, wall=500), Submit(1000), agent(1500, CANCELLED)],
    "prompt-in-mid-turn-is-refused": [Submit(0), Submit(500), agent(1000, FINISHED)],
    "unanswered-prompt-fences-the-session": [Submit(0, wall=500, cleanup=1000), Submit(2000)],
    "late-answer-lifts-the-fence": [
        Submit(0, wall=500, cleanup=1000), agent(2000, f.say("Late."), CANCELLED),
        Submit(2500), agent(3000, SECOND_FINISHED),
    ],
    "prompt-after-the-disconnect-is-refused": [*answered(FINISHED), EndOutput(1000), Submit(1500)],
    "earlier-deadline-spares-the-next-turn": [
        Submit(0, wall=1500), agent(500, FINISHED), Submit(1000), agent(2500, SECOND_FINISHED)
    ],
    "cancel-of-an-earlier-turn-sends-nothing": [
        *answered(FINISHED), Submit(1000), Cancel(1500, 1), agent(2000, SECOND_FINISHED)
    ],
    "second-answer-changes-no-turn": [
        *answered(FINISHED), Submit(1000), agent(1500, CANCELLED), agent(2000, SECOND_FINISHED)
    ],
}  # fmt: skip

# The answer to the unknown request blocks the writer, so the prompt stays in the queue.
BLOCKED_WRITER = (Writes(0, "stall"), agent(0, UNKNOWN_REQUEST))

WRITES: Scripts = {
    "failed-cancel-write-keeps-the-grace": [
        Submit(0, wall=1000), Writes(500, "fail"), agent(2000, FINISHED)
    ],
    "failed-cancel-write-in-a-short-budget": [
        Submit(0, wall=1000, cleanup=500), Writes(500, "fail"), agent(1200, CANCELLED)
    ],
    "prompt-after-a-failed-write-fails-too": [Writes(0, "fail"), Submit(500), Submit(1000)],
    "answer-to-a-queued-prompt-is-ignored": [
        *BLOCKED_WRITER, Submit(500), agent(1000, f.answer(1, "refusal")), Writes(1500, "flow"),
        agent(2000, FINISHED),
    ],
    "failed-prompt-write-ends-the-turn": [Writes(0, "fail"), Submit(500, wall=2000)],
    "answer-while-the-cancel-write-stalls": [
        Submit(0, wall=1000), Writes(500, "stall"), agent(2000, CANCELLED)
    ],
    "stalled-write-and-deaf-agent": [Submit(0, wall=1000, cleanup=2000), Writes(500, "stall")],
    "stalled-cancel-precedes-the-next-prompt": [
        Submit(0, wall=1000), Writes(500, "stall"), agent(1500, FINISHED),
        Submit(2000), Writes(2500, "flow"), agent(3000, SECOND_FINISHED),
    ],
    "cancel-is-written-after-the-turn": [
        Submit(0, wall=1000), Writes(500, "stall"), agent(1500, FINISHED), Writes(2000, "flow")
    ],
    "deadline-withdraws-a-queued-prompt": [
        *BLOCKED_WRITER, Submit(0, wall=1000), Writes(2000, "flow")
    ],
    "abort-withdraws-a-queued-prompt": [
        *BLOCKED_WRITER, Submit(0), Abort(500), Writes(1000, "flow")
    ],
    "late-failure-of-a-prompt-lifts-the-fence": [
        Writes(0, "stall"), Submit(0, wall=500, cleanup=1000), Writes(2000, "fail"), Submit(2500)
    ],
}  # fmt: skip

# The agent has finished, and the callback is still busy with the first of two updates.
BEHIND: list[ClientInput] = [
    Submit(0, on_update="blocks"),
    agent(500, f.say("a"), f.say("b"), FINISHED),
]

TASKS: Scripts = {
    "raising-callback-changes-nothing": [
        Submit(0, on_update="raises"), agent(500, f.say("a"), f.say("b"), FINISHED)
    ],
    "callback-gets-each-update-in-order": [
        Submit(0, on_update="returns"),
        agent(500, f.say("a"), think("b"), OPEN_TOOL, f.occupancy(), FINISHED, f.say("Late.")),
    ],
    "slow-callback-catches-up-in-the-drain": [*BEHIND, Submit(1000), Release(1500, 1)],
    "progress-renews-the-drain": [
        Submit(0, cleanup=1500, on_update="blocks"),
        agent(500, f.say("a"), f.say("b"), f.say("c"), FINISHED), Release(1500, 1, once=True),
    ],
    "slow-callback-is-awaited-in-the-drain": [
        Submit(0, on_update="blocks"), agent(500, f.say("a"), f.say("b"), FINISHED), Release(600, 1)
    ],
    "finished-turn-waits-for-a-slow-callback": [*BEHIND, Release(5000, 1)],
    "call-that-outlasts-cleanup-ends-the-drain": BEHIND,
    "cancel-ends-the-drain-and-keeps-the-verdict": [*BEHIND, Cancel(1500, 1)],
    "abort-ends-the-drain-and-keeps-the-verdict": [*BEHIND, Abort(1500)],
    "wall-ends-the-drain-and-keeps-the-verdict": [
        Submit(0, wall=1500, on_update="blocks"), agent(500, f.say("a"), f.say("b"), FINISHED)
    ],
    "each-call-has-cleanup-to-itself": [
        Submit(0, cleanup=1000, on_update="blocks"),
        agent(500, f.say("a"), f.say("b"), f.say("c"), FINISHED),
        Release(1400, 1, once=True), Release(2300, 1, once=True), Release(3200, 1, once=True),
    ],
    "progress-does-not-stretch-the-budget": [
        Submit(0, wall=1000, on_update="blocks"),
        agent(2000, f.say("a"), f.say("b"), f.say("c"), CANCELLED), Release(2200, 1, once=True),
    ],
    "abort-does-not-cut-a-short-drain": [
        Submit(0, wall=1000, on_update="blocks"), agent(2000, f.say("a"), CANCELLED),
        Abort(2100), Release(2200, 1),
    ],
    "resisting-callback-is-left-behind": [
        Submit(0, wall=1000, cleanup=2000, on_update="resists"), agent(500, f.say("a"), f.say("b"))
    ],
    "handler-gets-a-short-drain-after-the-last-call": [
        Submit(0, on_update="blocks"), agent(500, ASK, f.say("a")), Resist(1000, "ask-1"),
        agent(1500, FINISHED), Release(2000, 1),
    ],
    "resisting-handler-is-left-behind": [
        *answered(ASK), Resist(1000, "ask-1"), agent(1500, FINISHED)
    ],
}  # fmt: skip

EDGES: Scripts = {
    "update-right-behind-the-sessions-id-is-kept": [
        agent(0, f.say("Early.")), Submit(500), agent(1000, FINISHED),
    ],
    "answer-to-a-queued-prompt-is-ignored": [
        Writes(0, "stall"), agent(0, UNKNOWN_REQUEST), Submit(500),
        agent(1000, f.result(f.NEXT_ID, stopReason="refusal")), Writes(1500, "flow"),
        agent(2000, FINISHED),
    ],
    "idle-that-loses-to-the-answer-spares-the-drain": [
        Submit(0, idle=1000, on_update="blocks"), agent(0, f.say("a"), f.say("b")),
        Receive(1000, (FINISHED,), stalled=True), Release(1500, 1),
    ],
    # It is more milliseconds than a timer of 32 bits can hold.
    "wall-of-two-months-is-kept": [Submit(0, wall=60 * 24 * 3600 * 1000)],
}  # fmt: skip

SCRIPTS = (
    ANSWERS | EVIDENCE | DEADLINES | CANCELLING | PERMISSIONS | WITHOUT_HANDLER | TURNS | WRITES
    | TASKS | EXTRAS | EDGES | client_odd_scripts.SCRIPTS | client_crossings.SCRIPTS
)  # fmt: skip
