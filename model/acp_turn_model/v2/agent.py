"""The agent's table for one session of v2.

Work ends as in v1, except that the answer is an idle update. What is new is how work begins. Every
prompt is held, and is inserted later, when the agent chooses. Our agent inserts it as soon as the
session is free. The table also has what other agents do, since a client must be right with them.
"""

from dataclasses import replace

from acp_turn_model.language.rules import Event, Output, impossible, rule
from acp_turn_model.v1.agent import AGENT as V1
from acp_turn_model.v1.agent import ANSWERS, MAPPING, NO_PROMPT, RESTING, RUNNING, UNANSWERED
from acp_turn_model.v2.differences import revised

ALWAYS = (*UNANSWERED, *NO_PROMPT)
START = ("start_engine", "report running")

_v1 = {each.id: each for each in V1.rules}

REMOVED = ("A-busy", "A-abandoned-prompt", "A-cancel-request")

CHANGED = (
    rule(
        "A-prompt", RESTING, "insertion",
        guard={"event.work": "now"},
        assign={"cause": "none"},
        outputs=("insert", *START),
        dest="working",
        reason="`running` goes out with the echo, so a cancel behind them always draws an idle.",
    ),
    *(
        replace(each, outputs=("drop_held all", *each.outputs))
        for each in V1.rules
        if each.event == "cancel" and each.id != "A-cancel-again"
    ),
    rule(
        "A-idle-cancel-request", ALWAYS, "cancel_request",
        guard={"event.prompt": "answered"},
        reason="The prompt has had its response, and only `session/cancel` stops work.",
    ),
    replace(_v1["A-cause-error"], reason="`end_turn` would hide the failure."),
    *(
        replace(each, level="must", basis="ACP-idle",
                reason="Work ends with one idle, behind its updates.")
        for each in V1.rules
        if each.event == "flushed"
    ),
    replace(_v1["A-withdraw"], level="must", basis="ACP-withdraw"),
    replace(
        _v1["A-late-update"], level="must", basis="ACP-updates-first",
        reason="Updates precede the idle, so those that outlive the engine are dropped.",
    ),
    replace(
        _v1["A-cancel-again"], outputs=("drop_held all",),
        reason="The engine's clean-up is not interrupted twice, but later prompts are covered.",
    ),
)  # fmt: skip

ADDED = (
    rule(
        "A-hold", ALWAYS, "prompt",
        outputs=("hold",),
        level="must", basis="ACP-hold",
        reason="A prompt may not be refused because the agent is busy.",
    ),
    rule(
        "A-drop-held", ALWAYS, "cancel_request",
        guard={"event.prompt": "held"},
        outputs=("drop_held named",),
        reason="Its sender no longer wants it, and nothing has been done for it.",
    ),
    rule(
        "A-resume", NO_PROMPT, "resume",
        assign={"close_request": "none"},
        outputs=("report idle",),
        level="must", basis="ACP-resume",
        reason="A client that resumes a session cannot know its state.",
    ),
    rule(
        "A-resume-at-work", UNANSWERED, "resume",
        outputs=("report running",),
        level="must", basis="ACP-resume",
        reason="The idle of this work would otherwise look like a repeat.",
    ),
)  # fmt: skip

# Our agent never meets these events.
OTHER_AGENTS = (
    rule(
        "A-own-work", RESTING, "own_work",
        assign={"cause": "none"},
        outputs=START,
        dest="working",
        reason="An agent may start work unasked, or before it inserts the prompt, or after.",
    ),
    rule(
        "A-steer", "working", "insertion",
        guard={"event.work": "now"},
        outputs=("insert", "steer"),
        reason="An agent may let the work that is under way take the prompt in.",
    ),
    rule(
        "A-insert-ahead", (*RESTING, "cancelling"), "insertion",
        guard={"event.work": "later"},
        outputs=("insert",),
        reason="An agent may insert a prompt ahead of its work, and even of a cancel's idle.",
    ),
)  # fmt: skip

EVENTS = {
    "insertion": Event(
        "The agent turns to the oldest held prompt, to work on it `now` or `later`. Ours does so "
        "at once, with `now`, whenever it is `idle` or `answered`.",
        {"work": ("now", "later")},
    ),
    "own_work": Event("The agent begins work, and inserts no prompt at that moment.", {}),
    "cancel_request": Event(
        "`$/cancel_request` is read for one of the session's prompts.",
        {"prompt": ("held", "answered")},
    ),
    "resume": Event("`session/resume` is read, and no close is pending.", {}),
    "close_due": Event("`close_request` is `pending`, and no work is owed an idle.", {}),
}

OUTPUTS = {
    "hold": Output("Keep the prompt behind those that are already held. Send nothing."),
    "insert": Output("Take the oldest held prompt, and queue its echo and its acknowledgement."),
    "drop_held": Output(
        "Queue error -32800 for `all` held prompts, oldest first, or for the one `named`.",
        ("all", "named"),
    ),
    "start_engine": Output("Start the engine, on the prompt that was inserted for it, if any."),
    "steer": Output("Give the inserted prompt to the running engine."),
    "report": Output("Queue this state, with no stop reason and no usage.", ("running", "idle")),
    "close_tools": Output(
        "Queue an update for each tool call that is still open: `cancelled` if that is the "
        "`cause`, and else `failed`."
    ),
    "send_answer": Output(
        "Queue the idle, with this stop reason, the usage so far, `cause`, and whether the engine "
        "still runs.",
        ANSWERS,
    ),
}

AGENT = replace(
    V1,
    states={**V1.states, "idle": "No work has been started."},
    events={**V1.events, **EVENTS},
    outputs={name: each for name, each in {**V1.outputs, **OUTPUTS}.items() if name != "refuse"},
    rules=(*revised(V1.rules, removed=REMOVED, changed=CHANGED), *ADDED, *OTHER_AGENTS),
    impossible=(
        *V1.impossible,
        impossible((*UNANSWERED, "abandoned"), "own_work", reason="One engine runs at a time."),
        impossible((*MAPPING, "abandoned"), "insertion", reason="The prompt stays held."),
        *(
            impossible(state, "insertion", guard={"event.work": work}, reason=reason)
            for state, work, reason in zip(
                RUNNING,
                ("later", "now"),
                ("No client could tell which idle is the prompt's.", "The work is stopping."),
                strict=True,
            )
        ),
    ),
)
