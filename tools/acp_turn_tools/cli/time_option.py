"""An option that takes a number of seconds."""

import math
from collections.abc import Callable
from typing import Any

import click


def seconds(
    name: str, help: str, *, zero: bool = True, default: float | None = None
) -> Callable[[Any], Any]:
    def finite(ctx: click.Context, param: click.Parameter, value: float | None) -> float | None:
        if value is not None and not math.isfinite(value):
            raise click.BadParameter(f"{value} is not a number of seconds.")
        return value

    kind = click.FloatRange(min=0, min_open=not zero)
    return click.option(
        name, type=kind, callback=finite, default=default, show_default=True, metavar="S", help=help
    )
