import json
import sys
from pathlib import Path

import click

from acp_turn_model.checker import Check, Counterexample
from acp_turn_model.language.rules import InvalidRule, require
from acp_turn_model.language.spec import Bounds, Spec
from acp_turn_tools.cli import check_report
from acp_turn_tools.cli.model_options import bounds_options, design_option, memory_option, progress
from acp_turn_tools.diagrams import storytelling
from acp_turn_tools.terminal import BadInput, file_errors, one_line, wrapped

SUFFIXES = (".mmd", ".svg", ".dot", ".json")


@click.command()
@design_option
@click.option("--list", "list_designs", is_flag=True, help="List the rejected designs.")
@bounds_options
@click.option(
    "--max-states",
    type=click.IntRange(1),
    metavar="N",
    help="Stop, without passing, beyond this many states.",
)
@memory_option
@click.option(
    "--property",
    "wanted",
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
    max_states: int | None,
    memory: int,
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
    if wanted:
        try:
            require("property", wanted, design.properties)
        except InvalidRule as error:
            raise BadInput(f"--property: {error}") from error

    check = Check(design, bounds, max_states=max_states, memory=memory, progress=progress())
    if not as_json:
        check_report.print_heading(design, bounds)
    story = None
    if design.base:  # The intended design is not expected to break, so it is looked over just once.
        story = check.first_story(wanted or design.breaks)
    else:
        check.report()
    story = story or check.first_story(wanted)
    if story and not as_json:
        check_report.print_story(story)
    report = check.report()
    if as_json:
        click.echo(json.dumps(check_report.as_json(report)))
    else:
        check_report.print_results(report, story)

    if story:
        for path in save:
            _save(story, path)
        if replay:
            _replay(story, to_stderr=as_json)
    elif save or replay:
        click.echo("There is no counterexample to save or replay.", err=True)
    sys.exit(0 if report.holds else 1)


def _list_designs() -> None:
    from acp_turn_model.v1.designs import rejected_designs

    for design in rejected_designs():
        click.echo(f"{click.style(design.name, bold=True)}  (breaks {design.breaks})")
        click.echo(wrapped(design.summary, 4))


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
