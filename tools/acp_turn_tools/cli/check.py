import json
import sys
import textwrap
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from acp_turn_model.checker import MAX_STATES, Counterexample, Report, check
from acp_turn_model.checker.search import Search
from acp_turn_model.language.spec import Bounds, Spec
from acp_turn_model.v1.properties import PROPERTIES
from acp_turn_model.v1.spec import INTENDED
from acp_turn_tools.cli.model_options import bounds_options, design_option
from acp_turn_tools.diagrams import storytelling
from acp_turn_tools.terminal import BadInput, file_errors, one_line

SUFFIXES = (".mmd", ".svg", ".dot", ".json")
MARKS = {True: ("holds", "green"), False: ("BROKEN", "red"), None: ("unknown", "yellow")}


@click.command()
@design_option
@click.option("--list", "list_designs", is_flag=True, help="List the rejected designs.")
@bounds_options
@click.option(
    "--max-states",
    type=click.IntRange(1),
    default=MAX_STATES,
    show_default=True,
    metavar="N",
    help="Stop, without passing, beyond this many states.",
)
@click.option(
    "--property",
    "wanted",
    type=click.Choice(list(PROPERTIES)),
    metavar="ID",
    help="Tell, save and replay this property's counterexample. The default is the shortest.",
)
@click.option(
    "--save",
    type=click.Path(dir_okay=False, path_type=Path),
    multiple=True,
    help="Write the counterexample to a .mmd, .svg, .dot or .json file. May be repeated.",
)
@click.option("--replay", is_flag=True, help="Play the counterexample against the reference.")
@click.option("--json", "as_json", is_flag=True, help="Print the report as one JSON object.")
def command(
    design: Spec,
    list_designs: bool,
    max_states: int,
    wanted: str | None,
    save: tuple[Path, ...],
    replay: bool,
    as_json: bool,
    bounds: Bounds,
) -> None:
    """Explore every interleaving of client, agent, writer, wires and faults.

    Says of each property whether it holds, and tells the shortest story in which one does not.
    """
    if list_designs:
        _list_designs()
        return
    for path in save:
        if path.suffix not in SUFFIXES:
            raise BadInput(f"{path}: --save takes a file that ends in {', '.join(SUFFIXES)}")

    report = check(design, bounds, max_states=max_states, progress=_progress())
    counterexample = _choose(report, wanted)
    if as_json:
        click.echo(json.dumps(_as_json(report)))
    else:
        _print_report(report, counterexample)

    if counterexample:
        for path in save:
            _save(counterexample, path)
        if replay:
            _replay(counterexample, to_stderr=as_json)
    elif save or replay:
        click.echo("There is no counterexample to save or replay.", err=True)
    sys.exit(0 if report.holds else 1)


def _list_designs() -> None:
    from acp_turn_model.v1.designs import rejected_designs

    for design in rejected_designs():
        click.echo(f"{click.style(design.name, bold=True)}  (breaks {design.breaks})")
        click.echo(_wrapped(design.summary, 4))


def _progress() -> Callable[[Search], None]:
    start = shown = time.monotonic()

    def show(search: Search) -> None:
        nonlocal shown
        if (now := time.monotonic()) - shown >= 2:
            shown = now
            line = f"{now - start:.0f} s: {search.states:,} states, {len(search.levels)} steps deep"
            if search.broken:
                line += f"; {', '.join(search.broken)} broken (Ctrl-C tells the story now)"
            click.echo(line, err=True)

    return show


def _choose(report: Report, wanted: str | None) -> Counterexample | None:
    found = {id: each.counterexample for id, each in report.results.items() if each.counterexample}
    if wanted:
        return found.get(wanted)
    if report.design.breaks in found:
        return found[report.design.breaks]
    return min(found.values(), key=lambda each: len(each.path), default=report.overflow)


def _wrapped(text: str, indent: int, first: str = "") -> str:
    margin = " " * indent
    lines = textwrap.fill(one_line(text), 100, initial_indent=margin, subsequent_indent=margin)
    return first + lines[len(click.unstyle(first)) :]


def _print_report(report: Report, counterexample: Counterexample | None) -> None:
    design, bounds, results = report.design, report.bounds, report.results.values()
    click.echo(_wrapped(f"{design.name}. {design.summary}", 9, "Design:"))
    if design.changed_rules:
        click.echo(_wrapped(", ".join(design.changed_rules), 9, "Changes:"))
    elif design is not INTENDED and design.durations == INTENDED.durations:
        click.echo("Changes: none. This file leaves the intended design as it is.")
    times = ", ".join(f"{name} {ms / 1000:g} s" for name, ms in design.durations._asdict().items())
    click.echo(
        f"Bounds:  turns {bounds.turns}, tools {bounds.tools}, permissions {bounds.permissions}, "
        f"slots {bounds.slots}{', everything' if bounds.all_frames else ''}; {times}\n"
        f"States:  {report.states:,}, and {report.further_states:,} for every cause and frame\n"
    )
    for id, text in PROPERTIES.items():
        result = report.results.get(id)
        word, colour = MARKS[result.holds] if result else ("skipped", "yellow")
        text = text if result else "It needs at least the default bounds."
        click.echo(_wrapped(text, 31, f"{click.style(word.ljust(8), fg=colour)} {id}"))
        for fault in result.faults if result else ():
            click.secho(_wrapped(fault, 31), fg="red")

    if counterexample:
        click.secho(f"\nThe shortest story that breaks {counterexample.property}:\n", bold=True)
        click.echo("\n".join(storytelling.tell(counterexample)))
        click.secho(f"\n{_wrapped(counterexample.how(), 5, '  =>')}", fg="red", bold=True)
        if counterexample.property == "within-budget":
            click.echo(f"     Here the durations are: {times}.")
    click.echo()
    if report.stopped:
        click.echo(f"The search did not finish, because {report.stopped}. This is not a pass.")
    if broken := [result.id for result in results if result.holds is False]:
        click.echo(f"Broken: {', '.join(broken)}.")
    if others := [r.id for r in results if r.counterexample not in (None, counterexample)]:
        click.echo(f"For another story, add --property {' or '.join(others)}.")
    if report.holds:
        click.echo(f"All {len(results)} properties hold within these bounds.")


def _as_json(report: Report) -> dict[str, Any]:
    return {
        "holds": report.holds,
        "design": report.design.name,
        "bounds": report.bounds._asdict(),
        "states": report.states,
        "further_states": report.further_states,
        "stopped": report.stopped,
        "properties": [
            {
                "id": id,
                "text": PROPERTIES[id],
                "holds": each.holds,
                "counterexample": each.counterexample and storytelling.as_json(each.counterexample),
                "faults": each.faults,
            }
            for id, each in report.results.items()
        ],
    }


def _replay(counterexample: Counterexample, *, to_stderr: bool) -> None:
    from acp_turn_tools.lockstep.counterexample import compare

    click.secho("\nThe same story, played against the reference:\n", bold=True, err=to_stderr)
    for line in compare(counterexample):
        click.echo(f"  {one_line(line)}", err=to_stderr)


def _save(counterexample: Counterexample, path: Path) -> None:
    from acp_turn_tools.diagrams.sequence import save
    from acp_turn_tools.diagrams.story_diagram import counterexample_sequence

    if path.suffix == ".json":
        with file_errors():
            path.write_text(json.dumps(storytelling.as_json(counterexample), indent=2) + "\n")
    else:
        save(counterexample_sequence(counterexample), path)
    click.echo(f"Saved {one_line(str(path))}", err=True)
