"""Read a log of any form, and feed its frames to a judge."""

from collections import deque
from collections.abc import Iterator
from itertools import islice
from math import ceil
from typing import IO, Any

from acp_turn.rpc.framing import Json
from acp_turn.wire.v1 import object_at
from acp_turn_tools.audit.judge import Judge
from acp_turn_tools.audit.requests import PROMPT
from acp_turn_tools.traces import forms
from acp_turn_tools.traces.forms import TimeOfDay
from acp_turn_tools.traces.quotes import Quotes
from acp_turn_tools.traces.scanning import Unreadable, objects
from acp_turn_tools.traces.senders import Senders, caller, responder
from acp_turn_tools.traces.trace_file import NOT_STORED

LOOK_AHEAD = 200  # frames, to tell whose response this is when both sides await the same id
DAY_S = 24 * 3600
LONGEST_STEP_BACK_S = 2 * 3600  # lines may be out of order, and clocks go back in autumn

# Line, time, label, wording and message. In our traces the label is the sender, with no wording.
Record = tuple[int, float | None, Any, str | None, Any]


class Log:
    def __init__(self, file: IO[str]) -> None:
        self.skipped = 0  # records that are damaged, or whose sender cannot be told
        self.first_skipped_line: int | None = None
        self._records = _records(file)
        self._read_ahead: deque[Record] = deque()

    def feed_to(self, judge: Judge, *, at_agent: bool | None) -> None:
        """Raises `Unreadable`. If `at_agent` is None, the log's own labels decide."""
        senders, quotes, is_acp = Senders(judge.ledger), Quotes(), False
        clock: float | None = None
        judge.at_agent = bool(at_agent)
        ahead, records = self._read_ahead, self._records
        while record := ahead.popleft() if ahead else next(records, None):
            line, t, sender, wording, message = record
            is_acp = is_acp or _is_acp(message)
            if wording is not None:
                if type(t) is TimeOfDay:
                    t = clock = _next_after(clock, t)
                sender = message and senders.of(sender, message, self._ahead)
                if not sender:
                    self._skip(judge, line, message)
                    continue
                if quotes.is_quote(sender, message, wording):
                    continue
                if at_agent is None:
                    judge.at_agent = senders.at_agent
                if message.get("method") == PROMPT and "id" not in message:
                    raise Unreadable(f"line {line}: a prompt has no id, so no answer can match it")
            elif message == NOT_STORED:
                self._skip(judge, line, None)
                judge.excuse_open_requests()
                continue
            judge.feed(t, sender, message, line)
        if not is_acp:
            damage = f"; line {self.first_skipped_line} could not be read" if self.skipped else ""
            raise Unreadable(f"no ACP traffic found: expected JSON-RPC messages in UTF-8{damage}")
        judge.finish()

    def _skip(self, judge: Judge, line: int, message: Json | None) -> None:
        if message and "error" not in message and message.get("method") != "$/cancel_request":
            return  # an extension, or a result that no rule looks at
        judge.gap()
        self.skipped += 1
        self.first_skipped_line = self.first_skipped_line or line

    def _ahead(self) -> Iterator[Json]:
        self._read_ahead += islice(self._records, LOOK_AHEAD - len(self._read_ahead))
        return (each[-1] for each in self._read_ahead if type(each[-1]) is dict)


def _next_after(clock: float | None, time_of_day: float) -> float:
    """The first moment since `clock` that has this time of day."""
    days = 0 if clock is None else ceil((clock - LONGEST_STEP_BACK_S - time_of_day) / DAY_S)
    return time_of_day + days * DAY_S


def _records(file: IO[str]) -> Iterator[Record]:
    for line, before, record in objects(file):
        around = (None, "", "") if before == "\n" else forms.context(before)
        if around is None:
            continue
        if record is None:
            yield line, None, "", "", None
        elif len(record) <= 3 and "jsonrpc" in record:  # most frames are notifications
            yield line, *around, record
        elif (sender := record.get("from")) in ("client", "agent") and _is_ours(record):
            t = record.get("t")
            if not ((type(t) is float or type(t) is int) and 0 <= t < 1e11):
                t = forms.seconds(t)
            yield line, t, sender, None, record["message"]
        else:
            for t, label, message in forms.entries(record, around[0], around[1]):
                yield line, t, label, around[2] or label, message


def _is_ours(record: Json) -> bool:
    message = record.get("message")
    is_frame = type(message) is dict or (type(message) is str and '"jsonrpc"' not in message)
    return is_frame and len(record) == 2 + ("t" in record)


def _is_acp(message: Any) -> bool:
    """Other protocols also begin with `initialize`, but not with a number for a version."""
    if type(message) is not dict:
        return False
    method = message.get("method")
    if method == "initialize" or "protocolVersion" in object_at(message, "result"):
        body = object_at(message, "params") or object_at(message, "result")
        return type(body.get("protocolVersion")) is int
    return bool(caller(method) if type(method) is str else responder(message))
