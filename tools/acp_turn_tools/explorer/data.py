"""All that the page knows: each design's model, and the stories."""

import json
from functools import cache
from pathlib import Path

from acp_turn.rpc.framing import Json
from acp_turn_model import protocols
from acp_turn_model.checker import Check, Counterexample
from acp_turn_model.language.rules import LEVEL_NAMES
from acp_turn_model.language.spec import Spec
from acp_turn_tools.explorer.changes import changes
from acp_turn_tools.explorer.encoding import patch, sections

# Those of the designs that ship take seconds to find, so `generate` keeps them here.
COUNTEREXAMPLES = Path(__file__).with_name("counterexamples.json")


def model(chosen: Spec) -> Json:
    """The designs of `chosen`'s protocol. Each comes after the intended one that it changes."""
    protocol, sections_of = chosen.protocol, cache(sections)
    shelf, points = protocols.shelf(protocol), protocols.rejected_points(protocol)
    stored = json.loads(COUNTEREXAMPLES.read_bytes())[f"v{protocol}"]

    def entry(design: Spec, stories: list[Json], **particulars: object) -> Json:
        base = design.base and design.intended
        return {
            "name": design.name,
            "kind": "file" if base else "intended",
            "base": base and base.name,
            "beside": base and base.name,
            "summary": design.summary,
            "changes": changes(design),
            "stories": stories,
            "checked": "",
            "patch": patch(sections_of(design), sections_of(base) if base else {}),
        } | particulars

    def counterexample(name: str) -> list[Json]:
        return [stored[name] | {"point": points[name]}]

    rejected, gaps = shelf.rejected(), {each.name: each for each in shelf.folder("gaps")}
    designs = [entry(shelf.intended, [story._asdict() for story in protocols.stories(protocol)])]
    if chosen.intended is not shelf.intended:
        designs.append(entry(chosen.intended, []))
    opening = chosen.name
    if chosen.base and not any(_is_same(chosen, each) for each in (*rejected, *gaps.values())):
        opening += ".toml"  # A file may have the name of a design that ships.
        stories, checked = _checked(chosen)
        designs.append(entry(chosen, stories, name=opening, checked=checked))
    designs += [entry(each, counterexample(each.name), kind="rejected") for each in rejected]
    for name, gap in gaps.items():
        if mend := gaps.get(f"{name}-mended"):
            designs.append(entry(gap, counterexample(name), kind="gap", beside=mend.name))
            designs.append(entry(mend, [], kind="mend", beside=name))
    return {"protocol": protocol, "levels": LEVEL_NAMES, "designs": designs, "opening": opening}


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
