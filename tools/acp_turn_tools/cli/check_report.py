"""What `acp-turn check` prints, for a person or a program."""

from collections.abc import Mapping
from typing import Any

import click

from acp_turn_model.checker import Counterexample, Report
from acp_turn_model.language.rules import LEVEL_NAMES
from acp_turn_model.language.spec import Bounds, Spec
from acp_turn_tools.diagrams import storytelling
from acp_turn_tools.terminal import one_line, wrapped

MARKS = {True: ("holds", "green"), False: ("BROKEN", "red"), None: ("unknown", "yellow")}
MARGIN = 31
BOTH_NEW = "new client, new agent"
PAIRS = {  # for each choice of --old
    "agent": "new client, old agent",
    "client": "old client, new agent",
    "both": "old client, old agent",
}
OVERLAP_ADVICE = (
    "Only the first of the two is applied. To add to a rule, replace it, with `...` among the "
    "outputs. To take some of its cases, name it in `instead_of`."
)


def durations(design: Spec) -> str:
    return ", ".join(f"{name} {ms / 1000:g} s" for name, ms in design.durations._asdict().items())


def print_heading(design: Spec, bounds: Bounds, pair: str | None) -> None:
    lines = {
        "Design:": f"{design.name}. {design.summary}",
        "ACP:": f"v{design.protocol}" * (design.protocol > 1),
        "Peers:": pair,
        "Changes:": ", ".join(design.changed_rules),
        "Adds:": _additions(design),
        "Delays:": ", ".join(_held_back(design)),
    }
    for label, text in lines.items():
        if text:
            click.echo(wrapped(text, 9, label))
    for id, reason in design.waived.items():
        click.echo(wrapped(f"{id}. {reason}", 9, click.style("Waives:", fg="yellow")))
    counts = ", ".join(f"{name} {count}" for name, count in bounds._asdict().items())
    click.echo(f"Bounds:  {counts}; {durations(design)}")


def _additions(design: Spec) -> str:
    def parts(spec: Spec) -> dict[str, set[str]]:
        states = {f"{side}.{state}" for side, t in spec.machines.items() for state in t.states}
        return {"frames": set(spec.frames), "states": states, "steps": set(spec.steps)}

    built_in = parts(design.intended)
    added = {kind: sorted(names - built_in[kind]) for kind, names in parts(design).items()}
    return "; ".join(f"{kind} {', '.join(names)}" for kind, names in added.items() if names)


def _held_back(design: Spec) -> list[str]:
    """A pass says nothing of the runs that a design rules out, so the report names these steps."""
    intended = design.intended
    names = dict.fromkeys(step.procedure for step in intended.steps.values())
    return [n for n in names if design.procedures[n].guard != intended.procedures[n].guard]


def print_finding(condition: str, story: Counterexample | None, stopped: str | None) -> None:
    if story:
        click.secho("\nThe shortest story that gets there:\n", bold=True)
        click.echo("\n".join(storytelling.tell(story.design, story.moments)))
        click.secho(f"\n{wrapped(story.how, 5, '  =>')}", bold=True)
    elif stopped:
        click.echo(f"\nThe search did not finish, because {stopped}. It has shown nothing.")
    else:
        click.echo(f"\nNo run within these bounds makes `{one_line(condition)}` true.")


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
        if id == "no-overlap" and result.faults:
            click.echo(wrapped(OVERLAP_ADVICE, MARGIN))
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
        if report.bounds.are_narrow:
            click.echo("These bounds are below the default ones, so a rule may have gone untried.")
        waived = f", with {', '.join(report.design.waived)} waived" * bool(report.design.waived)
        click.echo(f"All {len(report.results)} properties hold within these bounds{waived}.")


def print_pairs(design: Spec, reports: Mapping[str, Report]) -> None:
    click.echo(f"\nWith old peers, which lack {', '.join(design.capabilities)}:\n")
    for pair, report in reports.items():
        word, colour = MARKS[False if report.broken else True if report.holds else None]
        why = ", ".join(report.broken) or (f"because {report.stopped}" if report.stopped else "")
        verdict = f"  {pair}  {click.style(word, fg=colour)}"
        click.echo(wrapped(why, 35, verdict) if why else verdict)
    click.echo()
    if failing := [old for old, pair in PAIRS.items() if pair in reports and reports[pair].broken]:
        click.echo(f"It breaks with an old peer. For that story, add --old {' or '.join(failing)}.")
    elif reports[BOTH_NEW].holds and not all(each.holds for each in reports.values()):
        click.echo("Not every pair was searched to the end. This is not a pass.")


def as_json(report: Report) -> dict[str, Any]:
    return {
        "holds": report.holds,
        "design": report.design.name,
        "protocol": report.design.protocol,
        "bounds": storytelling.bounds_as_json(report.bounds),
        "states": report.states,
        "further_states": 0,  # Programs may read this key, and `states` counts them all.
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
