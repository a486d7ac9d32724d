"""Create a trace's file, and tell the user what became of it."""

import os
import sys
from contextlib import suppress
from io import FileIO
from itertools import count
from pathlib import Path


def create(wanted: Path) -> tuple[Path, FileIO]:
    """A new file that only its owner can read, and its name. Raises `OSError`.

    If `wanted` exists, the name is NAME.2.EXT, NAME.3.EXT and so on, because an editor starts the
    same command again and again.
    """
    if wanted.is_dir() or wanted.is_fifo() or wanted.is_char_device():
        return wanted, FileIO(wanted, "a")  # nothing to overwrite, and a directory is refused
    for number in count(1):
        path = wanted.with_stem(f"{wanted.stem}.{number}") if number > 1 else wanted
        with suppress(FileExistsError):
            file = FileIO(str(path), "x", opener=lambda p, flags: os.open(p, flags, 0o600))
            if path != wanted:
                tell(f"{wanted} exists, so this trace goes to {path}")
            return path, file
    raise AssertionError


def tell(text: str) -> None:
    """Write one line to stderr, which may be closed, or on the same full disk."""
    if sys.stderr:  # Otherwise `print` would use stdout, which may carry the protocol.
        with suppress(OSError):
            print(f"acp-turn: {text if text.isprintable() else ascii(text)}", file=sys.stderr)
