"""The agent's table for one session.

The engine's cause picks a mapping state, where the agent waits until its updates are written. Until
the answer is queued, a cancel outranks that cause. An engine that ignores a cancel is abandoned:
the agent answers without it, and keeps the session shut until it has stopped.
"""

from typing import get_args

from acp_turn_model.common.stop_reasons import ANSWER_FOR_CAUSE
from acp_turn_model.common.vocabulary import AGENT_GRACE_MS, AgentAnswer, Cause
from acp_turn_model.language.rules import Event, Output, Table, Variable, impossible, rule

ANSWERS: tuple[AgentAnswer, ...] = get_args(AgentAnswer)
RESTING = ("idle", "answered")
RUNNING = ("working", "cancelling")
MAPPING = tuple(f"map_{answer}" for answer in ANSWERS)
UNANSWERED = (*RUNNING, *MAPPING)
NO_PROMPT = (*RESTING, "abandoned")

CAUSE_REASONS = {
    "A-cause-done": "The engine finished its work.",
    "A-cause-max-total-turns": "`end_turn` would pass off a spent limit on model calls as success.",
    "A-cause-max-total-tokens": "`end_turn` would pass off a spent limit on tokens as success.",
    "A-cause-token-budget": "The agent ran out of output tokens before it finished.",
    "A-cause-compaction-failed": "A context that cannot be shortened is a token limit.",
    "A-cause-depth-limit": "It stops only a child that was started too deep, never a root.",
    "A-cause-refusal": "The model declined to go on.",
    "A-cause-cancelled": "The engine gave up by itself, as after a cancelled permission request.",
    "A-cause-error": "ACP v1 has no stop reason for a failure, and `end_turn` would hide it.",
}

ANSWER_RULES: dict[str, AgentAnswer] = {
    "A-answer-end-turn": "end_turn",
    "A-answer-max-tokens": "max_tokens",
    "A-answer-max-turn-requests": "max_turn_requests",
    "A-answer-refusal": "refusal",
    "A-answer-cancelled": "cancelled",
}

RULES = (
    rule(
        "A-prompt", RESTING, "prompt",
        assign={"cause": "none"},
        outputs=("start_engine",),
        dest="working",
        reason="The turn begins as the prompt is read, so a cancel right behind it counts.",
    ),
    rule(
        "A-busy", (*RUNNING, *MAPPING), "prompt",
        outputs=("refuse",),
        reason="Updates and cancels name no turn, so a session runs one prompt at a time.",
    ),
    rule(
        "A-update", RUNNING, "engine_output",
        guard={"event.turn": "current"},
        outputs=("send",),
        reason="The engine may report, and close its tools, until it has stopped.",
    ),
    rule(
        "A-late-update", (*MAPPING, "answered"), "engine_output",
        guard={"event.turn": "current"},
        reason="Updates precede the answer, so those that outlive the engine are dropped. ACP "
               "requires this order only after a cancel.",
    ),
    rule(
        "A-stale-update", (*RUNNING, *MAPPING, "answered"), "engine_output",
        guard={"event.turn": "earlier"},
        reason="The client would count it for the wrong turn.",
    ),
    rule(
        "A-cancel", "working", "cancel",
        outputs=("stop_engine",),
        dest="cancelling",
        level="should", basis="ACP-halt",
        reason="Model calls and tools stop as soon as they can.",
    ),
    rule(
        "A-cancel-again", "cancelling", "cancel",
        reason="The engine is already stopping, and its clean-up is not interrupted twice.",
    ),
    rule(
        "A-late-cancel", MAPPING, "cancel",
        assign={"cause": "cancelled"},
        dest="map_cancelled",
        level="must", basis="ACP-cancelled",
        reason="A cancel that is read before the answer is queued outranks every cause.",
    ),
    rule(
        "A-idle-cancel", RESTING, "cancel",
        reason="It crossed the answer, and remembering it would stop the next turn.",
    ),
    rule(
        "A-stopped", "cancelling", "engine_stopped",
        assign={"cause": "cancelled"},
        outputs=("close_tools",),
        dest="map_cancelled",
        level="must", basis="ACP-cancelled",
        reason="After a cancel the answer is `cancelled`, even if stopping raised an exception.",
    ),
    *(
        rule(
            id, "working", "engine_stopped",
            guard={"event.cause": cause},
            assign={"cause": "event.cause"},
            outputs=("close_tools",),
            dest=f"map_{answer}",
            reason=CAUSE_REASONS[id],
        )
        for cause, answer in ANSWER_FOR_CAUSE.items()
        for id in [f"A-cause-{cause.replace('_', '-')}"]
    ),
    *(
        rule(
            id, f"map_{answer}", "flushed",
            outputs=(f"send_answer {answer}",),
            dest="answered",
            level="must", basis="ACP-answer",
            reason="Each prompt gets one answer, behind its updates.",
        )
        for id, answer in ANSWER_RULES.items()
    ),
    rule(
        "A-answer-error", "map_error", "flushed",
        outputs=("send_answer error",),
        dest="answered",
        reason="A failed turn gets one answer too. ACP does not say that it must be an error.",
    ),
    # An engine that does not stop
    rule(
        "A-abandon", "cancelling", "grace_expired",
        assign={"cause": "cancelled"},
        outputs=("close_tools", "send_answer cancelled"),
        dest="abandoned",
        reason="A thread or a shield can hold the engine for ever, and the client needs the usage.",
    ),
    rule(
        "A-abandoned-prompt", "abandoned", "prompt",
        outputs=("refuse",),
        reason="Two engines would work on one session's files and memory at once.",
    ),
    rule(
        "A-abandoned-cancel", "abandoned", "cancel",
        reason="The engine has been told to stop, and the prompt has its answer.",
    ),
    rule(
        "A-abandoned-update", "abandoned", "engine_output",
        reason="The answer has marked the end of the turn's updates.",
    ),
    rule(
        "A-abandoned-stopped", "abandoned", "engine_stopped",
        dest="answered",
        reason="The session is free again, and the prompt gets no second answer.",
    ),
    # Other ways to cancel
    rule(
        "A-cancel-request", UNANSWERED, "cancel_request",
        outputs=("raise_cancel",),
        reason="ACP also allows error -32800, but only a result has a place for the usage.",
    ),
    rule(
        "A-idle-cancel-request", NO_PROMPT, "cancel_request",
        reason="It crossed the answer, and a request gets only one response.",
    ),
    rule(
        "A-close", (*UNANSWERED, *NO_PROMPT), "close",
        assign={"close_request": "pending"},
        outputs=("raise_cancel",),
        level="must", basis="ACP-close",
        reason="Work on a closed session would be for nobody.",
    ),
    rule(
        "A-closed", NO_PROMPT, "close_due",
        assign={"close_request": "answered"},
        outputs=("answer_close",),
        reason="A client may forget the session at this response, so the answer goes first.",
    ),
    rule(
        "A-output-ended", (*UNANSWERED, *NO_PROMPT), "output_ended",
        outputs=("raise_cancel",),
        reason="Nobody is left to cancel the turn, and the client may still read its answer.",
    ),
    # The agent's own requests
    rule(
        "A-withdraw", RUNNING, "request_dropped",
        outputs=("withdraw_request",),
        reason="The client would go on asking its user, with its idle deadline suspended.",
    ),
)  # fmt: skip

