"""All that the page knows: the world's program, each design's rules, and the stories."""

import json
from pathlib import Path

from acp_turn.rpc.framing import Json
from acp_turn_model.checker import Counterexample, check
from acp_turn_model.language.rules import LEVEL_NAMES
from acp_turn_model.language.spec import DEFAULT_BOUNDS, Spec
from acp_turn_model.v1.designs import rejected_designs
from acp_turn_model.v1.properties import PROPERTIES
from acp_turn_model.v1.spec import INTENDED
from acp_turn_model.v1.stories import STORIES
from acp_turn_tools.export.tables import tables

SIDES = ("client", "agent")
BOUNDS = {"default": DEFAULT_BOUNDS}
# Those of the rejected designs take seconds to find, so `generate` keeps them here.
COUNTEREXAMPLES = Path(__file__).with_name("counterexamples.json")
# A broken design file can have millions of states, but its shortest stories come early.
STATE_LIMITS = (250_000, 2_000_000)


def model(chosen: Spec) -> Json:
    """The intended design comes first, and the page opens at `chosen`."""
    programs = {name: Program(INTENDED, bounds) for name, bounds in BOUNDS.items()}
    intended = tables(INTENDED)
    rejected = rejected_designs()
    stored = json.loads(COUNTEREXAMPLES.read_bytes())

    designs = [_design(INTENDED, INTENDED.name, [])]
    designs += [_design(each, each.name, [stored[each.name]]) for each in rejected]
    opening = chosen.name
    if chosen not in (INTENDED, *rejected):
        opening += ".toml"  # a file may have the name of a design that ships
        designs.insert(1, _design(chosen, opening, *_checked(chosen)))
    return {
        "functions": {name: vars(each) for name, each in programs["default"].functions.items()},
        "bounds": {name: program.settings for name, program in programs.items()},
        "steps": {name: step._asdict() for name, step in STEPS.items()},
        "frameNames": FRAME_NAMES,
        "tables": {side: intended[side] for side in SIDES},
        "levels": LEVEL_NAMES,
        "properties": PROPERTIES,
        "stories": [story._asdict() | {"bounds": "default"} for story in STORIES],
        "designs": designs,
        "opening": opening,
    }


def as_story(counterexample: Counterexample) -> Json:
    return {
        "name": counterexample.property,
        "title": f"Counterexample to {counterexample.property}",
        "bounds": next(name for name, each in BOUNDS.items() if each == counterexample.bounds),
        "path": counterexample.path,
        "breach": {"property": counterexample.property, "how": counterexample.how},
    }


def _design(design: Spec, name: str, counterexamples: list[Json], checked: str = "") -> Json:
    exported, changed = tables(design), design.changed_rules
    initial = World(design, DEFAULT_BOUNDS).initial
    return {
        "name": name,
        "summary": design.summary,
        "durations": exported["durations_ms"],
        "changed": changed,
        # An id stands for the intended rule, which keeps the page small.
        "rules": {
            side: [
                rule if rule["id"] in changed else rule["id"] for rule in exported[side]["rules"]
            ]
            for side in SIDES
        },
        "initial": {k: sorted(v) if isinstance(v, frozenset) else v for k, v in initial.items()},
        "counterexamples": counterexamples,
        "checked": checked,
    }


def _checked(design: Spec) -> tuple[list[Json], str]:
    """A design file's counterexamples, the one that it expects first, and the checker's verdict."""
    for limit in STATE_LIMITS:
        report = check(design, max_states=limit)
        results = report.results.values()
        found = [each for each in (*(r.counterexample for r in results), report.overflow) if each]
        if report.states <= limit or any(design.breaks in (None, c.property) for c in found):
            break
    found.sort(key=lambda each: (each.property != design.breaks, len(each.path)))

    verdict = ["The checker finds that every property holds."] if report.holds else []
    if broken := [result.id for result in results if result.holds is False]:
        verdict.append(f"The checker finds these broken: {', '.join(broken)}.")
    if report.stopped:
        verdict.append(f"The checker's search did not finish, because {report.stopped}.")
    verdict += [result.faults[0] for result in results if result.faults]
    return [as_story(each) for each in found], " ".join(verdict)
