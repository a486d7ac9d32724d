"""What the agent said in one turn, and the verdict that follows. No I/O, and no clock."""

from msgspec import Struct

from acp_turn.client.text import Text
from acp_turn.rpc.framing import Json
from acp_turn.wire import v1, v2
from acp_turn.wire.common import (
    META,
    AnswerFacts,
    CostFacts,
    Counts,
    Signs,
    ToolPatch,
    Wire,
    decode_meta,
    decode_text,
    decode_usage,
)
from acp_turn_model.common.dialects import DIALECTS
from acp_turn_model.common.stop_reasons import (
    ENDING_FOR_ANSWER,
    ENDING_FOR_CAUSE,
    ENDING_FOR_HIDDEN_CAUSE,
    ENDING_FOR_TRIGGER,
    Ending,
)
from acp_turn_model.common.vocabulary import FINAL_TOOL_STATUSES, Trigger, UsageSource

# P-evidence-caps
MAX_TEXT_CHARS = 32 * 2**20
MAX_TOOL_CALLS = 250_000
MAX_TOOL_CHARS = 32 * 2**20  # in the ids, titles, kinds and statuses of all calls together

TEXTS = ("text", "chunk", "message")


class Tool(Struct, gc=False):  # It holds no containers, so the collector need not visit it.
    """A tool call, as the agent's updates have patched it."""

    id: str
    status: str = "pending"
    is_open: bool = True
    title: str | None = None
    kind: str | None = None


class Evidence:
    """Without `keep_text`, its size does not grow with the agent's message."""

    def __init__(self, wire: Wire = v1, *, keep_text: bool = True) -> None:
        self.tools: dict[str, Tool] = {}
        self.answer: AnswerFacts | None = None
        self.cost: CostFacts | None = None
        self.dropped_tool_updates = 0
        self.early_usage: Counts | None = None  # of an idle that is ahead of the prompt's response
        self._wire, self._kinds = wire, wire.UPDATE_KINDS
        if not keep_text:
            self._kinds = {name: kind for name, kind in self._kinds.items() if kind not in TEXTS}
        self._text = Text(MAX_TEXT_CHARS)
        self._tool_chars = 0
        self._spent: Counts | None = None
        self._spent_in_meta: Counts | None = None
        self._signs: Signs = {}

    def add_update(self, update: Json) -> Tool | None:
        """Take in `params.update` of a `session/update`. Returns the tool call that it patched."""
        if META in update:  # P-dialects
            meta = decode_meta(update[META], "update")
            self._signs |= meta.signs
            if meta.usage:
                self._spent_in_meta = _sum(self._spent_in_meta, meta.usage)
        name = update.get("sessionUpdate")
        kind = self._kinds.get(name) if type(name) is str else None
        if kind == "text":  # C-update, P-text
            self._text.append(None, decode_text(update))
        elif kind == "chunk":
            self._text.append(update.get("messageId"), decode_text(update))
        elif kind == "tool" and (patch := self._wire.decode_tool(update)):
            return self._patch_tool(patch)  # C-tool-open, C-tools-closed
        elif kind == "message":
            self._text.replace(update.get("messageId"), v2.decode_message(update))
        elif kind == "spend" and (counts := decode_usage(update)):  # C-spend
            self._spent = _sum(self._spent, counts)
        elif kind == "occupancy":  # C-occupancy, P-cost
            self.cost = self._wire.cost_after(update, self.cost)
        return None

    def forget_tool(self, call_id: str) -> None:
        """For a reader of long logs, which has no more use for a call that has ended."""
        tool = self.tools.pop(call_id)
        self._tool_chars -= len(tool.id + tool.status + (tool.title or "") + (tool.kind or ""))

    def _patch_tool(self, patch: ToolPatch) -> Tool | None:
        tool = self.tools.get(patch.id)
        is_full = self._tool_chars > MAX_TOOL_CHARS
        if tool is None:
            if is_full or len(self.tools) >= MAX_TOOL_CALLS:
                self.dropped_tool_updates += 1
                return None
            tool = self.tools[patch.id] = Tool(patch.id)
            self._tool_chars += len(tool.id) + len(tool.status)
        elif is_full:  # A call that is known can still end.
            final = patch.status if patch.status in FINAL_TOOL_STATUSES else None
            ending = ToolPatch(patch.id, final, None, None)
            self.dropped_tool_updates += patch != ending
            patch = ending
        status = patch.status  # P-tool-patch
        if status is not None and (tool.is_open or status in FINAL_TOOL_STATUSES):
            self._tool_chars += len(status) - len(tool.status)
            tool.status, tool.is_open = status, status not in FINAL_TOOL_STATUSES
        if patch.title is not None or patch.clears_title:
            self._tool_chars += len(patch.title or "") - len(tool.title or "")
            tool.title = patch.title
        if patch.kind is not None:
            self._tool_chars += len(patch.kind) - len(tool.kind or "")
            tool.kind = patch.kind
        return tool

    @property
    def text(self) -> str:
        return self._text.joined()

    @property
    def dropped_text_chars(self) -> int:
        return self._text.dropped_chars

    @property
    def pending_tool_call_ids(self) -> list[str]:
        return [tool.id for tool in self.tools.values() if tool.is_open]

    @property
    def usage(self) -> tuple[Counts | None, UsageSource]:
        """One carrier, never two added together (P-usage)."""
        if self.answer and self.answer.usage:  # C-answer
            return self.answer.usage, "response"
        if self.early_usage:  # C-unclaimed-usage
            return self.early_usage, "response"
        if self._spent is not None:  # C-answer-no-usage
            return self._spent, "token_usage"
        if self._spent_in_meta is not None:  # C-meta-usage, C-meta-usage-outranked
            return self._spent_in_meta, "update_meta"
        return None, "unavailable"

    @property
    def cause(self) -> str | None:
        """Why the agent says that it stopped: in its snapshot, or else in a dialect (P-cause)."""
        if self.answer is None:
            return None
        if self.answer.cause is not None:
            return self.answer.cause
        signs = self._signs | decode_meta(self.answer.meta, "answer").signs
        return next(filter(None, map(signs.get, DIALECTS)), None)

    def ending(self, trigger: Trigger | None) -> Ending:
        """The three mapping steps. The first match wins."""
        if trigger:  # map_trigger
            return ENDING_FOR_TRIGGER[trigger]
        answer, cause = self.answer.answer if self.answer else "none", self.cause
        if cause in ENDING_FOR_CAUSE:  # map_cause
            return ENDING_FOR_CAUSE[cause]
        if answer == "end_turn" and cause in ENDING_FOR_HIDDEN_CAUSE:
            return ENDING_FOR_HIDDEN_CAUSE[cause]
        return ENDING_FOR_ANSWER[answer]  # map_stop_reason


def _sum(so_far: Counts | None, more: Counts) -> Counts:
    """A count that any update lacks is absent (P-usage-absent)."""
    if so_far is None:
        return more
    return {name: count + more[name] for name, count in so_far.items() if name in more}
