import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import click

from acp_turn_model import protocols
from acp_turn_model.checker import Check, Counterexample
from acp_turn_model.language.rules import InvalidRule, require
from acp_turn_model.language.spec import Bounds, Spec
from acp_turn_tools.cli import check_report
from acp_turn_tools.cli.check_report import BOTH_NEW, PAIRS
from acp_turn_tools.cli.model_options import (
    bounds_options,
    design_option,
    require_changes,
)
from acp_turn_tools.cli.old_peers import OldPeers
from acp_turn_tools.cli.search_options import memory_option, progress
from acp_turn_tools.diagrams import storytelling
from acp_turn_tools.diagrams.saving import save_story, suffix_of
from acp_turn_tools.terminal import BadInput, one_line, wrapped


@click.command()
@design_option
@click.option("--list", "list_designs", is_flag=True, help="List the designs that ship.")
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
    type=click.Choice(list(PAIRS)),
    help="Check only the pair in which this peer lacks the design's capability.",
)
@click.option(
    "--save",
    type=click.Path(dir_okay=False, path_type=Path),
    multiple=True,
    help="Write the story to a .mmd, .svg, .dot, .json or .itf.json file. May be repeated.",
)
@click.option("--replay", is_flag=True, help="Play the counterexample against the reference.")
@click.option(
    "--to-the-end",
    is_flag=True,
    help="Once a story is told, decide every other property, however long that takes.",
)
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
    to_the_end: bool,
    as_json: bool,
    bounds: Bounds,
) -> None:
    """Explore every interleaving of client, agent, writer, wires and faults.

    Says of each property whether it holds, and tells the shortest story in which one does not.
    """
    if list_designs:
        _list_designs(design.protocol)
        return
    for path in save:
        suffix_of(path)
    require_changes(design)
    if old:
        if not design.rollout:
            raise BadInput(f"--old: no entry of {design.name} `needs` a capability")
        design = design.rollout[PAIRS[old]]
    if wanted is not None:
        if find is not None:
            raise BadInput("--find checks no property, so leave --property out")
        with _blaming("--property"):
            require("property", wanted, design.properties.keys() - design.waived)
    if find is not None:
        from acp_turn_model.designs.finding import seeking

        with _blaming("--find"):
            design = seeking(design, find)

    new_check = partial(Check, bounds=bounds, max_states=max_states, memory=memory)
    check = new_check(design, progress=progress())
    if not as_json:
        check_report.print_heading(design, bounds, PAIRS[old] if old else None)
    if find is not None:
        story = _find(check, find, as_json=as_json)
        passed = story is not None
    else:
        old_peers = OldPeers(design, new_check)
        try:
            story, passed = _check(check, old_peers, wanted, to_the_end=to_the_end, as_json=as_json)
        finally:
            old_peers.stop()
    if story:
        for path in save:
            save_story(story, path)
            click.echo(f"Saved {one_line(str(path))}", err=True)
        if replay:
            _replay(story, to_stderr=as_json)
    elif save or replay:
        click.echo("There is no story to save or replay.", err=True)
    sys.exit(0 if passed else 1)


@contextmanager
def _blaming(option: str) -> Iterator[None]:
    try:
        yield
    except InvalidRule as error:
        raise BadInput(f"{option}: {error}") from error


def _check(
    check: Check, old_peers: OldPeers, wanted: str | None, *, to_the_end: bool, as_json: bool
) -> tuple[Counterexample | None, bool]:
    """Each part of the report is printed as soon as it is known."""
    design = check.spec
    if not design.base:  # The intended design holds, so looking for an early story only costs time.
        check.report()
    story = check.first_story(wanted or design.breaks) or check.first_story(wanted)
    if story and not as_json:
        check_report.print_story(story)
        if not to_the_end:
            check.give_up_if_large("a fault is found, and the rest is long (see --to-the-end)")
    reports = {BOTH_NEW: check.report()}
    if not as_json:
        check_report.print_results(reports[BOTH_NEW], story)
    if check.interrupted:
        old_peers.stop()
    reports |= old_peers.reports()

    passed = all(each.holds for each in reports.values())
    if as_json:
        pairs = {pair: check_report.as_json(each) for pair, each in reports.items()}
        rollout = {"holds": passed, "pairs": pairs} if design.rollout else {}
        click.echo(json.dumps(pairs[BOTH_NEW] | rollout))
        return story, passed
    if design.rollout:
        check_report.print_pairs(design, reports)
    if passed and design.base:
        click.echo("To see what the design changes, run `acp-turn diff` with the same --design.")
    return story, passed


def _find(check: Check, condition: str, *, as_json: bool) -> Counterexample | None:
    from acp_turn_model.designs.finding import GOAL

    story = check.first_story(GOAL)
    stopped = None if story else check.stopped
    if as_json:
        found = True if story else None if stopped else False
        told = story and storytelling.as_json(story)
        click.echo(json.dumps({"found": found, "stopped": stopped, "story": told}))
    else:
        check_report.print_finding(condition, story, stopped)
    return story


def _list_designs(protocol: int) -> None:
    shelf = protocols.shelf(protocol)
    for design in (*shelf.rejected(), *shelf.folder("gaps")):
        fate = f"breaks {design.breaks}" if design.breaks else "holds"
        click.echo(f"{click.style(design.name, bold=True)}  ({fate})")
        click.echo(wrapped(design.summary, 4))


def _replay(counterexample: Counterexample, *, to_stderr: bool) -> None:
    from acp_turn_tools.lockstep.counterexample import compare

    click.secho("\nThe same story, played against the reference:\n", bold=True, err=to_stderr)
    for line in compare(counterexample):
        click.echo(f"  {one_line(line)}", err=to_stderr)
