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
            text = f"{property.text} [{LEVEL_NAMES[property.level]}]"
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
        click.echo(f"All {len(report.results)} properties hold within these bounds.")


def as_json(report: Report) -> dict[str, Any]:
    return {
        "holds": report.holds,
        "design": report.design.name,
        "bounds": storytelling.bounds_as_json(report.bounds),
        "states": report.states,
        "further_states": 0,
        "stopped": report.stopped,
        "warnings": report.warnings,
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
