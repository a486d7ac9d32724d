"""The main ways in which a v2 turn ends, as runs of the intended design, and the point of each."""

from acp_turn_model.v1.stories import CANCEL, PROMPT, Story

READ = "client_reads_news"
RESPONSE = "client_reads_response"
STARTED = f"{PROMPT} insert:now {READ} {RESPONSE} {READ}"
STOPS = "engine_stops:done flush"
TRIGGERED_END = "tasks_end map"
END = "tasks_end map map map"
EARLY_WORK = f"{PROMPT} work_unasked {READ} user_cancels {CANCEL} {STOPS}"

# The explorer opens on the first.
MAIN = (
    (
        "timed-out",
        "A deadline, and an agent that cooperates",
        f"{STARTED} wall_expires {CANCEL} {STOPS} {READ} {TRIGGERED_END}",
        "The acknowledgement ended nothing. The client asked the agent to stop and waited for "
        "the idle, so the turn is reported as a timeout and the caller still learns its cost.",
    ),
    (
        "completed",
        "The agent finishes",
        f"{STARTED} {STOPS} {READ} {END}",
        "The idle came behind the echo that bears the acknowledgement's id, so it ended this "
        "prompt's work and no other.",
    ),
    (
        "idle-first",
        "The idle comes ahead of the acknowledgement",
        f"{PROMPT} insert:now {READ} {READ} {STOPS} {READ} {RESPONSE} {END}",
        "The work was over before the acknowledgement was read. The client had noted the idle, "
        "so it did not wait for another, which would never have come.",
    ),
    (
        "repeated-idle",
        "An idle that ends nothing overtakes the echo",
        f"{PROMPT} repeat_idle insert:later {RESPONSE} {READ} {READ} begin_work {READ} {STOPS} "
        f"{READ} {END}",
        "The first idle behind the acknowledgement only repeated the state. The client passed "
        "over it, and took the one that ended the work.",
    ),
    (
        "kept-back",
        "The agent is at work of its own",
        f"work_unasked {READ} submit:wall {STOPS} {READ} start_prompt end_prompt:written "
        f"agent_reads insert:now {READ} {RESPONSE} {READ} {STOPS} {READ} {END}",
        "The client kept its prompt back until the agent's own work was over, so the outcome "
        "is about the prompt alone.",
    ),
    (
        "lost-sight",
        "The agent loses sight of its work",
        f"{STARTED} stranger_loses_work {READ} {READ} {END}",
        "The idle said `end_turn`, but the agent had not seen the work end. So the turn is over, "
        "and its verdict is `unknown`, not `completed`.",
    ),
)

# The six ways in which a cancel can cross the acknowledgement
CROSSINGS = (
    (
        "cancel-held",
        "A cancel finds the prompt held",
        f"{PROMPT} user_cancels {CANCEL} {RESPONSE} {TRIGGERED_END}",
        "Nothing was running, so no idle was owed. Error -32800 ended the turn at once, with the "
        "grace unspent.",
    ),
    (
        "cancel-idle-error",
        "A cancel finds early work: the idle, then the error",
        f"{EARLY_WORK} {READ} {RESPONSE} {TRIGGERED_END}",
        "Work had begun before insertion. The client noted its idle, so the error ended the turn "
        "with that usage.",
    ),
    (
        "cancel-error-idle",
        "A cancel finds early work: the error, then the idle",
        f"{EARLY_WORK} {RESPONSE} {READ} {TRIGGERED_END}",
        "The error came while the session was at work, so the client waited for the idle, and "
        "kept its usage.",
    ),
    (
        "cancel-inserted",
        "A cancel finds the prompt inserted",
        f"{PROMPT} user_cancels insert:now {CANCEL} {READ} {RESPONSE} {READ} {STOPS} {READ} "
        f"{TRIGGERED_END}",
        "The prompt was acknowledged although the user had cancelled, and its work then ended "
        "with the idle `cancelled`.",
    ),
    (
        "cancel-too-late",
        "A cancel finds the work over",
        f"{PROMPT} user_cancels insert:now {READ} {READ} {STOPS} {CANCEL} {RESPONSE} {READ} "
        f"{TRIGGERED_END}",
        "The work had ended with `end_turn` before the agent read the cancel, so no second idle "
        "was owed, and the client waited for none.",
    ),
    (
        "cancel-no-state",
        "A cancel finds the prompt inserted, and no work begun",
        f"{PROMPT} user_cancels insert:later {CANCEL} {READ} {RESPONSE} grace_expires "
        f"{TRIGGERED_END} submit:wall",
        "The agent owed neither an error nor an idle, so only the grace ended the turn, and the "
        "fence refuses every later prompt. This is a gap in v2.",
    ),
)

STORIES = [
    Story(name, title, path.split(), point) for name, title, path, point in (*MAIN, *CROSSINGS)
]

# Why each counterexample matters.
REJECTED_POINTS = {
    "first-idle": "An idle names no prompt, and this one only restated an old ending, so the turn "
    "is `completed` before the agent has so much as read the prompt.",
    "idle-behind-ack": "The acknowledgement has no fixed place among the updates, so the first "
    "idle behind it can be one that was sent before the prompt's work began.",
    "idle-after-cancel": "With no work running the agent owes no idle, so the client waits out "
    "its grace for nothing, and its fence then stays up for ever.",
    "prompt-behind-cancel": "The agent may insert a new prompt ahead of the old work's idle, so "
    "the new turn is given the old one's `cancelled` and its usage.",
    "repeat-counted": "A repeated idle may restate the usage of work that is already counted, so "
    "the caller is billed for it twice.",
    "ack-as-end": "In v1 the response ends the turn. In v2 it only says that the prompt is in the "
    "conversation, so the caller has an outcome while the work is still to do.",
    # The gaps
    "next-stretch": "The idle of the agent's own work came behind the prompt's echo, so nothing "
    "on the wire tells it from the prompt's own, and the turn ends before its work has begun.",
    "no-state": "The agent owes an idle only for work that is active, so the client can never "
    "learn that this cancel has taken effect, and the session is lost.",
    "merged-work": "One idle ends both pieces of work, so the caller is given a stop reason and a "
    "usage that are partly another task's.",
    "background-spend": "The update does not say whose tokens these are, so the turn is billed "
    "for work that it did not ask for.",
}
