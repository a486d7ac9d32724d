"""What the agent said in one turn, and the verdict that follows. No I/O, and no clock."""

from typing import Any

from acp_turn.wire.v1 import (
    AnswerFacts,
    Counts,
    ToolPatch,
    decode_text,
    decode_tool,
    decode_usage,
    update_kind,
)
from acp_turn_model.common.stop_reasons import (
    ENDING_FOR_ANSWER,
    ENDING_FOR_CAUSE,
    ENDING_FOR_TRIGGER,
    Ending,
)
from acp_turn_model.common.vocabulary import FINAL_TOOL_STATUSES, Trigger, UsageSource


class Tool:
    """A tool call, as the agent's updates have patched it."""

    __slots__ = ("id", "kind", "status", "title")

    def __init__(self, call_id: str) -> None:
        self.id = call_id
        self.status = "pending"
        self.title: str | None = None
        self.kind: str | None = None

    @property
    def is_open(self) -> bool:
        return self.status not in FINAL_TOOL_STATUSES

    def apply(self, patch: ToolPatch) -> None:  # P-tool-patch
        if patch.status is not None and (self.is_open or patch.status in FINAL_TOOL_STATUSES):
            self.status = patch.status
        if patch.title is not None:
            self.title = patch.title
        if patch.kind is not None:
            self.kind = patch.kind


class Evidence:
    """Without `keep_text`, its size does not grow with the agent's message."""

    def __init__(self, *, keep_text: bool = True) -> None:
        self.tools: dict[str, Tool] = {}
        self.answer: AnswerFacts | None = None
        self._keep_text = keep_text
        self._chunks: list[str] = []
        self._spent: Counts | None = None

    def add_update(self, update: dict[str, Any]) -> Tool | None:
        """Take in `params.update` of a `session/update`. Returns the tool call that it patched."""
        kind = update_kind(update)
        if kind == "text":  # C-update, P-text
            if self._keep_text:
                self._chunks.append(decode_text(update))
        elif kind == "tool" and (patch := decode_tool(update)):  # C-tool-open, C-tools-closed
            tool = self.tools.get(patch.id) or self.tools.setdefault(patch.id, Tool(patch.id))
            tool.apply(patch)
            return tool
        elif kind == "spend" and (counts := decode_usage(update)):  # C-spend, never C-occupancy
            if self._spent is not None:  # P-usage-absent: a count that any update lacks is absent
                counts = {
                    name: n + counts[name] for name, n in self._spent.items() if name in counts
                }
            self._spent = counts
        return None

    @property
    def text(self) -> str:
        text = "".join(self._chunks)
        if text.isascii():
            return text
        # A JavaScript agent may cut a chunk between the two halves of a surrogate pair.
        return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")

    @property
    def pending_tool_call_ids(self) -> list[str]:
        return [tool.id for tool in self.tools.values() if tool.is_open]

    @property
    def usage(self) -> tuple[Counts | None, UsageSource]:
        """One carrier, never two added together (P-usage)."""
        if self.answer and self.answer.usage:  # C-answer
            return self.answer.usage, "response"
        if self._spent is not None:  # C-answer-no-usage
            return self._spent, "token_usage"
        return None, "unavailable"

    def ending(self, trigger: Trigger | None) -> Ending:
        """The three mapping steps. The first match wins."""
        if trigger:  # map_trigger
            return ENDING_FOR_TRIGGER[trigger]
        if self.answer and self.answer.cause in ENDING_FOR_CAUSE:  # map_cause
            return ENDING_FOR_CAUSE[self.answer.cause]
        return ENDING_FOR_ANSWER[self.answer.answer if self.answer else "none"]  # map_stop_reason
