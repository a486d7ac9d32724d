"""The options that set up a new session: `--mode` and `--config`."""

from collections.abc import Callable
from typing import Any

import click


def session_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Pass a command `mode: str | None` and `config: dict[str, str]`, in the order given."""
    mode = click.option("--mode", metavar="ID", help="Put each new session in this mode.")
    config = click.option(
        "--config",
        multiple=True,
        callback=_pairs,
        metavar="ID=VALUE",
        help="Set this option of each new session, such as model=small. Repeatable.",
    )
    return mode(config(command))


def _pairs(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    pairs = {}
    for each in given:
        option_id, equals, value = each.partition("=")
        if not (option_id and equals):
            raise click.BadParameter(f"{each!r} is not of the form ID=VALUE.")
        pairs[option_id] = value
    return pairs
