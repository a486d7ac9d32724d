"""A prompt that a case has sent, and what the agent has done about it so far."""

from dataclasses import dataclass, field

from acp_turn.client.evidence import Evidence, Tool
from acp_turn.wire.common import AnswerFacts
from acp_turn_tools.conformance.agent.recording import Mark
from acp_turn_tools.conformance.agent.truth import Truth
from acp_turn_tools.findings import Finding


@dataclass(eq=False)
class Prompt:
    session_id: str
    sent: Mark
    truth: Truth | None  # known only on the scripted model
    request_id: object = None
    told: Evidence = field(default_factory=lambda: Evidence(keep_text=False))
    active: bool = False  # it has sent a request, or an update that is not housekeeping
    streaming: bool = False
    last_words: str = ""  # the end of what it has streamed
    asked: bool = False
    # For each tool call that it asked about, whether that was granted. None while we hold it.
    permitted: dict[str | None, bool | None] = field(default_factory=dict)
    cancelled: Mark | None = None
    knew_a_cost: bool = False  # a model request had ended before the cancel, so it had a count
    answered: Mark | None = None

    @property
    def answer(self) -> AnswerFacts | None:
        return self.told.answer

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

    def finding(self, rule: str, seen: str, allowed: str, *, certain: bool = True) -> Finding:
        """Its place is the line of the answer, or of the prompt if there is none."""
        place = f"line {(self.answered or self.sent).line}"
        return Finding.of(rule, "agent", seen, allowed, place, certain=certain)
