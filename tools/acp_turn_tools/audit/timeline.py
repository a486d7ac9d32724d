"""A turn's frames and findings as a sequence diagram that stays readable, however long the turn."""

from collections import deque
from typing import Any

from acp_turn.tracing.format import Sender
from acp_turn.wire.common import decode_answer, object_at, string_at, update_name
from acp_turn.wire.observed import decode_outcome
from acp_turn_tools.diagrams.sequence import Message, Note, Sequence
from acp_turn_tools.findings import Finding

FIRST_STEPS, LAST_STEPS = 20, 40
TELLING_FIELDS = ("toolCallId", "status", "state", "stopReason")


class Timeline:
    """A run of like frames is one step. The middle of a long turn goes, but never its findings."""

    def __init__(self, started: float | None) -> None:
        self.title = ""
        self._started = started
        self._first: list[Message | Note] = []
        self._last: deque[Message | Note] = deque()
        self._left_out = 0
        self._run: tuple[Sender, str] | None = None
        self._run_time = ""
        self._run_length = 0

    def add_frame(self, t: float | None, sender: Sender, message: dict[str, Any]) -> None:
        run = (sender, _describe(message))
        if run != self._run:
            self._end_run()
            self._run = run
            known = t is not None and self._started is not None
            self._run_time = f"{(t or 0) - (self._started or 0):.3f} s: " if known else ""
        self._run_length += 1

    def add_finding(self, finding: Finding) -> None:
        self._end_run()
        text = f"{finding.level}: {finding.rule}\n{finding.seen}"
        self._add(Note(finding.side, text, marked=finding.level == "violation"))

    def sequence(self) -> Sequence:
        self._end_run()
        gap = [Note("agent", f"{self._left_out} steps left out")] if self._left_out else []
        head, notes = self._first[:FIRST_STEPS], self._first[FIRST_STEPS:]
        return Sequence(self.title, ("client", "agent"), (*head, *gap, *notes, *self._last))

    def _end_run(self) -> None:
        if self._run:
            sender, text = self._run
            times = f" ({self._run_length} times)" if self._run_length > 1 else ""
            receiver = "agent" if sender == "client" else "client"
            self._add(Message(sender, receiver, self._run_time + text + times))
        self._run, self._run_length = None, 0

    def _add(self, step: Message | Note) -> None:
        (self._first if len(self._first) < FIRST_STEPS else self._last).append(step)
        if len(self._last) > LAST_STEPS:
            oldest = self._last.popleft()
            if isinstance(oldest, Note) or oldest.text.endswith("session/cancel"):
                self._first.append(oldest)
            else:
                self._left_out += 1


def _describe(message: dict[str, Any]) -> str:
    if update := object_at(message.get("params"), "update"):
        words = (update_name(update), *(string_at(update, key) for key in TELLING_FIELDS))
        return " ".join(filter(None, words))
    if "method" in message:
        return str(message["method"])
    answer = decode_answer(message)
    if error := answer.error:
        return f"error {error.code}"
    kind, option = decode_outcome(message)
    if kind:
        return f"permission: {option or kind}"
    return "result" if answer.stop_reason is None else f"answer: {answer.stop_reason}"
