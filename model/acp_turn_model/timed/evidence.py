"""The data behind the client's variables: text, tool calls, token counts and the raw answer."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, get_args

from acp_turn_model.common.caps import Caps
from acp_turn_model.common.dialects import DIALECTS, Dialect
from acp_turn_model.common.stop_reasons import ENDING_FOR_CAUSE, ENDING_FOR_HIDDEN_CAUSE
from acp_turn_model.common.vocabulary import (
    FINAL_TOOL_STATUSES,
    LARGEST_COUNT,
    REQUEST_CANCELLED,
    AgentAnswer,
    Cause,
)
from acp_turn_model.timed.reading import member, whole, without_halves
from acp_turn_model.timed.script import Json

COUNTS = {
    "total_tokens": "totalTokens",
    "input_tokens": "inputTokens",
    "output_tokens": "outputTokens",
    "thought_tokens": "thoughtTokens",
    "cached_read_tokens": "cachedReadTokens",
    "cached_write_tokens": "cachedWriteTokens",
}
STOP_REASONS = [answer for answer in get_args(AgentAnswer) if answer != "error"]

Usage = dict[str, int | None]
Cite = Callable[[str], None]


def _object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def text_in(block: object) -> str:
    return (member(block, "type", str) == "text" and member(block, "text", str)) or ""


def _usage(value: object) -> Usage | None:
    usage = {name: whole(_object(value).get(key)) for name, key in COUNTS.items()}
    counts = [count for count in usage.values() if count is not None]
    are_valid = all(type(n) is int and 0 <= n <= LARGEST_COUNT for n in counts)
    return usage if counts and are_valid else None


def _sum(before: Usage | None, more: Usage) -> Usage:
    before = before or dict.fromkeys(COUNTS, 0)
    return {
        name: None if (old := before[name]) is None or new is None else old + new
        for name, new in more.items()
    }


def _cause(meta: Json, cite: Cite) -> str | None:
    """What the snapshots agree on, or else the first of their causes that can change a verdict."""
    causes = {member(each, "last_stop_reason", str) for each in meta.values()} - {None}
    if len(causes) < 2:
        return next(iter(causes), None)
    cite("P-cause-order")
    return next((c for c in (*ENDING_FOR_CAUSE, *ENDING_FOR_HIDDEN_CAUSE) if c in causes), None)


def _in_dialects(meta: object, carrier: str) -> Iterator[tuple[Dialect, Any]]:
    """What this `_meta` holds in the place of each dialect."""
    for dialect in DIALECTS:
        found = meta
        for key in dialect.path:
            found = _object(found).get(key)
        if dialect.carrier == carrier and found is not None:
            yield dialect, found


@dataclass(frozen=True)
class Answer:
    kind: str = "none"
    stop_reason: Any = None
    error: Json | None = None
    cause: str | None = None
    usage: Usage | None = None
    has_bad_usage: bool = False
    meta: Json | None = None

    @classmethod
    def read(cls, frame: Json, cite: Cite) -> "Answer":
        if error := cls.error_in(frame, cite):
            body, stop_reason = _object(error["data"]), None
            kind = "error_cancelled" if error["code"] == REQUEST_CANCELLED else "error"
        else:
            body = _object(frame.get("result"))
            stop_reason = body.get("stopReason")
            kind = str(stop_reason) if stop_reason in STOP_REASONS else "unrecognised"
        cause = _cause(_object(body.get("_meta")), cite)
        usage = _usage(body.get("usage"))
        has_bad_usage = "usage" in body and not usage
        meta = body["_meta"] if isinstance(body.get("_meta"), dict) else None
        for dialect, found in _in_dialects(meta, "answer"):
            usage = usage or (_usage(found) if dialect.means == "usage" else None)
        return cls(kind, stop_reason, error, cause, usage, has_bad_usage, meta)

    @staticmethod
    def error_in(holder: Json, cite: Cite) -> Json | None:
        if (error := holder.get("error")) is None:
            return None
        if not isinstance(error, dict):
            cite("P-error-not-object")
        elif member(error, "message", str) is None:
            cite("P-error-message")
        code = whole(_object(error).get("code"))
        return {
            "code": code if type(code) is int else None,
            "message": error if isinstance(error, str) else member(error, "message", str) or "",
            "data": _object(error).get("data"),
        }

    @property
    def fields(self) -> dict[str, str]:
        """The answer as the table sees it."""
        return {
            "answer": self.kind,
            "cause": str(self.cause) if self.cause in get_args(Cause) else "none",
            "usage": "present" if self.usage else "absent",
        }


class Evidence:
    tool_updates = ("tool_call", "tool_call_update")

    def __init__(self, cite: Cite, caps: Caps) -> None:
        self.cite, self.caps = cite, caps
        self.dropped = {"dropped_text_chars": 0, "dropped_tool_updates": 0}
        self.messages: dict[str | None, str] = {}  # by id, in the order of first mention
        self.statuses: dict[str, str] = {}
        self.labels: dict[str, Json] = {}  # each tool call's title and kind
        self.updated_at: dict[str, int] = {}  # by tool call
        self.spent: Usage | None = None
        self.spent_in_meta: Usage | None = None
        self.unclaimed_usage: Usage | None = None  # of an idle that is not the answer
        self.signs: dict[Dialect, str] = {}  # the latest string in the place of each dialect
        self.occupancy: int | None = None
        self.cost: Json | None = None
        self.answer = Answer()

    @property
    def open_tools(self) -> list[str]:
        return [id for id, status in self.statuses.items() if status not in FINAL_TOOL_STATUSES]

    @property
    def text(self) -> str:
        return "".join(self.messages.values())

    def kind_of(self, update: Json) -> str:
        """The update as the table sees it."""
        name = self._name(update)
        if name in self.tool_updates and (patch := self._within_caps(update)) is not None:
            id = update["toolCallId"]
            after = self.statuses | {id: self._status_after(id, patch)}
            return "tools_closed" if set(after.values()) <= FINAL_TOOL_STATUSES else "tool_open"
        if name == "token_usage" and _usage(update.get("usage")):
            return "spend"
        return "occupancy" if name == "usage_update" else "content"

    def add(self, update: Json, now: int) -> None:
        self._read_dialects(update.get("_meta"), "update")
        name = self._name(update)
        if name in self.tool_updates:
            self._patch_tool(update, now)
        elif name == "token_usage":
            self._spend(_usage(update.get("usage")))
        elif name == "usage_update":
            self.occupancy = update.get("used")
            self._read_cost(update)
        else:
            self._read_words(name, update)

    def keep(self, answer: Answer) -> Answer:
        """Returns the answer with the cause that the whole turn gives it."""
        self._read_dialects(answer.meta, "answer")
        named = [
            each.means for each in DIALECTS if each.value and self.signs.get(each) == each.value
        ]
        if answer.cause is not None:
            self.cite("P-cause")
        elif named:
            answer = replace(answer, cause=named[0])
        self.answer = answer
        if answer.usage and answer.usage["total_tokens"] is None:
            self.cite("P-usage-absent")
        if answer.has_bad_usage:
            self.cite("P-usage-malformed")
        return answer

    def report(self, variables: Mapping[str, str]) -> Json:
        """The evidence, as far as the variables own to it.

        The intended tables keep the two in step. A design that drops, invents or misreads evidence
        does so by assigning a variable, and the report then follows the variable.
        """
        answer = self.answer
        if variables["answer"] != answer.kind:
            invented = variables["answer"]
            answer = Answer(invented, invented if invented in STOP_REASONS else None)
        statuses = {} if variables["tools"] == "none" else self.statuses
        if variables["tools"] == "closed":
            statuses = statuses | dict.fromkeys(self.open_tools, "cancelled")
        pending = [id for id, status in statuses.items() if status not in FINAL_TOOL_STATUSES]
        shown = statuses | dict.fromkeys(
            pending if variables["trigger"] != "none" else (), "cancelled"
        )
        usage = {
            "response": self.answer.usage or self.unclaimed_usage,
            "token_usage": self.spent or _usage({"totalTokens": self.occupancy}),
            "update_meta": self.spent_in_meta,
        }.get(variables["usage"])
        return {
            "stop_reason": answer.stop_reason,
            "cause": answer.cause,
            "error": answer.error,
            "usage": usage,
            "usage_source": variables["usage"],
            "cost": self.cost,
            "meta": answer.meta,
            "text": without_halves(self.text),
            "tool_calls": [
                {"id": id, "status": status, "display_status": shown[id], **self.labels[id]}
                for id, status in statuses.items()
            ],
            "pending_tool_call_ids": pending,
            "terminal_trajectory_complete": answer.kind != "none"
            and not (pending or self.dropped["dropped_tool_updates"]),
        }

    def _name(self, update: Json) -> str | None:
        """Which update this is. A tool update that names no call is none that we know."""
        name = member(update, "sessionUpdate", str)
        is_nameless = name in self.tool_updates and member(update, "toolCallId", str) is None
        return None if is_nameless else name

    def _patch_in(self, update: Json) -> Json:
        """The fields that a tool update sets."""
        keys = ("title", "kind", "status")
        return {key: update[key] for key in keys if member(update, key, str) is not None}

    def _within_caps(self, update: Json) -> Json | None:
        """What the caps on tool calls leave of a patch. None is for a call that is not kept."""
        labels = (label or "" for each in self.labels.values() for label in each.values())
        chars = sum(map(len, [*self.statuses, *self.statuses.values(), *labels]))
        is_full, patch = chars > self.caps["tool_chars"], self._patch_in(update)
        if update["toolCallId"] not in self.statuses:
            return None if is_full or len(self.statuses) >= self.caps["tool_calls"] else patch
        if not is_full:
            return patch
        return {"status": patch["status"]} if patch.get("status") in FINAL_TOOL_STATUSES else {}

    def _patch_tool(self, update: Json, now: int) -> None:
        id, patch = update["toolCallId"], self._within_caps(update)
        if patch != self._patch_in(update):
            self.cite("P-evidence-dropped")
            self.dropped["dropped_tool_updates"] += 1
        if patch is None:
            return
        self.cite("P-tool-patch")
        self.statuses[id], self.updated_at[id] = self._status_after(id, patch), now
        if patch.get("status") not in (None, self.statuses[id]):
            self.cite("P-tool-final")
        labels = self.labels.get(id, {"title": None, "kind": None})
        self.labels[id] = {key: patch.get(key, old) for key, old in labels.items()}

    def _status_after(self, id: str, patch: Json) -> str:
        old = self.statuses.get(id, "pending")
        new: str = patch.get("status", old)
        return old if old in FINAL_TOOL_STATUSES and new not in FINAL_TOOL_STATUSES else new

    def _read_words(self, name: str | None, update: Json) -> None:
        if name in ("agent_message_chunk", "agent_thought_chunk"):
            self.cite("P-text")
        if name == "agent_message_chunk":
            self._add_text(self._message_id(update), text_in(update.get("content")))

    def _message_id(self, update: Json) -> str | None:
        """In v1 all of a turn's text is one message."""
        return None

    def _add_text(self, id: str | None, chunk: str) -> None:
        room, before = self.caps["text_chars"] - len(self.text), self.messages.get(id, "")
        if len(chunk) > room:
            self.cite("P-evidence-dropped")
            self.dropped["dropped_text_chars"] += len(chunk) - room
            chunk = chunk[:room]
        if without_halves(chunk) != chunk:
            self.cite("P-surrogate")
        if without_halves(before + chunk) != without_halves(before) + without_halves(chunk):
            self.cite("P-surrogate-pair")
        self.messages[id] = before + chunk

    def _spend(self, usage: Usage | None) -> None:
        if usage is None:
            self.cite("P-usage-malformed")
            return
        self.cite("P-usage-absent")
        self.spent = _sum(self.spent, usage)

    def _read_cost(self, update: Json) -> None:
        cost = _object(update.get("cost"))
        if type(cost.get("amount")) in (int, float) and isinstance(cost.get("currency"), str):
            self.cite("P-cost")
            self.cost = {key: cost[key] for key in ("amount", "currency")}

    def _read_dialects(self, meta: object, carrier: str) -> None:
        for dialect, found in _in_dialects(meta, carrier):
            self.cite("P-dialects")
            if dialect.means != "usage":
                if isinstance(found, str):
                    self.signs[dialect] = found
            elif carrier == "update" and (usage := _usage(found)):
                self.spent_in_meta = _sum(self.spent_in_meta, usage)
