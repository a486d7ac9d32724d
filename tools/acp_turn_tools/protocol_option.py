"""The option that chooses the version of ACP."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

from acp_turn_model.protocols import PROTOCOLS

Command = TypeVar("Command", bound=Callable[..., Any])


def protocol_option(
    help: str, default: int | None = 1, **settings: Any
) -> Callable[[Command], Command]:
    """Pass a command `protocol: int`. The default is v1, since v2 is a preview."""
    choice = click.Choice(PROTOCOLS)
    return click.option(
        "--protocol", type=choice, default=default, show_default=True, help=help, **settings
    )
