"""The timed client on v2's table: it takes the notes from which an answer is put together."""

from collections import deque
from dataclasses import dataclass, field, replace

from acp_turn_model.common.vocabulary import HOUSEKEEPING_UPDATES
from acp_turn_model.timed import frames
from acp_turn_model.timed.client import TimedClient
from acp_turn_model.timed.client_records import Permission, TimedTurn
from acp_turn_model.timed.evidence import Answer, Usage
from acp_turn_model.timed.evidence_v2 import EvidenceV2, answer_in
from acp_turn_model.timed.reading import member
from acp_turn_model.timed.script import Json
from acp_turn_model.v2.client import CLIENT

ECHOES = ("user_message", "user_message_chunk")
NO_REASON = Answer("unrecognised")


@dataclass
class Notes:
    """What has been read since the latest prompt's write began."""

    # The first ending behind each echo. An acknowledgement with no id takes the first echo's.
    endings: dict[str | None, Answer | None] = field(default_factory=dict)
    usage: Usage | None = None  # of the latest ending that had any
    is_acknowledged: bool = False
    message_id: str | None = None  # the acknowledgement's
    rejection: Answer = NO_REASON


class Subject(Json):
    """A permission request's tool call, as an update. It is evidence, but not for the callback."""


class TimedClientV2(TimedClient):
    protocol = 2
    intended = CLIENT
    evidence_kind = EvidenceV2
    housekeeping = HOUSEKEEPING_UPDATES | {"state_update", "cursor_update"}

    def _prepare(self) -> None:
        self.notes = Notes()
        self.refuses_batches = True
        self.is_kept_back = False
        self._raised: deque[tuple[str, Answer]] = deque()

    def _fire(self, event: str, subject: object = None, /, **fields: str) -> None:
        """Apply a rule, and then those for the events that follow straight from it."""
        super()._fire(event, subject, **fields)
        while self._raised:
            event, answer = self._raised.popleft()
            if event == "answer":
                self._take_answer(self.turn, answer)
            else:
                super()._fire(event, answer)

    # Inputs

    def _read(self, frame: Json) -> None:
        """A late idle that completes an answer is one frame, though two rules keep it."""
        most = self.late_frames[-1] + 1
        super()._read(frame)
        self.late_frames[-1] = min(self.late_frames[-1], most)

    def _read_response(self, turn: TimedTurn, frame: Json) -> None:
        notes, age = self.notes if turn is self.turn else Notes(), self._age(turn)
        if frame.get("error") is not None:
            notes.rejection = Answer.read(frame, self._cite)
            self._fire("rejection", turn=age)
            return
        id = member(frame.get("result"), "messageId", str)
        if id is None:
            self._cite("P-ack-without-id")
        notes.is_acknowledged, notes.message_id, notes.usage = True, id, None
        noted = "ending" if notes.endings.get(id) else "echo" if id in notes.endings else "nothing"
        self._fire("ack", noted=noted, turn=age)

    def _read_update(self, update: Json) -> None:
        super()._read_update(update)
        name, state = member(update, "sessionUpdate", str), member(update, "state", str)
        if name in ECHOES:
            id = member(update, "messageId", str)
            is_ours = self.notes.is_acknowledged and self.notes.message_id in (None, id)
            self._fire("echo", id, id="acknowledged" if is_ours else "other")
        elif name == "state_update" and state == "idle":
            self._read_idle(answer_in(update, self._cite))
        elif name == "state_update" and state is not None:
            self._fire("unknown" if state == "unknown" else "running")
        elif name == "state_update":
            self._cite("P-state")

    def _read_idle(self, idle: Answer) -> None:
        if idle.usage and self.turns and not self.turn.sealed:
            self.turn.evidence.unclaimed_usage = idle.usage  # for a design that counts any idle's
        self._fire("idle", idle, usage=idle.fields["usage"])

    def _tool_call_in(self, params: Json) -> Json:
        subject = member(params, "subject", dict) or {}
        return (subject.get("type") == "tool_call" and member(subject, "toolCall", dict)) or {}

    def _read_permission_request(self, permission: Permission) -> None:
        if permission.tool_call and self.turns and not self.turn.sealed:
            self._cite("P-permission-tool")
            self._take_update(Subject(permission.tool_call, sessionUpdate="tool_call_update"))
        super()._read_permission_request(permission)

    # Outputs

    def _begin_turn(self, turn: TimedTurn) -> None:
        super()._begin_turn(turn)
        self.notes = Notes()

    def _do_keep_back_prompt(self, turn: TimedTurn) -> None:
        self._begin_turn(turn)
        self.is_kept_back = True

    def _do_release_prompt(self, _: object) -> None:
        if self.is_kept_back:
            self.is_kept_back = False
            self._send(frames.prompt(self.turn.number), self.turn.number)

    def _do_withdraw_prompt(self, subject: object) -> None:
        super()._do_withdraw_prompt(subject)
        self.is_kept_back = False

    def _do_deliver(self, update: Json) -> None:
        if isinstance(update, Subject):
            self.turn.evidence.add(update, self.now)
        else:
            super()._do_deliver(update)

    def _do_seal(self, subject: object) -> None:
        super()._do_seal(subject)
        if self.notes.usage:  # An acknowledgement or an answer would have dropped it.
            self.turn.evidence.unclaimed_usage = self.notes.usage
            self._raised.append(("unclaimed_usage", NO_REASON))

    def _withdrawn(self, id: frames.Id) -> Json:
        return frames.permission_answer(id, None)

    def _do_note_echo(self, id: str | None) -> None:
        self.notes.endings.setdefault(None)
        self.notes.endings.setdefault(id)

    def _do_note_ending(self, ending: Answer) -> None:
        notes = self.notes
        notes.endings = {id: first or ending for id, first in notes.endings.items()}

    def _do_note_usage(self, ending: Answer) -> None:
        self.notes.usage = ending.usage or self.notes.usage

    def _do_raise_ending(self, idle: Answer | None, how: str) -> None:
        self._raised.append(("ending", idle if idle and how == "as_sent" else NO_REASON))

    def _do_raise_answer(self, subject: object, source: str) -> None:
        notes, self.notes = self.notes, Notes()
        answers = {
            "ending": subject if isinstance(subject, Answer) else None,
            "noted": notes.endings.get(notes.message_id),
            "rejection": replace(notes.rejection, usage=notes.usage or notes.rejection.usage),
        }
        self._raised.append(("answer", answers[source] or NO_REASON))
