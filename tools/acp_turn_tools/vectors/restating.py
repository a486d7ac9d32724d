"""Makes scripts of v2 from v1's, for the rules that hold in both versions.

Only frames change. What each script must lead to comes from v2's model, as for any other.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from acp_turn_model.timed import frames_v2
from acp_turn_model.timed.agent_script import AgentInput, Emit
from acp_turn_model.timed.client_v2 import TimedClientV2
from acp_turn_model.timed.reading import member
from acp_turn_model.timed.script import ClientInput, Json, Receive

# With the scripts that are v2's own, these reach every rule.
CLIENT = (
    "stop-reason-max-turn-requests", "stop-reason-refusal", "error-32800-is-a-cancellation",
    "cause-max-total-turns", "cause-max-total-tokens", "cause-compaction-failed",
    "cause-error-outranks-end-turn", "cause-refusal-outranks-end-turn",
    "cause-cancelled-outranks-end-turn", "cause-error-outranks-no-other-answer",
    "dialect-usage-yields-to-token-usage", "wall-deadline-keeps-the-evidence",
    "answer-ties-with-the-deadline", "idle-waits-for-the-user", "late-grant-is-not-sent",
    "abort-ends-the-grace", "abort-withdraws-a-queued-prompt", "prompt-in-the-grace-is-refused",
    "prompt-after-the-disconnect-is-refused", "cancel-of-an-earlier-turn-sends-nothing",
    "late-failure-of-a-prompt-lifts-the-fence", "failed-cancel-write-keeps-the-grace",
    "stalled-cancel-precedes-the-next-prompt", "abort-does-not-cut-a-short-drain",
    "cancel-ends-the-drain-and-keeps-the-verdict", "progress-renews-the-drain",
)  # fmt: skip
AGENT = (
    "cause-max-total-turns", "cause-max-total-tokens", "cause-token-budget",
    "cause-compaction-failed", "cause-depth-limit", "cause-refusal", "cause-cancelled",
    "cancel-right-behind-the-prompt", "cancel-outranks-an-exception",
    "cancel-with-no-turn-is-forgotten", "output-after-the-engine-is-dropped",
    "second-turn-starts-clean", "stuck-engine-is-answered-for", "close-with-a-stuck-engine",
    "close-of-an-unknown-session-succeeds", "request-that-is-given-up-is-withdrawn",
    "prompt-for-an-unknown-session", "shared-limit-in-a-child-stops-the-root",
)  # fmt: skip

# These are played as they are, behind an offer of v2.
CLIENT_FALLING_BACK = ("finished-turn-gets-no-cancel", "token-usage-spares-the-next-turn")
AGENT_FALLING_BACK = (
    "cause-done",
    "token-usage-follows-each-spend",
    "prompt-in-mid-turn-is-refused",
)


def for_client(inputs: Sequence[ClientInput]) -> list[ClientInput]:
    """The agent begins with the echo, the acknowledgement and `running`, unless it will refuse."""
    lines = [line for step in inputs if isinstance(step, Receive) for line in step.frames]
    refused = [member(line, "id", str) for line in lines if member(line, "error", object)]
    model, restated = TimedClientV2(), []
    for step in inputs:
        if isinstance(step, Receive):
            begun = [
                frame
                for id, turn in model.prompted.items()
                if turn in model.unanswered and id not in refused
                for frame in _beginning(turn.number)
            ]
            step = replace(step, frames=(*begun, *map(_from_agent, step.frames)))
        model.apply(step)
        restated.append(step)
    return restated


def for_agent(inputs: Sequence[AgentInput]) -> list[AgentInput]:
    return [
        replace(step, update=frames_v2.restated_update(step.update))
        if isinstance(step, Emit)
        else step
        for step in inputs
    ]


def _beginning(turn: int) -> Iterator[Json]:
    yield from (frames_v2.echo(turn), frames_v2.ack(turn), frames_v2.running())


def _from_agent(line: Json | str) -> Json | str:
    if "stopReason" in (result := member(line, "result", dict) or {}):
        return frames_v2.state("idle", **result)
    return frames_v2.restated(line)
