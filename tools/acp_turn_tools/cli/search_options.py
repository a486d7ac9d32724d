"""What the commands that search share. The others need not load the checker."""

import sys
import time
from collections.abc import Callable

import click

from acp_turn_model.checker.limits import default_memory
from acp_turn_model.checker.search import Search

PROGRESS_EVERY_S = 3

memory_option = click.option(
    "--memory",
    type=click.IntRange(1, 1 << 16),
    default=default_memory() >> 20,
    show_default=True,
    metavar="MIB",
    callback=lambda context, option, mib: mib << 20,
    help="Stop, without passing, if the search needs about this much memory.",
)


def progress() -> Callable[[Search], None]:
    """Shows now and then how far a long search has got."""
    start = shown = time.monotonic()

    def show(search: Search) -> None:
        nonlocal shown
        if (now := time.monotonic()) - shown >= PROGRESS_EVERY_S:
            shown = now
            line = f"{now - start:.0f} s: {search.states:,} states"
            # On a terminal the next line that is printed replaces it.
            end = "\x1b[K\r" if sys.stderr.isatty() else "\n"
            click.echo(line + end, err=True, nl=False)

    return show
