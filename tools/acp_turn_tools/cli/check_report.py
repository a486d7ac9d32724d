"""What `acp-turn check` prints, for a person or a program."""

from typing import Any

import click

from acp_turn_model.checker import Counterexample, Report
from acp_turn_model.language.rules import LEVEL_NAMES
from acp_turn_model.language.spec import Bounds, Spec
from acp_turn_tools.diagrams import storytelling
from acp_turn_tools.terminal import wrapped

MARKS = {True: ("holds", "green"), False: ("BROKEN", "red"), None: ("unknown", "yellow")}
MARGIN = 31


def durations(design: Spec) -> str:
    return ", ".join(f"{name} {ms / 1000:g} s" for name, ms in design.durations._asdict().items())


def print_heading(design: Spec, bounds: Bounds) -> None:
    click.echo(wrapped(f"{design.name}. {design.summary}", 9, "Design:"))
    if design.changed_rules:
        click.echo(wrapped(", ".join(design.changed_rules), 9, "Changes:"))
    intended = design.intended
    added = {
        "frame": design.frames.keys() - intended.frames.keys(),
        "state": {
            s
            for side, t in design.machines.items()
            for s in t.states.keys() - intended.machines[side].states.keys()
        },
        "step": design.steps.keys() - intended.steps.keys(),
    }
    if parts := [f"{kind}s {', '.join(sorted(names))}" for kind, names in added.items() if names]:
        click.echo(wrapped("; ".join(parts), 9, "Adds:"))
    for id, reason in design.waived.items():
        click.echo(wrapped(f"{id}. {reason}", 9, click.style("Waives:", fg="yellow")))
    counts = ", ".join(f"{name} {count}" for name, count in bounds._asdict().items())
    click.echo(f"Bounds:  {counts}; {durations(design)}")


def print_story(story: Counterexample) -> None:
    click.secho(f"\nThe shortest story that breaks {story.property}:\n", bold=True)
    click.echo("\n".join(storytelling.tell(story.design, story.moments)))
    click.secho(f"\n{wrapped(story.how, 5, '  =>')}", fg="red", bold=True)
    if story.property == "within-budget":
        click.echo(f"     Here the durations are: {durations(story.design)}.")
    click.echo()


def print_results(report: Report, told: Counterexample | None) -> None:
    """Where something is broken, what holds gets only a count, so that the story stays in view."""
    click.echo(f"States:  {report.states:,}\n")
    for id, result in report.results.items():
        if result.holds is False or not report.broken:
            word, colour = MARKS[result.holds]
            property = report.design.properties[id]
            own = id not in report.design.intended.properties
            text = f"{property.text} [{'this design' if own else LEVEL_NAMES[property.level]}]"
            click.echo(wrapped(text, MARGIN, f"{click.style(word.ljust(8), fg=colour)} {id}"))
        for fault in result.faults:
            click.secho(wrapped(fault, MARGIN), fg="red")
    for warning in report.warnings:
        click.echo(wrapped(warning, 9, click.style("Warning:", fg="yellow")))
    click.echo()

    if report.stopped:
        click.echo(f"The search did not finish, because {report.stopped}. This is not a pass.")
    if report.broken:
        held = sum(bool(result.holds) for result in report.results.values())
        rest = "" if report.stopped else f" The other {held} hold."
        click.echo(wrapped(f"Broken: {', '.join(report.broken)}.{rest}", 0))
    others = [
        id for id, r in report.results.items() if r.tell and (not told or id != told.property)
    ]
    if others:
        click.echo(wrapped(f"For another story, add --property {' or '.join(others)}.", 0))
    if report.holds:
        waived = f", with {', '.join(report.design.waived)} waived" * bool(report.design.waived)
        click.echo(f"All {len(report.results)} properties hold within these bounds{waived}.")


def print_pair(pair: str, report: Report) -> None:
    word, colour = MARKS[False if report.broken else True if report.holds else None]
    why = ", ".join(report.broken) or (f"because {report.stopped}" if report.stopped else "")
    click.echo(
        wrapped(why, 35, f"  {pair}  {click.style(word, fg=colour)}")
        if why
        else f"  {pair}  {click.style(word, fg=colour)}"
    )


def as_json(report: Report) -> dict[str, Any]:
    return {
        "holds": report.holds,
        "design": report.design.name,
        "bounds": storytelling.bounds_as_json(report.bounds),
        "states": report.states,
        "further_states": 0,
        "stopped": report.stopped,
        "warnings": report.warnings,
        "waived": dict(report.design.waived),
        "properties": [
            {
                "id": id,
                "text": report.design.properties[id].text,
                "level": report.design.properties[id].level,
                "holds": each.holds,
                "counterexample": each.counterexample and storytelling.as_json(each.counterexample),
                "faults": each.faults,
            }
            for id, each in report.results.items()
        ],
    }
