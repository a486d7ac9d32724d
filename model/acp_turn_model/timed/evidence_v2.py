"""What ACP v2 changes in the evidence: messages have ids, `null` resets, and an idle answers."""

from dataclasses import replace

from acp_turn_model.timed.evidence import Answer, Cite, Evidence, text_in
from acp_turn_model.timed.reading import member
from acp_turn_model.timed.script import Json

RESET = {"status": "pending", "kind": "other", "title": None}


def answer_in(idle: Json, cite: Cite) -> Answer:
    """An idle says what a result of v1 does, and may also report a failure."""
    answer = Answer.read({"result": idle}, cite)
    if answer.stop_reason != "error":
        return answer
    cite("P-idle-error")
    return replace(answer, kind="error", error=Answer.error_in(idle, cite))


class EvidenceV2(Evidence):
    tool_updates = ("tool_call_update", "tool_call_content_chunk")

    def _patch_in(self, update: Json) -> Json:
        if update["sessionUpdate"] == "tool_call_content_chunk":
            return {}
        resets = {key: value for key, value in RESET.items() if update.get(key, "") is None}
        if resets:
            self.cite("P-tool-null")
        return super()._patch_in(update) | resets

    def _read_words(self, name: str | None, update: Json) -> None:
        if name != "agent_message":
            super()._read_words(name, update)
            return
        self.cite("P-message-replaced")
        id, blocks = self._message_id(update), member(update, "content", list)
        if blocks is not None or update.get("content", "") is None:
            self.messages[id] = ""
        self._add_text(id, "".join(map(text_in, blocks or [])))

    def _message_id(self, update: Json) -> str | None:
        if (id := member(update, "messageId", str)) is None:
            self.cite("P-message-no-id")
        return id

    def _read_cost(self, update: Json) -> None:
        if update.get("cost", "") is None and self.cost:
            self.cite("P-cost-null")
            self.cost = None
        super()._read_cost(update)
