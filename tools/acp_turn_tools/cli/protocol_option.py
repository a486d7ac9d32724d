"""The option that chooses the version of ACP."""

from collections.abc import Callable
from typing import Any

import click


def protocol_option(help: str) -> Callable[[Any], Any]:
    """Pass a command `protocol: int`. The default is v1, since v2 is a preview."""
    return click.option(
        "--protocol", type=click.Choice([1, 2]), default=1, show_default=True, help=help
    )
