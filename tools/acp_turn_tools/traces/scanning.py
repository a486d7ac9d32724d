"""Find the JSON objects in any text, a piece at a time.

Everything between objects is only context. So JSON Lines, one large array, indented JSON and a text
log with prefixes are all read in the same way. The context is searched for messages in other
notations, so that the audit can say what it did not read.
"""

import ast
import json
import re
import warnings
from collections import deque
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from acp_turn.tracing.format import LONGEST_FRAME

CHUNK = 2**16
CONTEXT = 200  # characters kept of the text before an object
LONGEST_RECORD = 2 * LONGEST_FRAME  # wrapping and escaping make a frame longer
LONGEST_DICT = 2**18  # Python's own parser takes hundreds of bytes for each character.

# A JSON object, a brace whose first key has not been read yet, or a message as Python prints it.
_OPENING = re.compile(r"""\{(?:\s{0,200}(?:"|\Z)|'(?=[^\n]{0,200}jsonrpc': ))""")
_decode = json.JSONDecoder().raw_decode

_DICT = "a Python dict that is not plain data on one line of at most 256 KiB"

# Each pattern is how a notation spells `"jsonrpc": "2.0"`.
_NOTATIONS = {
    "Emacs Lisp": r'jsonrpc \. "?2\.0',
    "a Lua table": r"""jsonrpc["'\]]{0,2} = ["']2\.0""",
    _DICT: r"jsonrpc': '2\.0",
    "UTF-16": "\0".join("jsonrpc"),
    "not a whole JSON object": r"""jsonrpc[\\"']{0,8} ?(?::|=>?) ?[\\"']{0,8}2\.0""",
}
_OTHER_NOTATION = re.compile("|".join(f"({pattern})" for pattern in _NOTATIONS.values()))

# How a file starts, once its bytes have been taken for UTF-8.
_ENCODINGS = {
    "compressed with gzip": re.compile("\x1f\ufffd"),
    "a zip archive": re.compile("PK\x03\x04"),
    "in UTF-16": re.compile("\ufffd\ufffd|(?:[^\0]\0){2}|(?:\0[^\0]){2}"),
}
ADVICE = "`acp-turn record` saves a trace that can be judged"


class Unreadable(Exception):
    """The file cannot be judged. The message names the place."""


class Unread(NamedTuple):
    """What looks like a frame, and cannot be read."""

    cause: str
    text: str = ""  # its line, if that is in another notation


DAMAGED = Unread("damaged")

Found = tuple[int, str, dict[str, Any] | Unread]


def objects(file: IO[str]) -> Iterator[Found]:
    """Each object, with its line and the text before it."""
    pieces = _Pieces(file)
    text, position, line, ended = pieces.take(1), 0, 1, False
    for encoding, start_of_file in _ENCODINGS.items():
        if start_of_file.match(text):
            raise Unreadable(f"the file is {encoding}; save it as plain UTF-8 text, or {ADVICE}")
    carried = ""  # the end of the context, from text that was let go
    while True:
        if not carried and text.startswith('\n{"', position):  # JSON Lines need no search.
            start, line, before = position + 1, line + 1, "\n"
        else:
            opening = _OPENING.search(text, position)
            start = opening.start() if opening else len(text)
            between = text[position:start]
            if "jsonrpc" in between or "\0" in between:
                yield from _in_other_notations(carried, between, line)
            line += between.count("\n")
            before, carried = (carried + between)[-CONTEXT:], ""
        if start < len(text):
            try:
                found, position = _decode(text, start)
            except RecursionError:
                raise Unreadable(f"line {line}: the JSON is nested too deeply") from None
            except ValueError as error:
                line_end, is_dict = text.find("\n", start), text.startswith("{'", start)
                if ended or (line_end >= 0 and (is_dict or not _ran_out(error, text))):
                    position = line_end if line_end >= 0 else len(text)
                    yield (
                        line,
                        before,
                        _from_python(text[start:position]) if is_dict else DAMAGED,
                    )
                    if position > 4 * CHUNK:  # Each error counts the lines ahead of it in `text`.
                        pieces.put_back(text[position:])
                        text, position, ended = "", 0, False
                    continue
            else:
                yield line, before, found
                line += text.count("\n", start, position)
                continue
        if ended:
            return
        if len(text) - start > LONGEST_RECORD:
            raise Unreadable(f"line {line}: a record is longer than {LONGEST_RECORD >> 20} MiB")
        more = pieces.take(len(text) - start)  # doubling keeps a long record linear
        carried, text, position, ended = before, text[start:] + more, 0, not more


class _Pieces:
    """A file in pieces, each of which runs to the end of a line unless that line is very long."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file
        self._put_back: deque[str] = deque()

    def take(self, at_least: int) -> str:
        if not self._put_back:
            return self._file.read(max(CHUNK, at_least)) + self._file.readline(CHUNK)
        taken = [self._put_back.popleft()]
        while (at_least := at_least - len(taken[-1])) > 0 and self._put_back:
            taken.append(self._put_back.popleft())
        return "".join(taken)

    def put_back(self, text: str) -> None:
        self._put_back.extendleft(reversed(re.findall(rf"(?s).{{1,{CHUNK}}}[^\n]*", text)))


def _ran_out(error: ValueError, text: str) -> bool:
    """Might more text mend this? No JSON token spans lines, so only on the last line read."""
    return isinstance(error, json.JSONDecodeError) and text.find("\n", error.pos) < 0


def _in_other_notations(carried: str, between: str, line: int) -> Iterator[Found]:
    text, counted = carried + between, len(carried)
    for mark in _OTHER_NOTATION.finditer(text, counted):
        start = mark.start()
        line, counted = line + text.count("\n", counted, start), start
        before = text[max(0, start - CONTEXT) : start]
        own_line = before.rpartition("\n")[2] + text[start : start + CONTEXT].partition("\n")[0]
        yield line, before, Unread([*_NOTATIONS][(mark.lastindex or 0) - 1], own_line)


def _from_python(line: str) -> dict[str, Any] | Unread:
    """A dict can hold what JSON cannot, such as bytes, so it goes through JSON once."""
    unread = Unread(_DICT, line[:CONTEXT])
    if len(line) > LONGEST_DICT:
        return unread
    try:
        with warnings.catch_warnings(action="ignore"):
            found = json.loads(json.dumps(ast.literal_eval(line[: line.rfind("}") + 1])))
    except (SyntaxError, ValueError, TypeError, MemoryError, RecursionError):
        return unread
    return found if type(found) is dict else unread
