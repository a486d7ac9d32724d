"""Read a log of any form as frames, each with its sender, and count what could not be read."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from math import ceil
from typing import IO, Any, Protocol

from acp_turn.rpc.framing import Json
from acp_turn.tracing.format import NOT_STORED, Sender
from acp_turn.wire.common import decode_version
from acp_turn_tools.traces import forms
from acp_turn_tools.traces.forms import TimeOfDay
from acp_turn_tools.traces.ledger import PROMPT
from acp_turn_tools.traces.quotes import Quotes
from acp_turn_tools.traces.scanning import ADVICE, Unread, Unreadable, objects
from acp_turn_tools.traces.senders import Senders, sender_by_shape

LOOK_AHEAD = 200  # frames, to tell whose response this is when both sides await the same id
DAY_S = 24 * 3600
LONGEST_STEP_BACK_S = 2 * 3600  # lines may be out of order, and clocks go back in autumn
SEAM_S = 2.0  # A clock that goes back further than this shows that two captures were joined.

# Line, time, label, words and message. In our traces the label is the sender, with no words.
Record = tuple[int, float | None, Any, str | None, Any]


class Reader(Protocol):
    """Whoever takes the frames of a log."""

    at_agent: bool

    def feed(self, t: float | None, sender: Sender, message: Json | str, line: int) -> None: ...
    def gap(self, *, was_sent: bool = False) -> None: ...


@dataclass
class Tally:
    count: int = 0
    first_line: int | None = None

    def add(self, line: int) -> None:
        self.count += 1
        self.first_line = self.first_line or line


class Log:
    def __init__(self, file: IO[str]) -> None:
        self.skipped = Tally()  # records that look like frames, and cannot be read or placed
        self.causes: dict[str, None] = {}  # why they were skipped
        self.repeats = Tally()  # second showings of a frame
        self.seams = Tally()  # places where the clock goes back
        self._records = _records(file)
        self._read_ahead: deque[Record] = deque()
        self._senders = Senders(self._ahead)

    def feed_to(self, reader: Reader, *, at_agent: bool | None) -> None:
        """Raises `Unreadable`. If `at_agent` is None, the log's own labels decide."""
        senders, is_acp = self._senders, False
        quotes = {"client": Quotes("client", self._ahead), "agent": Quotes("agent", self._ahead)}
        last: Quotes | None = None
        clock: float | None = None
        last_t = -float("inf")
        reader.at_agent = bool(at_agent)
        ahead, records = self._read_ahead, self._records
        while record := ahead.popleft() if ahead else next(records, None):
            line, t, sender, words, message = record
            is_acp = is_acp or _is_acp(message)
            if words is not None:
                if type(message) is not dict:
                    self._skip_unread(reader, line, message)
                    continue
                if last and last.expects_again(message):  # Its id might point to the other side.
                    sender = last.sender
                elif not (sender := senders.of(sender, message)):
                    self._skip_unplaced(reader, line, message)
                    continue
                if (last := quotes[sender]).is_repeat(message, words):
                    self.repeats.add(line)
                    continue
                method = message.get("method")
                if "id" in message:
                    senders.note(sender, message)
                    if method == "initialize":
                        for each in quotes.values():
                            each.begin_connection()
                elif method == PROMPT:
                    problem = "a prompt has no id, so no answer can match it"
                    raise Unreadable(f"line {line}: {problem}; {ADVICE}")
                if type(t) is TimeOfDay:
                    t = clock = _next_after(clock, t)
                if at_agent is None:
                    reader.at_agent = senders.at_agent
            elif message == NOT_STORED:
                self._skip(reader, line, "not stored in the trace", was_sent=True)
                continue
            if t is not None:
                if t < last_t - SEAM_S and not _is_initialize(message):
                    self.seams.add(line)
                    reader.gap()
                last_t = t
            reader.feed(t, sender, message, line)
        if not is_acp:
            problem = "no ACP traffic found: expected JSON-RPC messages in UTF-8"
            if self.skipped.count:
                causes = "; ".join(self.causes)
                problem = f"no ACP traffic can be read: line {self.skipped.first_line} ({causes})"
            raise Unreadable(f"{problem}; {ADVICE}")

    def _skip_unread(self, reader: Reader, line: int, unread: Unread) -> None:
        if unread.text and _shows(unread.text, next(self._coming(), None)):
            self.repeats.add(line)
        else:
            self._skip(reader, line, unread.cause)

    def _skip_unplaced(self, reader: Reader, line: int, message: Json) -> None:
        """An extension is no loss, and nor is a result that no rule looks at."""
        if "error" in message or message.get("method") == "$/cancel_request":
            self._skip(reader, line, "from an unknown side")

    def _skip(self, reader: Reader, line: int, cause: str, *, was_sent: bool = False) -> None:
        reader.gap(was_sent=was_sent)
        self._senders.gap()
        self.skipped.add(line)
        self.causes[cause] = None

    def _ahead(self) -> Iterator[Json]:
        return (each for each in self._coming() if type(each) is dict)

    def _coming(self) -> Iterator[object]:
        """The next records' messages. They may be large, so none is read before it is asked for."""
        yield from (record[-1] for record in self._read_ahead)
        for record in islice(self._records, LOOK_AHEAD - len(self._read_ahead)):
            self._read_ahead.append(record)
            yield record[-1]


