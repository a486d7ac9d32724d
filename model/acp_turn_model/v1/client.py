"""The client's table for one session: its states, variables, events and outputs."""

from typing import get_args

from acp_turn_model.common import mapping_rules
from acp_turn_model.common.vocabulary import TIMERS, Answer, Cause, StopCondition, Trigger, Verdict
from acp_turn_model.language.rules import Event, Output, Table, Variable, impossible
from acp_turn_model.v1 import client_rules

TURN = ("current", "earlier")
CAUSES = ("none", *get_args(Cause))

STATES = {
    "ready": "No turn has been submitted.",
    "prompting": "The prompt is under way, and the wall and idle timers run.",
    "cancel_sent": "The cancel is queued and its write has not ended. The grace timer runs.",
    "grace": "The client waits for the agent's answer. The grace timer still runs.",
    "draining": "The evidence is sealed. Tasks are stopped, and updates already read delivered. "
    "With no trigger, the wall timer still runs.",
    "map_trigger": "First mapping step: did the client end the turn?",
    "map_cause": "Second mapping step: does the cause say more than the answer?",
    "map_stop_reason": "Third mapping step: what did the agent answer?",
    "done": "The outcome is final.",
}

VARIABLES = {
    "prompt": Variable(
        "The latest prompt. The session is busy until it is settled.", ("settled", "queued", "sent")
    ),
    "link": Variable("Whether the agent's output is still open.", ("up", "lost")),
    "trigger": Variable("Why the client stopped the turn.", ("none", *get_args(Trigger))),
    "answer": Variable("The answer read before the seal.", get_args(Answer)),
    "cause": Variable(
        "That answer's cause, from its snapshot or a dialect. An unknown one is `none`.", CAUSES
    ),
    "usage": Variable(
        "Where the outcome's usage came from.",
        ("unavailable", "token_usage", "response", "update_meta"),
    ),
    "tools": Variable(
        "The tool calls: none seen, some still open, or all closed.", ("none", "open", "closed")
    ),
    "verdict": Variable("The outcome's verdict.", ("none", *get_args(Verdict))),
    "stop_condition": Variable("The outcome's stop condition.", ("none", *get_args(StopCondition))),
}

EVENTS = {
    "submit": Event("The caller submits a prompt.", {}),
    "trigger": Event(
        "The wall or idle timer expires, or the user cancels.",
        {"by": ("wall", "idle", "user"), "turn": TURN},
    ),
    "abort": Event("The caller's own task is cancelled.", {}),
    "prompt_started": Event("The writer takes the prompt from its queue.", {}),
    "write_ended": Event(
        "The write of a prompt or a cancel ends.",
        {"frame": ("prompt", "cancel"), "result": ("written", "failed"), "turn": TURN},
    ),
    "update": Event(
        "An update for this session is read. A tool update is `tool_open` if it leaves any call "
        "open, else `tools_closed`; `spend` is a valid `token_usage`; `occupancy` is "
        "`usage_update`; the rest is `content`.",
        {"kind": ("content", "tool_open", "tools_closed", "spend", "occupancy")},
    ),
    "meta_usage": Event(
        "The update that was just added to the evidence holds a valid usage in a dialect.", {}
    ),
    "answer": Event(
        "The first response to a prompt is read.",
        {
            "answer": get_args(Answer)[1:],
            "cause": CAUSES,
            "usage": ("present", "absent"),
            "turn": TURN,
        },
    ),
    "permission_request": Event("A permission request for this session is read.", {}),
    "decision": Event("The permission handler returns.", {"request": ("open", "answered")}),
    "withdrawal": Event(
        "A `$/cancel_request` is read. Unless it names an open permission request of this "
        "session, it counts as `answered`.",
        {"request": ("open", "answered")},
    ),
    "output_ended": Event("The agent's output ends, or the connection is closed.", {}),
    "grace_expired": Event("The grace timer expires.", {"turn": TURN}),
    "drained": Event("After `stop_tasks`, every task of the turn has ended.", {}),
    "progress": Event("In the drain, a call of the update callback ends.", {}),
    "hurry": Event(
        "This turn's `trigger` event, or an `abort`, came in the drain. This follows it at once.",
        {},
    ),
    "drain_expired": Event("The drain timer expires.", {"turn": TURN}),
    "map": Event("A mapping state takes its step, at once.", {}),
}

OUTPUTS = {
    "queue_prompt": Output("Put `session/prompt` on the writer's queue."),
    "withdraw_prompt": Output("Take the prompt off the queue, unless its write has begun."),
    "queue_cancel": Output("Put `session/cancel` on the writer's queue."),
    "refuse": Output("Refuse the submission, with the reason. Nothing is sent."),
    "arm": Output("Start a timer afresh. A deadline that the caller did not set is off.", TIMERS),
    "disarm": Output("Stop timers.", TIMERS, takes_several=True),
    "deliver": Output("Add the update to the evidence, and pass it to the update callback."),
    "keep_late": Output("Keep the frame apart, as late evidence."),
    "ask_user": Output("Start the permission handler."),
    "answer_permission": Output("Queue the answer to this request.", ("chosen", "cancelled")),
    "cancel_permissions": Output(
        "Queue `cancelled` for each open request, oldest first, and cancel its handler."
    ),
    "drop_permission": Output("Queue error -32800 for this request, and cancel its handler."),
    "seal": Output("Close the evidence."),
    "stop_tasks": Output(
        "Start no more work for the turn. Updates already read are still delivered."
    ),
    "abandon_tasks": Output(
        "Cancel the tasks that have not ended, count them and leave them. Keep the updates that "
        "were not delivered, for the caller to read."
    ),
    "finish": Output("Give the caller the outcome."),
}

CLIENT = Table(
    name="client",
    states=STATES,
    variables=VARIABLES,
    events=EVENTS,
    outputs=OUTPUTS,
    rules=(*client_rules.RULES, *mapping_rules.RULES),
    impossible=(
        *client_rules.IMPOSSIBLE,
        *(
            impossible(mapping_rules.MAPPING, event, reason="Mapping takes no time.")
            for event in EVENTS
            if event != "map"
        ),
    ),
)
