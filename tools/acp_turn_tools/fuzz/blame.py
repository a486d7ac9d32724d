"""Names the rule behind the first difference between two views, from the model's run."""

from fnmatch import fnmatchcase
from itertools import pairwise
from typing import Any

from acp_turn_model.timed.agent import OPTIONAL_COUNTS
from acp_turn_model.timed.client import TimedClient
from acp_turn_model.timed.script import Json
from acp_turn_tools.findings import Finding
from acp_turn_tools.fuzz.sides import Script, Side
from acp_turn_tools.lockstep.lockstep import Lockstep
from acp_turn_tools.vectors.difference import Difference, contrast, differences
from acp_turn_tools.vectors.provenance import provenance

# What the wire and the caller see comes first, since the rest of a view only explains it.
LEADING_KEYS = ("frames", "outcomes", "engines")

# For a difference under one of these keys, the latest id of the run that fits a pattern.
BEHIND_KEY = {
    "totalTokens": ("P-agent-total",),
    **dict.fromkeys(OPTIONAL_COUNTS, ("P-agent-optional-counts",)),
    "usage": ("P-agent-*usage",),
    "engine_running": ("P-agent-engine-running", "P-agent-snapshot"),
    "last_stop_reason": ("A-*cancel", "A-stopped", "A-abandon", "A-cause-*", "P-agent-snapshot"),
    "child_causes": ("P-agent-depth", "P-agent-child-*", "P-agent-limit*"),
    "told_to_stop": ("A-*cancel*",),
}


def finding_for(side: Side, played: Script, lockstep: Lockstep, place: str) -> Finding:
    expected, seen = lockstep.views()
    leading = {key: expected[key] for key in LEADING_KEYS if key in expected}
    difference = next(differences(leading | expected, seen))
    rule = _rule(played, lockstep, difference, seen)
    if difference.path[0] == "frames" and len(difference.path) > 2:  # A part alone says little.
        index = int(difference.path[1])
        allowed, found = contrast(expected["frames"][index], seen["frames"][index])
    else:
        allowed, found = contrast(*map(_in_short, difference[1:]))
    place = f"{place}, {difference.place}"
    return Finding.of(rule, side.name, found, allowed, place, protocol=lockstep.model.protocol)


def _in_short(value: Any) -> Any:
    """A turn that should not have ended, or should have, needs only how it did."""
    if isinstance(value, dict) and "verdict" in value:
        return {key: value.get(key) for key in ("verdict", "stop_condition", "elapsed_s")}
    return value


def _rule(played: Script, lockstep: Lockstep, difference: Difference, seen: Json) -> str:
    model, path = lockstep.model, difference.path
    if path[0] == "caps":
        return "P-cap-defaults"
    if isinstance(model, TimedClient):
        if path[0] == "outcomes" and len(path) > 2:
            index = int(path[1])
            choice = _behind_the_choice(model, index, seen["outcomes"][index])
            return choice or _behind_outcome(played, difference)
        if rule := _behind_a_time(played, model, difference):
            return rule
    else:
        for key in reversed(path):
            patterns = BEHIND_KEY.get(str(key), ())
            for id in reversed(model.used):
                if any(fnmatchcase(id, pattern) for pattern in patterns):
                    return id
    if path[0] == "frames" and len(path) > 1 and len(seen["frames"]) <= len(model.written):
        return model.written[int(path[1])][1].rests_on[0]
    if lockstep.newly_used:
        return lockstep.newly_used[0]
    if _responses(seen["frames"]) > _responses(model.view()["frames"]):
        return "ACP-respond"
    return model.used[-1] if model.used else "P-message"


def _behind_a_time(played: Script, model: TimedClient, difference: Difference) -> str | None:
    """The rule that timed a cancel or the end of a turn, if that is what differs."""

    def time_of(value: Any) -> float | None:
        match difference.path, value:
            case ("frames", _, "at"), _:
                return float(value)
            case ("frames", *_), {"at": at, "frame": {"method": "session/cancel"}}:
                return float(at)
            case ("outcomes", int(index)), {"elapsed_s": float(elapsed) | int(elapsed)}:
                turn = model.turns.get(index + 1)
                return turn.options.at + 1000 * elapsed if turn else None
        return None

    due, seen = map(time_of, difference[1:])
    if not model.turns or due is seen is None:
        return None
    return provenance(played.inputs, **played.options).timeline.behind(due, seen)


def _responses(written: list[Json]) -> int:
    return sum("method" not in each["frame"] for each in written)


def _behind_the_choice(model: TimedClient, index: int, outcome: Json) -> str | None:
    """In v2, another stop reason is a sign of another idle, so name the rule that chose ours."""
    stop_reason = model.view()["outcomes"][index]["stop_reason"]
    if model.turns[index + 1].evidence.answer.kind == "none":
        return None
    for before, rule in reversed([*pairwise(model.machine.fired)]):
        if any(output.startswith("raise_answer") for output in rule.outputs):
            chooser = before if "raise_ending doubted" in before.outputs else rule
            return None if outcome.get("stop_reason") == stop_reason else chooser.id
    return None


def _behind_outcome(played: Script, difference: Difference) -> str:
    _, index, *path = difference.path
    run = provenance(played.inputs, **played.options)
    return run.blame(int(index) + 1, difference._replace(path=tuple(path)))