def _shows(text: str, message: Any) -> bool:
    """Is this line, in another notation, the same frame? Emacs logs an object and then its JSON."""
    if type(message) is not dict or ("id" not in message and "method" not in message):
        return False
    tokens = re.findall(r"[\w/$-]+", text)
    fields = dict(zip(tokens[-2::-1], tokens[:0:-1], strict=True))  # The first of each name wins.
    is_call = "method" in message
    if not is_call and "result" not in fields and "error" not in fields:
        return False
    return all(fields.get(key) == str(message[key]) for key in ("id", "method") if key in message)


def _next_after(clock: float | None, time_of_day: float) -> float:
    """The first moment since `clock` that has this time of day."""
    days = 0 if clock is None else ceil((clock - LONGEST_STEP_BACK_S - time_of_day) / DAY_S)
    return time_of_day + days * DAY_S


def _records(file: IO[str]) -> Iterator[Record]:
    last_was_timed = True
    for line, before, record in objects(file):
        if before == "\n":
            t, label, words, last_was_timed = None, "", "", False
        elif around := forms.context(before):
            t, label, words, is_heading = around
            # Among untimed frames, a line with a time is some other message, and may be much older.
            t, last_was_timed = None if is_heading and not last_was_timed else t, t is not None
        else:
            continue
        if type(record) is not dict:
            yield line, None, "", "", record
        elif "jsonrpc" in record and len(record) <= 3:  # most frames are notifications
            yield line, t, label, words, record
        elif (sender := record.get("from")) in ("client", "agent") and _is_ours(record):
            t = record.get("t")
            if not ((type(t) is float or type(t) is int) and 0 <= t < 1e11):
                t = forms.seconds(t)
            yield line, t, sender, None, record["message"]
        else:
            for its_time, its_label, message in forms.entries(record, t, label):
                yield line, its_time, its_label, words or its_label, message


def _is_ours(record: Json) -> bool:
    message = record.get("message")
    is_frame = type(message) is dict or (type(message) is str and '"jsonrpc"' not in message)
    return is_frame and len(record) == 2 + ("t" in record)


def _is_initialize(message: Json | str) -> bool:
    return isinstance(message, dict) and message.get("method") == "initialize"


def _is_acp(message: Any) -> bool:
    """Other protocols also begin with `initialize`, but not with a number for a version."""
    if type(message) is not dict:
        return False
    if _is_initialize(message):
        return type(decode_version(message.get("params"))) is int
    return bool(sender_by_shape(message))
