"""A prompt that a case has sent, and what the agent has done about it so far."""

from dataclasses import dataclass, field
from typing import ClassVar

from acp_turn.client.evidence import Evidence, Tool
from acp_turn.rpc.framing import Json
from acp_turn.wire import v1, v2
from acp_turn.wire.common import (
    AnswerFacts,
    Counts,
    Wire,
    decode_answer,
    decode_error,
    decode_text,
    string_at,
    update_name,
)
from acp_turn_tools.audit.judge import CHUNKS
from acp_turn_tools.conformance.agent.recording import Mark
from acp_turn_tools.conformance.agent.states import States
from acp_turn_tools.conformance.agent.truth import Truth
from acp_turn_tools.findings import Finding

CANCELLED = 'the stop reason "cancelled"'


@dataclass(eq=False)
class Prompt:
    """As in ACP v1, where its response is the answer."""

    wire: ClassVar[Wire] = v1

    session_id: str
    sent: Mark
    states: States  # of its session; in v1 there are none
    earlier: "Prompt | None"  # the session's oldest prompt that had no answer as this one was sent
    truth: Truth | None = None  # known only on the scripted model
    params: Json = field(default_factory=dict)
    request_id: object = None
    told: Evidence = field(init=False)
    active: bool = False  # it has sent a request, or an update that is not housekeeping
    streaming: bool = False
    last_words: str = ""  # the end of what it has streamed
    asked: bool = False
    # For each tool call that it asked about, whether that was granted. None while we hold it.
    permitted: dict[str | None, bool | None] = field(default_factory=dict)
    cancelled: Mark | None = None
    knew_a_cost: bool = False  # a model request had ended before the cancel, so it had a count
    responded: Mark | None = None
    response: Json = field(default_factory=dict)
    answered: Mark | None = None
    spent_in_updates: Counts | None = None  # the usage that it had sent ahead of the answer

    def __post_init__(self) -> None:
        self.told = Evidence(self.wire, keep_text=False)

    def read_update(self, update: Json) -> None:
        self.told.add_update(update)
        self.active |= self.wire.is_activity(update)
        if update_name(update) in CHUNKS:
            self.streaming = True
            self.last_words = (self.last_words + decode_text(update))[-100:]

    def read_permission_request(self, request: Json) -> None:
        if implied := self.wire.update_implied_by(request):
            self.told.add_update(implied)
        self.permitted[self.tool_named_by(request)] = None
        self.active = self.asked = True

    def tool_named_by(self, request: Json) -> str | None:
        facts = self.wire.decode_permission(request["params"])
        return string_at(facts.tool_call or facts.subject, "toolCallId")

    def look_for_answer(self, now: Mark) -> None:
        """Called behind each frame that can complete it."""
        if self.responded and not self.answered and (answer := self._answer_so_far()):
            self.spent_in_updates = self.told.usage[0]
            self.told.answer, self.answered = answer, now
            if self.truth:
                self.truth.calls_at_answer = self.truth.calls

    def _answer_so_far(self) -> AnswerFacts | None:
        return decode_answer(self.response)

    def lacks(self, rule: str) -> tuple[str, str]:
        """What an unanswered prompt is short of, and `rule` or one that fits that better."""
        return "no answer", rule

    def owes_a_cancel(self, rule: str) -> tuple[str, str]:
        """What it should have got after a cancel, and `rule` or one that fits that better."""
        return CANCELLED, rule

    @property
    def answer(self) -> AnswerFacts | None:
        return self.told.answer

    @property
    def failed(self) -> bool:
        return self.answer is not None and self.answer.answer in ("error", "error_cancelled")

    @property
    def obeyed(self) -> bool:
        """Whether its answer is one that a cancel calls for."""
        return self.answer is not None and self.answer.answer == "cancelled"

    @property
    def seconds(self) -> float:
        assert self.answered
        return self.answered.time - self.sent.time

    @property
    def is_held(self) -> bool:
        """Whether the turn is known to be unable to end by itself."""
        return bool(self.truth and self.truth.holds)

    @property
    def was_refused(self) -> bool:
        return False in self.permitted.values()

    @property
    def running_tools(self) -> list[Tool]:
        """A call that is only announced, or that waits for permission, is not running."""
        return [
            tool
            for tool in self.told.tools.values()
            if tool.is_open and self.permitted.get(tool.id, tool.status == "in_progress")
        ]

    @property
    def shows_a_cost(self) -> bool:
        """Whether a model request has ended. Most providers tell its cost only then."""
        if self.truth:
            return any(call.is_billed for call in self.truth.calls)
        completed = any(tool.status == "completed" for tool in self.told.tools.values())
        return completed or bool(self.running_tools)

    @property
    def message_id(self) -> str | None:
        return v2.decode_message_id(self.response.get("result"))

    @property
    def rejection(self) -> AnswerFacts | None:
        return decode_answer(self.response) if decode_error(self.response) else None

    def finding(
        self, rule: str, seen: str, allowed: str, *, certain: bool = True, at: Mark | None = None
    ) -> Finding:
        """Its place is the line of the answer, or of the prompt if there is none."""
        place = f"line {(at or self.answered or self.sent).line}"
        protocol = self.wire.PROTOCOL_VERSION
        return Finding.of(rule, "agent", seen, allowed, place, certain=certain, protocol=protocol)


@dataclass(eq=False)
class V2Prompt(Prompt):
    """The response only takes the prompt in, or turns it down. The answer needs an idle too."""

    wire: ClassVar[Wire] = v2

    def read_update(self, update: Json) -> None:
        if update_name(update) not in v2.ECHOES:  # An echo is no sign of work.
            super().read_update(update)

    def _answer_so_far(self) -> AnswerFacts | None:
        if rejection := self.rejection:
            return rejection if self.states.is_idle else None
        endings = self.states.endings_since(start) if (start := self._work_starts) else []
        return endings[0].ending if endings else None

    @property
    def _work_starts(self) -> Mark | None:
        """The first ending behind this mark is the prompt's own."""
        # The judge reports a missing echo. The turn still has to be followed.
        echo = self.states.echoes.get(self.message_id)
        start = echo or (self.responded if self.earlier else self.sent)
        earlier = self.earlier
        if not (earlier and earlier.cancelled and earlier.cancelled.line < self.sent.line):
            return start
        # It may be inserted ahead of the cancel's idle, which is then not its own.
        if not (start and (endings := self.states.endings_since(earlier.cancelled))):
            return None
        return max(start, endings[0].at, key=lambda mark: mark.line)

    def lacks(self, rule: str) -> tuple[str, str]:
        if not self.responded:
            return "no response to the prompt", "ACP-answer"
        if self.states.is_idle:
            return "an acknowledgement, but no `running` of its own and so no ending", "ACP-running"
        return "no idle", "ACP-idle" if rule == "ACP-answer" else rule

    def owes_a_cancel(self, rule: str) -> tuple[str, str]:
        if not self.rejection:
            return super().owes_a_cancel(rule)
        if self.states.has_echoed_since(self.sent):
            return "an acknowledgement, since its echo shows that it was inserted", "ACP-ack"
        return "error -32800, for a prompt that was not inserted", "ACP-drop-held"

    @property
    def obeyed(self) -> bool:
        """A prompt that a cancel finds not yet inserted gets error -32800 (ACP-drop-held)."""
        was_dropped = self.answer is not None and self.answer.answer == "error_cancelled"
        return super().obeyed or (was_dropped and not self.states.has_echoed_since(self.sent))
