"""What the timed client and the timed agent share: a machine, a writer, and the ids they used."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

from acp_turn_model.common.caps import AGENT_CAPS, CLIENT_CAPS, Caps
from acp_turn_model.language.rules import Table, each_output
from acp_turn_model.timed import frames
from acp_turn_model.timed.machine import Machine, NoRule
from acp_turn_model.timed.reading import Lines, bytes_of, is_batch
from acp_turn_model.timed.script import EndOutput, Json, Receive, Writes

# A proposed design can go round in circles, as by retrying a write that fails at once.
MOST_RULES_FOR_ONE_INPUT = 1000

# These outputs act on the frame or request that came with one of these events.
SUBJECT_EVENTS = {
    "queue_prompt": ("submit",),
    "keep_back_prompt": ("submit",),
    "deliver": ("update",),
    "note_echo": ("echo",),
    "note_ending": ("idle", "ending"),
    "note_usage": ("idle", "ending"),
    "raise_ending": ("idle", "unknown", "running", "ack", "rejection"),
    "ask_user": ("permission_request",),
    "answer_permission": ("permission_request", "decision"),
    "drop_permission": ("withdrawal",),
    "start_engine": ("prompt", "insertion"),
    "hold": ("prompt",),
    "insert": ("insertion",),
    "refuse": ("submit", "prompt"),
    "send": ("engine_output",),
    "withdraw_request": ("request_dropped",),
}


@dataclass(eq=False)
class QueuedFrame:
    frame: Json
    rests_on: list[str]
    turn: int


class Timed:
    """A subclass has a method `_on_NAME` for each input and `_do_NAME` for each output."""

    protocol: ClassVar[int] = 1
    intended: ClassVar[Table]  # the table that it runs unless it is given a design's

    def __init__(self, table: Table | None, caps: Caps | None = None) -> None:
        self.machine = Machine(table or self.intended)
        self.handed_caps = caps or {}
        self.caps = {**CLIENT_CAPS, **AGENT_CAPS, **self.handed_caps}
        self.now = 0
        self.firings = 0  # since the last input
        self.used: list[str] = []  # the id of every rule and clause, in the order of use
        self.queue: deque[QueuedFrame] = deque()
        self.writing: QueuedFrame | None = None
        self.written: list[tuple[int, QueuedFrame]] = []  # each with the time its write ended
        self.write_mode = "flow"
        self.output_open = True  # the peer's
        self.lines = Lines()
        self.refuses_batches = False

    def _prepare(self) -> None:
        """Set up what a later version of ACP adds."""

    def _fire(self, event: str, subject: Any = None, /, **fields: str) -> None:
        """Apply one rule, and perform its outputs on the frame or request that it is about."""
        self.firings += 1
        if self.firings > MOST_RULES_FOR_ONE_INPUT:
            raise NoRule("its rules go on firing without end")
        rule = self.machine.fire(event, **fields)
        self._cite(rule.id, *filter(None, [rule.basis]))
        for name, arguments in each_output(rule):
            if event not in SUBJECT_EVENTS.get(name, (event,)):
                raise NoRule(f"{rule.id} has the output {name}, with nothing for it to act on")
            getattr(self, f"_do_{name}")(subject, *arguments)

    def _caps_view(self, names: Iterable[str]) -> Json:
        """A port that is handed some caps shows them all, so its defaults are compared too."""
        if not self.handed_caps:
            return {}
        return {"caps": {name: self.caps[name] for name in names}}

    def _frames(self) -> list[Json]:
        return [{"at": at, "frame": each.frame} for at, each in self.written]

    def _cite(self, *ids: str) -> None:
        self.used += ids

    def _send(self, frame: Json, turn: int, *clauses: str) -> None:
        """Queue a frame for the rule that has just fired."""
        self._cite(*clauses)
        self.queue.append(QueuedFrame(frame, [self.machine.fired[-1].id, *clauses], turn))

    def _on_wait(self, _: object) -> None:
        pass

    def _on_receive(self, step: Receive) -> None:
        if self.output_open:
            if step.encoding != "utf-8":
                self._cite("P-bad-bytes")
            if step.held or self.lines.held:
                self._cite("P-framing")
            self._read_all(self.lines.receive(step))
            if len(self.lines.unended) > self.caps["frame_bytes"]:
                self._pass_a_cap()

    def _on_end_output(self, _: EndOutput) -> None:
        if self.output_open:
            if self.lines.held == 1:
                self._cite("P-line-endings")
            self._read_all(self.lines.end())
            self.output_open = False
            self._output_ended()

    def _pass_a_cap(self) -> None:
        if self.output_open:
            self._cite("P-cap-passed", "P-cap-ends-output")
            self.output_open = False
            self._output_ended()

    def _read_all(self, messages: Iterable[Json | None]) -> None:
        for message in messages:
            if self.lines.size > self.caps["frame_bytes"]:
                self._pass_a_cap()
                return
            if message is not None:
                self._read(message)
            elif self.refuses_batches and is_batch(self.lines.last):
                self._cite("ACP-no-batch")
                refusal = frames.error(None, code=frames.INVALID_REQUEST)
                self.queue.append(QueuedFrame(refusal, ["ACP-no-batch"], 0))
            else:
                self._cite("P-framing")

    def _read(self, message: Json) -> None:
        raise NotImplementedError

    def _output_ended(self) -> None:
        raise NotImplementedError

    def _on_writes(self, step: Writes) -> None:
        if step.mode in ("flow", "stall", "fail"):
            self.write_mode = step.mode
        elif self.writing:
            self._end_write("written" if step.mode == "finish_one" else "failed")

    def _write(self) -> None:
        if "queue_bytes" in self.handed_caps:  # No script is long enough to reach the default.
            ahead = [each.frame for each in self.queue][:-1]
            counted = (each for each in ahead if not each.keys() >= {"id", "method"})
            if sum(len(bytes_of(each, "utf-8")) for each in counted) > self.caps["queue_bytes"]:
                self._pass_a_cap()
        while self.writing or self.queue:
            if not self.writing:
                self.writing = self.queue.popleft()
                self._write_began(self.writing)
            if self.write_mode == "stall":
                return
            self._end_write("written" if self.write_mode == "flow" else "failed")

    def _end_write(self, result: str) -> None:
        assert self.writing
        outgoing, self.writing = self.writing, None
        if result == "written":
            self.written.append((self.now, outgoing))
        self._write_ended(outgoing, result)

    def _write_began(self, outgoing: QueuedFrame) -> None:
        pass

    def _write_ended(self, outgoing: QueuedFrame, result: str) -> None:
        pass
