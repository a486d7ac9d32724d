"""The client's table for one session of v2: v1's, with what it takes to find the answer."""

from dataclasses import replace

from acp_turn_model.common.mapping_rules import MAPPING
from acp_turn_model.language.rules import Event, Output, Variable, impossible
from acp_turn_model.v1.client import CLIENT as V1
from acp_turn_model.v1.client import TURN
from acp_turn_model.v2 import client_rules
from acp_turn_model.v2.differences import revised

VARIABLES = {
    "work": Variable(
        "The session's last state. `active` is any state but `idle` and `unknown`.",
        ("idle", "active", "unknown"),
    ),
    "awaited": Variable(
        "What the latest prompt's answer waits for next. Behind an error it is `rest`: that the "
        "session comes to rest, by any ending.",
        ("nothing", "response", "echo", "ending", "rest"),
    ),
    "echoes": Variable(
        "Whether to wait for an echo. Until it is `expected`, the agent may be one that sends "
        "none, and the session has shown no work but its prompts'.",
        ("unproven", "expected"),
    ),
}

EVENTS = {
    "running": Event("A state other than `idle` and `unknown` is read. It follows `update`.", {}),
    "unknown": Event("The state `unknown` is read. It follows `update`.", {}),
    "idle": Event(
        "The state `idle` is read. It follows `update`.", {"usage": ("present", "absent")}
    ),
    "echo": Event(
        "A `user_message` or `user_message_chunk` is read. It follows `update`. Its id is "
        "`acknowledged` if the latest prompt's acknowledgement has been read, and gave that id.",
        {"id": ("acknowledged", "other")},
    ),
    "ack": Event(
        "A prompt's first response is read, and is a result. `noted` is what has been noted for "
        "its `messageId`: nothing, the echo, or an ending behind that too.",
        {"noted": ("nothing", "echo", "ending"), "turn": TURN},
    ),
    "rejection": Event("A prompt's first response is read, and is an error.", {"turn": TURN}),
    "ending": Event("`raise_ending` was performed.", {}),
    "unclaimed_usage": Event(
        "The evidence has just been sealed, with no answer and no acknowledgement, and a usage "
        "is noted.",
        {},
    ),
    "answer": replace(V1.events["answer"], meaning="`raise_answer` was performed."),
}

OUTPUTS = {
    "keep_back_prompt": Output(
        "Keep `session/prompt` off the writer's queue. It can be withdrawn as if it were on it."
    ),
    "release_prompt": Output("Put the prompt that was kept back, if any, on the writer's queue."),
    "raise_ending": Output(
        "Have the event `ending` happen, straight after this rule. A `doubted` ending has no stop "
        "reason, no cause and no usage.",
        ("as_sent", "doubted"),
    ),
    "note_echo": Output("Note the echo's id."),
    "note_ending": Output("Note this ending for each noted id that has none yet."),
    "note_usage": Output("Note this ending's usage, if it has one, in place of any earlier usage."),
    "raise_answer": Output(
        "Forget all notes, and have the event `answer` happen, straight after this rule. The "
        "answer is this `ending`, or the one `noted` for the acknowledged id, or the error of the "
        "`rejection` with the noted usage.",
        ("ending", "noted", "rejection"),
    ),
    "drop_permission": Output("Queue `cancelled` for this request, and cancel its handler."),
}

CLIENT = replace(
    V1,
    variables={**V1.variables, **VARIABLES},
    events={**V1.events, **EVENTS},
    outputs={**V1.outputs, **OUTPUTS},
    rules=(*revised(V1.rules, changed=client_rules.CHANGED), *client_rules.ADDED),
    impossible=(
        *V1.impossible,
        *client_rules.IMPOSSIBLE,
        *(
            impossible(MAPPING, event, reason="Mapping takes no time.")
            for event in EVENTS
            if event not in V1.events
        ),
    ),
)
