"""All that the page knows: each design's model, and the stories."""

import json
from functools import cache
from pathlib import Path

from acp_turn.rpc.framing import Json
from acp_turn_model.checker import Check, Counterexample
from acp_turn_model.language.rules import LEVEL_NAMES
from acp_turn_model.language.spec import Spec
from acp_turn_model.v1.designs import rejected_designs
from acp_turn_model.v1.spec import INTENDED
from acp_turn_model.v1.stories import REJECTED_POINTS, STORIES
from acp_turn_tools.explorer.changes import changes
from acp_turn_tools.explorer.encoding import patch, sections

# Those of the rejected designs take seconds to find, so `generate` keeps them here.
COUNTEREXAMPLES = Path(__file__).with_name("counterexamples.json")


def model(chosen: Spec) -> Json:
    """A design comes after the intended one that it changes. The page opens at `chosen`."""
    sections_of = cache(sections)

    def entry(design: Spec, name: str, stories: list[Json], checked: str = "") -> Json:
        base = design.base and design.intended
        return {
            "name": name,
            "base": base and base.name,
            "summary": design.summary,
            "changes": changes(design),
            "stories": stories,
            "checked": checked,
            "patch": patch(sections_of(design), sections_of(base) if base else {}),
        }

    rejected, stored = rejected_designs(), json.loads(COUNTEREXAMPLES.read_bytes())
    designs = [entry(INTENDED, INTENDED.name, [story._asdict() for story in STORIES])]
    if chosen.intended is not INTENDED:
        designs.append(entry(chosen.intended, chosen.intended.name, []))
    opening = chosen.name
    if chosen.base and not any(_is_same(chosen, each) for each in rejected):
        opening += ".toml"  # A file may have the name of a design that ships.
        designs.append(entry(chosen, opening, *_checked(chosen)))
    for each in rejected:
        story = stored[each.name] | {"point": REJECTED_POINTS.get(each.name)}
        designs.append(entry(each, each.name, [story]))
    return {"levels": LEVEL_NAMES, "designs": designs, "opening": opening}


def as_story(counterexample: Counterexample) -> Json:
    return {
        "name": counterexample.property,
        "title": f"Counterexample to {counterexample.property}",
        "path": counterexample.path,
        "breach": {"property": counterexample.property, "how": counterexample.how},
    }


def _is_same(first: Spec, second: Spec) -> bool:
    return first.name == second.name and vars(first) == vars(second)


def _checked(design: Spec) -> tuple[list[Json], str]:
    """A design file's first counterexample, if it has one, and the checker's verdict."""
    check = Check(design)
    if story := (design.breaks and check.first_story(design.breaks)) or check.first_story():
        return [as_story(story)], (
            f"The checker finds that this design breaks {story.property}. "
            "`acp-turn check` lists all that it breaks."
        )
    report = check.report()
    verdict = ["The checker finds that every property holds."] if report.holds else []
    if report.broken:
        verdict.append(f"The checker finds these broken: {', '.join(report.broken)}.")
    if report.stopped:
        verdict.append(f"The checker's search did not finish, because {report.stopped}.")
    if design.rollout:
        verdict.append("Only `acp-turn check` tries this design with an old peer.")
    verdict += [result.faults[0] for result in report.results.values() if result.faults]
    return [], " ".join(verdict)
