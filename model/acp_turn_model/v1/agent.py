"""The agent's table for one session.

The engine's cause picks a mapping state, where the agent waits until its updates are written. Until
the answer is queued, a cancel outranks that cause.
"""

from typing import get_args

from acp_turn_model.common.stop_reasons import ANSWER_FOR_CAUSE
from acp_turn_model.common.vocabulary import AgentAnswer, Cause
from acp_turn_model.language.rules import Event, Output, Table, Variable, impossible, rule

ANSWERS: tuple[AgentAnswer, ...] = get_args(AgentAnswer)
RESTING = ("idle", "answered")
RUNNING = ("working", "cancelling")
MAPPING = tuple(f"map_{answer}" for answer in ANSWERS)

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
    "A-answer-error": "error",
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
        level="must", basis="ACP-updates-first",
        reason="Updates precede the answer, so those that outlive the engine are dropped.",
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
    },
    variables={"cause": Variable("The cause for the snapshot.", ("none", *get_args(Cause)))},
    events={
        "prompt": Event("`session/prompt` is read.", {}),
        "cancel": Event("`session/cancel` is read.", {}),
        "engine_output": Event(
            "The engine has an update or a request for the client.",
            {"turn": ("current", "earlier")},
        ),
        "engine_stopped": Event("The engine returns or raises.", {"cause": get_args(Cause)}),
        "flushed": Event("The write of everything that this turn has queued has ended.", {}),
    },
    outputs={
        "start_engine": Output("Start the engine on the prompt."),
        "stop_engine": Output("Cancel the engine and its children."),
        "refuse": Output("Answer this second prompt with an error. The running turn goes on."),
        "send": Output("Queue the engine's update or request."),
        "close_tools": Output("Queue a `failed` update for each tool call that is still open."),
        "send_answer": Output("Queue the answer, with the usage so far and `cause`.", ANSWERS),
    },
    rules=RULES,
    impossible=(
        impossible("idle", "engine_output", reason="No engine has run."),
        impossible((*RESTING, *MAPPING), "engine_stopped", reason="No engine is running."),
        impossible((*RESTING, *RUNNING), "flushed", reason="No answer is waiting."),
    ),
)