AGENT = Table(
    name="agent",
    states={
        "idle": "No prompt has been read.",
        "working": "The engine runs.",
        "cancelling": "A cancel was read, and the engine is stopping.",
        **{
            f"map_{answer}": f"The answer will be `{answer}`, once the updates are written."
            for answer in ANSWERS
        },
        "answered": "The answer is queued, and the session is free.",
        "abandoned": "The answer is queued, but the engine still runs, so the session is not free.",
    },
    variables={
        "cause": Variable("The cause for the snapshot.", ("none", *get_args(Cause))),
        "close_request": Variable(
            "How far `session/close` has got. Once it is read, no frame reaches the session.",
            ("none", "pending", "answered"),
        ),
    },
    events={
        "prompt": Event("`session/prompt` is read.", {}),
        "cancel": Event("`session/cancel` is read.", {}),
        "engine_output": Event(
            "The engine has an update or a request for the client.",
            {"turn": ("current", "earlier")},
        ),
        "engine_stopped": Event("The engine returns or raises.", {"cause": get_args(Cause)}),
        "flushed": Event("The write of everything that this turn has queued has ended.", {}),
        "grace_expired": Event(
            f"The agent has been in `cancelling` for {AGENT_GRACE_MS / 1000:g} s.", {}
        ),
        "cancel_request": Event("`$/cancel_request` is read for the session's latest prompt.", {}),
        "close": Event("`session/close` is read.", {}),
        "close_due": Event("`close_request` is `pending`, and no prompt is unanswered.", {}),
        "output_ended": Event("The client's output ends.", {}),
        "request_dropped": Event(
            "The engine stops waiting for a request that the client can still respond to. This "
            "also happens for each such request just before `engine_stopped` or `grace_expired`.",
            {},
        ),
    },
    outputs={
        "start_engine": Output("Start the engine on the prompt."),
        "stop_engine": Output("Cancel the engine and its children."),
        "refuse": Output("Answer this second prompt with an error. The running turn goes on."),
        "send": Output("Queue the engine's update or request."),
        "close_tools": Output("Queue a `failed` update for each tool call that is still open."),
        "send_answer": Output(
            "Queue the answer, with the usage so far, `cause`, and whether the engine still runs.",
            ANSWERS,
        ),
        "raise_cancel": Output("Have the event `cancel` happen, straight after this rule."),
        "answer_close": Output("Queue the response to `session/close`."),
        "withdraw_request": Output("Queue `$/cancel_request` for the dropped request."),
    },
    rules=RULES,
    impossible=(
        impossible("idle", "engine_output", reason="No engine has run."),
        impossible((*RESTING, *MAPPING), "engine_stopped", reason="No engine is running."),
        impossible((*NO_PROMPT, *RUNNING), "flushed", reason="No answer is waiting."),
        impossible(
            (*NO_PROMPT, "working", *MAPPING), "grace_expired", reason="The timer is not running."
        ),
        impossible(UNANSWERED, "close_due", reason="A prompt is unanswered."),
        impossible((*NO_PROMPT, *MAPPING), "request_dropped", reason="No request is open."),
    ),
)
