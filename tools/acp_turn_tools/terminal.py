"""What every command needs in order to speak to a person."""

import re
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager

import click

# Controls other than tab and newline, bidirectional overrides, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Spell out whatever a terminal would act on, so that text from outside stays text."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str) -> str:
    """As `printable`, for a place where a line break could forge a line of our output."""
    if text.isprintable():
        return text
    return printable(text).replace("\n", "\\n").replace("\t", "\\t")


class BadInput(click.ClickException):
    """Ends the command with a message and exit status 2."""

    exit_code = 2

    def __init__(self, message: str) -> None:
        super().__init__(printable(message))


@contextmanager
def file_errors() -> Iterator[None]:
    """Report a file that cannot be read or written as bad input."""
    try:
        yield
    except BrokenPipeError:
        raise  # click ends quietly when the reader of a pipe has gone
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        raise BadInput(f"{place}{error.strerror or error}") from error


def wrapped(text: str, indent: int, first: str = "") -> str:
    """Any text as an indented paragraph, with `first` in the margin of its first line."""
    margin = " " * indent
    lines = textwrap.fill(
        one_line(text), 100, initial_indent=margin, subsequent_indent=margin, break_on_hyphens=False
    )
    if len(click.unstyle(first)) >= indent > 0:
        return f"{first}\n{lines}"
    return first + lines[len(click.unstyle(first)) :]
