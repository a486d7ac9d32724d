"""Options that the commands on the model share."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from acp_turn_model.design import INTENDED, Design
from acp_turn_model.world.bounds import DEFAULT_BOUNDS
from acp_turn_tools.terminal import BadInput

Command = TypeVar("Command", bound=Callable[..., Any])


def _load(context: click.Context, option: click.Parameter, name_or_path: str | None) -> Design:
    if name_or_path is None:
        return INTENDED
    # Imported here, because pydantic alone would take a quarter of the default check's time.
    from acp_turn_model.design_file import InvalidDesign, load_design

    try:
        return load_design(name_or_path)
    except InvalidDesign as error:
        raise BadInput(str(error)) from error


design_option = click.option(
    "--design",
    metavar="NAME|FILE",
    callback=_load,
    help="A design file, or a rejected design (see `check --list`), in place of the intended one.",
)


def bounds_options(command: Command) -> Command:
    """Add the fields of `Bounds`, under their own names."""
    for name, least, meaning in (
        ("slots", 1, "Frames that each wire holds."),
        ("permissions", 0, "Permission requests in a turn."),
        ("tools", 0, "Tool calls in a turn."),
        ("turns", 1, "Turns on the session."),
    ):
        command = click.option(
            f"--{name}",
            type=click.IntRange(least, 9),
            default=getattr(DEFAULT_BOUNDS, name),
            show_default=True,
            metavar="N",
            help=meaning,
        )(command)
    return command
