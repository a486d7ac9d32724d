"""Compares what the adapter printed for a turn with what the model's run gives."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from itertools import pairwise
from typing import Any

from pydantic import BaseModel

from acp_turn.client.outcome import Cost, Error, Outcome, ToolCall, Usage
from acp_turn.rpc.framing import Json
from acp_turn_model.timed import script
from acp_turn_model.timed.frames import prompt_id
from acp_turn_model.timed.reading import message_in
from acp_turn_tools.conformance.client.case import Case, DueTurn
from acp_turn_tools.conformance.client.play import Play
from acp_turn_tools.conformance.client.wording import Fault
from acp_turn_tools.lockstep.matching import fits
from acp_turn_tools.vectors.difference import Difference, contrast, differences, quote

ELAPSED_MARGIN_S = 1  # The runner's own clock judges the time. This is for a wrong unit or start.
PARTS: dict[str, type[BaseModel]] = {
    "usage": Usage,
    "cost": Cost,
    "error": Error,
    "tool_calls": ToolCall,
}
FROM_AN_ENDING = ("verdict", "stop_condition", "stop_reason", "cause", "usage", "usage_source")
# What each other member of a turn's line rests on.
RULE_FOR_MEMBER = {
    "delivered": "P-callback-order",
    "undelivered": "P-undelivered",
    "late_frames": "C-late-update",
    "late_dropped": "P-cap-passed",
    "late_usage": "P-late-usage",
    "skipped_lines": "P-skipped-lines",
}


def wrong_outcome(case: Case, play: Play, due: DueTurn) -> list[Fault]:
    if not due.expected.outcome or due.number not in play.adapter.reports:
        return []
    features, place = play.adapter.features or [], f"turn {due.number}"
    expected = _expected_outcome(case, due, features)
    first = play.adapter.reports[due.number][1]["outcome"] or {}
    found = _faults(expected, first, lambda each: _blame(case, due, first, each), place)
    if "full_outcome" in features:
        found += _wrong_elapsed(play, due, first.get("elapsed_s"))
    if found or not (final := play.adapter.final_reports.get(due.number)):
        return found
    place += ", after the close"
    change = "C-late-update" if "C-late-update" in case.vector.covers else "C-disconnect"
    found = _faults(expected, final["outcome"] or {}, lambda _: change, place)
    members = _other_members(case, due, features)
    if "skipped_lines" not in final:  # A client may keep that count to its logs.
        members.pop("skipped_lines", None)
    return found + _faults(members, final, lambda each: RULE_FOR_MEMBER[str(each.path[0])], place)


def unknown_keys(play: Play) -> list[str]:
    """They fail no case, but one is often a misspelling of the key that a finding misses."""
    outcomes = [line["outcome"] or {} for _, line in play.adapter.reports.values()]
    notes = [note for each in outcomes for note in _unknown(each, [*Outcome.model_fields], "")]
    for key, kind in PARTS.items():
        for part in (each.get(key) for each in outcomes):
            for each in part if isinstance(part, list) else [part]:
                notes += _unknown(each, [*kind.model_fields], f"{key}.")
    return list(dict.fromkeys(notes))


def _unknown(value: Any, known: list[str], prefix: str) -> Iterator[str]:
    for key in value if isinstance(value, dict) else ():
        if key not in known:
            hint = "".join(f" Is it {each}?" for each in get_close_matches(key.lower(), known, 1))
            yield f"The outcome has the unknown key {quote(prefix + key)}.{hint}"


def _expected_outcome(case: Case, due: DueTurn, features: list[str]) -> Json:
    expected = dict(due.expected.outcome or {})
    if "full_outcome" in features:
        whole = case.model.turns[due.number].outcome or {}
        expected |= {key: whole[key] for key in ("tool_calls", "undelivered_updates")}
        expected = {"dropped_text_chars": 0, "dropped_tool_updates": 0} | expected
    if "cost" in features:
        expected |= {
            key: (case.model.turns[due.number].outcome or {})[key] for key in ("cost", "meta")
        }
    del expected["elapsed_s"]
    # Whether a handler that waits is left behind depends on the language.
    is_certain = case.handler == "none" and "full_outcome" in features
    if not (is_certain or case.handler == "resists" or "stops_handlers" in case.needs):
        del expected["abandoned_tasks"]
    return expected


def _other_members(case: Case, due: DueTurn, features: list[str]) -> Json:
    model = case.model
    members: Json = {}
    turn = model.turns[due.number]
    if turn.options.on_update != "absent":
        delivered = model.updates.get(due.number, [])[: turn.delivered]
        members |= {"delivered": delivered, "undelivered": turn.undelivered}
    if "late_evidence" not in features or case.quirk == "flood":
        return members
    reads = [step for step in case.inputs if isinstance(step, script.Receive)]
    lines = [line for step in reads for line in step.frames if str(line).strip()]
    late: Json = {
        "late_frames": model.late_frames[1 + list(model.turns).index(due.number)],
        "late_usage": turn.late_usage,
    }
    if case.vector.caps:
        late["late_dropped"] = model.late_dropped[1 + list(model.turns).index(due.number)]
    if model.output_open:  # Else some lines are never read.
        late["skipped_lines"] = sum(message_in(line) is None for line in lines)
    return members | late


def _blame(case: Case, due: DueTurn, outcome: Json, difference: Difference) -> str:
    if str(difference.path[0]).startswith("dropped_"):
        return "P-evidence-dropped"
    if difference.path[-1] == "display_status":
        return "ACP-show-cancelled"
    if difference.path[0] in FROM_AN_ENDING and _trusts_a_doubted_idle(case, due, outcome):
        return "C-doubted-idle"
    return case.model.blame(due.number, difference)


def _trusts_a_doubted_idle(case: Case, due: DueTurn, outcome: Json) -> bool:
    rules = [step.rule for step in case.model.steps if step.turn == due.number]
    is_doubted = ("C-doubted-idle", "C-ending") in pairwise(rules)
    return is_doubted and outcome.get("stop_reason") is not None


def _wrong_elapsed(play: Play, due: DueTurn, seen: Any) -> list[Fault]:
    """A busy machine delays the submission and the report, so the runner knows only two bounds."""
    longest = play.adapter.reports[due.number][0] - play.submitted[due.number]
    prompts = (each for each in play.heard if fits({"id": prompt_id(due.number)}, each.frame))
    began_by = next((play.ms(each.time) for each in prompts), due.at)
    shortest = max(0, due.at - began_by) / 1000
    if (
        type(seen) in (int, float)
        and shortest - ELAPSED_MARGIN_S <= seen <= longest + ELAPSED_MARGIN_S
    ):
        return []
    allowed = f"elapsed_s from {shortest:.3f} to {longest:.3f}"
    return [Fault("P-outcome", f"elapsed_s {quote(seen)}", allowed, f"turn {due.number}")]


def _faults(
    expected: Json, seen: Json, blame: Callable[[Difference], str], place: str
) -> list[Fault]:
    """One fault for each rule, with the first difference under each key."""
    by_rule: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for key, value in expected.items():
        if first := next(differences(value, seen.get(key), (key,)), None):
            wanted, got = contrast(first.expected, first.seen)
            by_rule[blame(first)].append((f"{first.place} {got}", f"{first.place} {wanted}"))
    return [
        Fault(rule, ", ".join(got for got, _ in pairs), ", ".join(ok for _, ok in pairs), place)
        for rule, pairs in by_rule.items()
    ]
