import json
import sys

import click

from acp_turn_model.checker import limits
from acp_turn_model.checker.difference import Comparison, Difference
from acp_turn_model.language.composition import model_of
from acp_turn_model.language.interpreter import Moment
from acp_turn_model.language.spec import Bounds, Spec
from acp_turn_tools.cli.check_report import durations
from acp_turn_tools.cli.model_options import (
    bounds_options,
    design_protocol_option,
    load,
    load_option,
    require_changes,
)
from acp_turn_tools.cli.search_options import memory_option, progress
from acp_turn_tools.diagrams import storytelling
from acp_turn_tools.terminal import one_line, wrapped


@click.command()
@click.option(
    "--design",
    metavar="NAME|FILE",
    required=True,
    callback=load_option,
    help="A design file, or one that ships (see `check --list`).",
)
@click.option(
    "--against",
    "against_name",
    metavar="NAME|FILE",
    help="The design to compare it with. The default is the intended one.",
)
@design_protocol_option
@bounds_options
@memory_option
@click.option("--json", "as_json", is_flag=True, help="Print the report as one JSON object.")
def command(
    design: Spec, against_name: str | None, memory: int, as_json: bool, bounds: Bounds
) -> None:
    """Tell the shortest run in which two designs' frames or outcomes differ.

    Lists each kind of difference that can be the first in a run. Exits 0 only if it has shown that
    there is none within the bounds.
    """
    against = load(against_name, design.protocol)
    require_changes(design)
    require_changes(against)
    difference, kinds, stopped = None, [], None
    try:
        comparison = Comparison(against, design, bounds, memory=memory, progress=progress())
        if (difference := comparison.shortest()) and not as_json:
            _print_story(difference, against, design)
        kinds = [difference.kind] if difference else []  # This stands if the next search stops.
        kinds = comparison.kinds()
        if comparison.overflows:
            stopped = limits.OVERFLOWED
    except limits.STOPS as stop:
        stopped = limits.why_stopped(stop, memory)
    # The search has no clock, so it cannot see a change of duration.
    if design.durations != against.durations:
        kinds.append(f"the durations: {durations(design)}, against {durations(against)}")

    if as_json:
        steps = difference and difference.path
        same = False if kinds else None if stopped else True
        click.echo(json.dumps({"same": same, "kinds": kinds, "stopped": stopped, "steps": steps}))
    else:
        if kinds:
            click.echo("The designs can first differ in:")
            click.echo("\n".join(wrapped(kind, 4, "  -") for kind in kinds))
        if stopped:
            click.echo(f"The search did not finish, because {stopped}. There may be more.")
        elif not kinds:
            names = one_line(f"{design.name} and {against.name}")
            click.echo(f"Within these bounds, {names} cannot be told apart from outside.")
    sys.exit(1 if kinds or stopped else 0)


def _print_story(difference: Difference, against: Spec, design: Spec) -> None:
    click.secho("The shortest run that tells them apart:\n", bold=True)
    for number, (theirs, ours) in enumerate(difference.steps, 1):
        told = _told(against, theirs, number), _told(design, ours, number)
        if told[0] == told[1] and number < len(difference.steps):
            click.echo("\n".join(told[0]))
            continue
        click.echo((told[0] or told[1])[0])
        for spec, moment, lines in (against, theirs, told[0]), (design, ours, told[1]):
            click.secho(f"     In {one_line(spec.name)}:", bold=True)
            sent = [f"       queues {words}" for words in _sent(spec, moment)]
            nothing = "no rule fires" if moment else "this cannot happen"
            click.echo("\n".join(lines[1:] + sent) or f"       {nothing}")
    click.secho(f"\n  => They differ in {difference.kind}.\n", bold=True)


def _told(spec: Spec, moment: Moment | None, number: int) -> list[str]:
    return list(storytelling.tell(spec, [moment], number)) if moment else []


def _sent(spec: Spec, moment: Moment | None) -> list[str]:
    if moment is None:
        return []
    describe, turn = model_of(spec).describe, moment.after["turn"]
    return [one_line(describe(frame, turn)) for queue, frame in moment.added if queue != "to_agent"]
