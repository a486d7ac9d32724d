"""Find the JSON objects in any text, a chunk at a time.

Everything between objects is only context. So JSON Lines, one large array, indented JSON and a text
log with prefixes are all read in the same way.
"""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from acp_turn_tools.traces.trace_file import LONGEST_FRAME

CHUNK = 2**16
CONTEXT = 200  # characters kept of the text before an object
LONGEST_RECORD = 2 * LONGEST_FRAME  # wrapping and escaping make a frame longer

# The second case is an opening brace whose first key has not been read yet.
_OPENING = re.compile(r'\{\s{0,200}(?:"|\Z)')
_decode = json.JSONDecoder().raw_decode


class Unreadable(Exception):
    """The file cannot be judged. The message names the place."""


def objects(file: IO[str]) -> Iterator[tuple[int, str, dict[str, Any] | None]]:
    """Each object, with its line and the text before it. None stands for a damaged one."""
    text, position, line, ended = "", 0, 1, False
    while True:
        opening = _OPENING.search(text, position)
        start = opening.start() if opening else len(text)
        between = text[position:start]
        line += between.count("\n")
        before = between[-CONTEXT:]
        if opening:
            try:
                found, position = _decode(text, start)
            except RecursionError:
                raise Unreadable(f"line {line}: the JSON is nested too deeply") from None
            except ValueError as error:
                line_end = text.find("\n", start)
                if ended or (line_end >= 0 and not _ran_out(error, text)):
                    yield line, before, None
                    position = line_end if line_end >= 0 else len(text)
                    continue
            else:
                yield line, before, found
                line += text.count("\n", start, position)
                continue
        if ended:
            return
        if len(text) - start > LONGEST_RECORD:
            raise Unreadable(f"line {line}: a record is longer than {LONGEST_RECORD >> 20} MiB")
        more = file.read(max(CHUNK, len(text) - start))  # doubling keeps a long record linear
        text, position, ended = before + text[start:] + more, 0, not more
        line -= before.count("\n")


def _ran_out(error: ValueError, text: str) -> bool:
    """Might more text mend this? No JSON token spans lines, so only on the last line read."""
    return isinstance(error, json.JSONDecodeError) and text.find("\n", error.pos) < 0
