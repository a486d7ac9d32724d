"""Options that the commands on the model share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from acp_turn_model import protocols
from acp_turn_model.language.spec import DEFAULT_BOUNDS, Bounds, Spec
from acp_turn_tools.protocol_option import protocol_option
from acp_turn_tools.terminal import BadInput

COUNTS = {
    "turns": (1, "Turns on the session."),
    "tools": (0, "Tool calls in a turn."),
    "permissions": (0, "Permission requests in a turn."),
    "slots": (1, "Frames that each wire holds."),
}


def design_protocol_option(command: Callable[..., None]) -> Callable[..., None]:
    """It is read ahead of the other options, because `load_option` needs it."""

    def keep(context: click.Context, option: click.Parameter, number: int | None) -> None:
        context.meta["protocol"] = number

    help = "The version of ACP. The default is the design's own, or else 1."
    option = protocol_option(help, default=None, is_eager=True, expose_value=False, callback=keep)
    return option(command)


def load_option(context: click.Context, option: click.Parameter, name_or_path: str | None) -> Spec:
    return load(name_or_path, context.meta.get("protocol"))


def load(name_or_path: str | None, protocol: int | None) -> Spec:
    if name_or_path is None:
        return protocols.intended(protocol or 1)
    # Imported here, because pydantic alone would take a quarter of the default check's time.
    from acp_turn_model.designs import InvalidDesign

    try:
        return protocols.load_design(name_or_path, protocol)
    except InvalidDesign as error:
        raise BadInput(str(error)) from error


def require_changes(design: Spec) -> None:
    if design.changes_nothing:
        raise BadInput(
            f"{design.name} changes nothing, so it is the intended design. Is the file saved?"
        )


def design_option(command: Callable[..., None]) -> Callable[..., None]:
    return click.option(
        "--design",
        metavar="NAME|FILE",
        callback=load_option,
        help="A design file, or one that ships (see `check --list`), in place of the intended one.",
    )(design_protocol_option(command))


def bounds_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add an option for each bound, and give them to the command as `bounds`."""

    @wraps(command)
    def bounded(**options: Any) -> None:
        counts = {name: options.pop(name) for name in COUNTS}
        command(**options, bounds=Bounds(**counts))

    # Scripts may pass this flag. It asks for every cause and kind of frame, which every search has.
    everything = click.option("--everything", is_flag=True, hidden=True, expose_value=False)
    decorated: Callable[..., None] = everything(bounded)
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
