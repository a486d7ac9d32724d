import json
import sys
from collections.abc import Callable
from pathlib import Path

import click

from acp_turn_model.checker import Check, Counterexample
from acp_turn_model.language.rules import InvalidRule, require
from acp_turn_model.language.spec import Bounds, Spec
from acp_turn_tools.cli import check_report
from acp_turn_tools.cli.model_options import (
    bounds_options,
    design_option,
    memory_option,
    progress,
    require_changes,
)
from acp_turn_tools.diagrams import storytelling
from acp_turn_tools.terminal import BadInput, file_errors, one_line, wrapped

SUFFIXES = (".mmd", ".svg", ".dot", ".json")
PAIRS = {
    "neither": "new client, new agent",
    "agent": "new client, old agent",
    "client": "old client, new agent",
    "both": "old client, old agent",
}
OLD = ("agent", "client", "both")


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
    "--find",
    metavar="CONDITION",
    help="Only tell the shortest story that makes this true. Exits 1 if none does.",
)
@click.option(
    "--old",
    type=click.Choice(OLD),
    help="Check only the pair in which this peer lacks the design's capability.",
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
    find: str | None,
    old: str | None,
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
            require("property", wanted, design.properties.keys() - design.waived)
        except InvalidRule as error:
            raise BadInput(f"--property: {error}") from error

    require_changes(design)
    if old:
        if not design.rollout:
            raise BadInput(f"--old: no rule of {design.name} `needs` a capability")
        design = design.rollout[PAIRS[old]]

    def start(spec: Spec) -> Check:
        return Check(spec, bounds, max_states=max_states, memory=memory, progress=progress())

    if find is not None:
        story, passed = _find(start(_seeking(design, find)), find, as_json=as_json)
    else:
        story, passed = _check(start, design, wanted, as_json=as_json)
    if story:
        for path in save:
            _save(story, path)
        if replay:
            _replay(story, to_stderr=as_json)
    elif save or replay:
        click.echo("There is no story to save or replay.", err=True)
    sys.exit(0 if passed else 1)


def _check(
    start: Callable[[Spec], Check], design: Spec, wanted: str | None, *, as_json: bool
) -> tuple[Counterexample | None, bool]:
    check = start(design)
    if not as_json:
        check_report.print_heading(design, check.bounds)
    if not design.base:  # It is not expected to break, so it is not watched round by round.
        check.report()
    story = check.first_story(wanted or design.breaks) or check.first_story(wanted)
    if story and not as_json:
        check_report.print_story(story)
    reports = {PAIRS["neither"]: (report := check.report())}
    if not as_json:
        check_report.print_results(report, story)
    if design.rollout and not as_json:
        click.echo(f"\nWith old peers, which lack {', '.join(design.capabilities)}:\n")
        check_report.print_pair(PAIRS["neither"], report)
    for pair, spec in design.rollout.items() if not check.interrupted else ():
        reports[pair] = (its_check := start(spec)).report()
        if not as_json:
            check_report.print_pair(pair, reports[pair])
        if its_check.interrupted:
            break

    passed = all(each.holds for each in reports.values())
    if as_json:
        pairs = {pair: check_report.as_json(each) for pair, each in reports.items()}
        rollout = {"holds": passed, "pairs": pairs} if design.rollout else {}
        click.echo(json.dumps(pairs[PAIRS["neither"]] | rollout))
    elif failing := [old for old in OLD if PAIRS[old] in reports and reports[PAIRS[old]].broken]:
        click.echo(f"\nFor the story with an old peer, add --old {' or '.join(failing)}.")
    elif passed and design.base:
        click.echo("To see what the design changes, run `acp-turn diff` with the same --design.")
    return story, passed


def _seeking(design: Spec, condition: str) -> Spec:
    from acp_turn_model.designs.finding import seeking

    try:
        return seeking(design, condition)
    except InvalidRule as error:
        raise BadInput(f"--find: {error}") from error


def _find(check: Check, condition: str, *, as_json: bool) -> tuple[Counterexample | None, bool]:
    story = check.first_story("")
    stopped = None if story else check.stopped
    if as_json:
        found = True if story else None if stopped else False
        told = story and storytelling.as_json(story)
        click.echo(json.dumps({"found": found, "stopped": stopped, "story": told}))
        return story, bool(story)
    check_report.print_heading(check.spec, check.bounds)
    if story:
        click.secho("\nThe shortest story that gets there:\n", bold=True)
        click.echo("\n".join(storytelling.tell(story.design, story.moments)))
        click.secho(f"\n{wrapped(story.how, 5, '  =>')}", bold=True)
    elif stopped:
        click.echo(f"\nThe search did not finish, because {stopped}. It has shown nothing.")
    else:
        click.echo(f"\nNo run within these bounds makes `{one_line(condition)}` true.")
    return story, bool(story)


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
