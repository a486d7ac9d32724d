"""Options that the commands on the model share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from acp_turn_model.language.spec import DEFAULT_BOUNDS, Bounds, Spec
from acp_turn_model.v1.spec import INTENDED
from acp_turn_tools.terminal import BadInput

COUNTS = {
    "turns": (1, "Turns on the session."),
    "tools": (0, "Tool calls in a turn."),
    "permissions": (0, "Permission requests in a turn."),
    "slots": (1, "Frames that each wire holds."),
}


def _load(context: click.Context, option: click.Parameter, name_or_path: str | None) -> Spec:
    if name_or_path is None:
        return INTENDED
    # Imported here, because pydantic alone would take a quarter of the default check's time.
    from acp_turn_model.v1.designs import InvalidDesign, load_design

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


def bounds_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add an option for each bound, and give them to the command as `bounds`."""

    @wraps(command)
    def bounded(everything: bool, **options: Any) -> None:
        counts = {name: options.pop(name) for name in COUNTS}
        command(**options, bounds=Bounds(**counts, all_causes=everything, all_frames=everything))

    decorated: Callable[..., None] = click.option(
        "--everything",
        is_flag=True,
        help="Interleave every cause and kind of frame within these bounds. Far more states.",
    )(bounded)
    for name, (least, meaning) in reversed(COUNTS.items()):
        decorated = click.option(
            f"--{name}",
            type=click.IntRange(least, 9),
            default=getattr(DEFAULT_BOUNDS, name),
            show_default=True,
            metavar="N",
            help=meaning,
        )(decorated)
    return decorated
