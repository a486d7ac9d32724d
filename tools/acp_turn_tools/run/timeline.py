"""One turn, told to a person as it happens."""

import time

from rich.text import Text

from acp_turn import Deadlines, Outcome, Turn
from acp_turn.client.evidence import Evidence
from acp_turn.rpc.framing import Json
from acp_turn.tracing.redaction import Redactor
from acp_turn.wire import v2
from acp_turn.wire.common import Wire, decode_text, string_at, update_name
from acp_turn_model.common.vocabulary import Phase
from acp_turn_tools.run.messages import ShownMessages
from acp_turn_tools.run.screen import Screen
from acp_turn_tools.run.summary import describe_seal, summarise
from acp_turn_tools.terminal import one_line

# Each of these updates has a `_chunk` form. In v1 that is the only one.
SPEAKERS = {"agent_message": ("agent", ""), "agent_thought": ("thought", "dim italic")}
PHASE_STYLES = {"prompting": "cyan", "cancel_sent": "yellow", "grace": "yellow", "draining": "cyan"}
VERDICT_STYLES = {"completed": "green", "failed": "red", "unknown": "red"}


class Timeline:
    turn: Turn

    def __init__(
        self, screen: Screen, prompt: str, deadlines: Deadlines, redactor: Redactor, wire: Wire
    ) -> None:
        self._redactor = redactor
        self._screen, self._prompt, self._deadlines = screen, prompt, deadlines
        self._began = self._phase_began = time.monotonic()
        self._speaking: tuple[str, str | None] | None = None  # the open row's label and message
        self._messages = ShownMessages()
        self._state: str | None = None
        self._sealed_at = 0.0
        self._phases: list[Phase] = []
        self._tools = Evidence(wire, keep_text=False)
        self._shown: dict[str, str] = {}
        self._left_out = 0  # because too much of our output was unread

    def event(self, label: str, text: str, style: str = "") -> None:
        if self._has_room():
            self._row(self._elapsed(), Text(f"  {label}", "dim"), one_line(text), style)

    def on_update(self, update: Json) -> None:
        name = update_name(update) or ""
        if speaker := SPEAKERS.get(name.removesuffix("_chunk")):
            self._show_message(*speaker, update, is_chunk=name.endswith("_chunk"))
        elif name == v2.STATE_UPDATE:
            self._show_state(update)
        elif name == "notice":
            parts = (string_at(update, key) for key in ("severity", "title", "description"))
            self.event("notice", self._redactor.text(": ".join(filter(None, parts))))
        elif tool := self._tools.add_update(update):
            line = f"{tool.title or tool.id}: {tool.status}"
            if self._shown.get(tool.id) != line:
                self._shown[tool.id] = line
                self.event("tool", line)

    def on_phase(self, phase: Phase) -> None:
        limits = self._deadlines
        self._phases.append(phase)
        if phase != "grace":  # The grace clock runs from the trigger.
            self._phase_began = time.monotonic()
        if phase == "prompting":
            self._phase(self._elapsed(), phase, self._prompt)
            self.show_status()
        elif phase == "cancel_sent":
            why = {
                "wall": f"wall deadline of {limits.wall or 0:g} s passed",
                "idle": f"idle deadline of {limits.idle or 0:g} s passed",
            }.get(self.turn.trigger or "", "you asked to stop")
            self._phase(self._elapsed(), phase, f"{why}; sending session/cancel")
        elif phase == "grace":
            self._phase(self._elapsed(), phase, f"waiting up to {limits.grace:g} s for the answer")
        else:  # Its row waits for the outcome, which knows why.
            self._sealed_at = self._elapsed()

    def finish(self, outcome: Outcome) -> None:
        self._screen.status(None)
        why = f"{describe_seal(outcome, self.turn, self._phases)}; the evidence is sealed"
        self._phase(self._sealed_at or outcome.elapsed_s, "draining", why)
        style = f"bold {VERDICT_STYLES.get(outcome.verdict, 'yellow')}"
        condition = f" ({outcome.stop_condition})" if outcome.stop_condition else ""
        self._row(self._elapsed(), Text("done", style), outcome.verdict + condition, style)
        self._screen.row(Text(), "")
        for label, text in summarise(outcome, self._left_out):
            self._screen.row(
                Text.assemble((f"{'':10}{label:<14}", "dim")), self._redactor.text(text)
            )
        self._screen.end_row()

    def show_status(self) -> None:
        self._screen.status(self._status)

    def _status(self) -> Text:
        phase, limits = self.turn.phase, self._deadlines
        spent = time.monotonic() - self._phase_began
        if phase == "prompting":
            left = f"{max(limits.wall - spent, 0):.1f} s left" if limits.wall else f"{spent:.1f} s"
            hint = f"{left}; Ctrl-C cancels"
        else:
            hint = f"{max(limits.grace - spent, 0):.1f} s left" if phase != "draining" else ""
        return Text.assemble((phase, PHASE_STYLES.get(phase, "")), (f"  {hint}", "dim"))

    def _has_room(self) -> bool:
        if is_full := self._screen.is_full:
            self._left_out += 1
            self._speaking = None  # What follows the gap begins a row, with its time.
        return not is_full

    def _show_state(self, update: Json) -> None:
        state, reason = string_at(update, "state"), string_at(update, "stopReason")
        # An idle that comes first repeats the last turn's, or else ends work that is not ours.
        if state and state != (self._state or "idle"):
            self._state = state
            self.event("state", f"{state} ({reason})" if reason else state)

    def _show_message(self, label: str, style: str, update: Json, *, is_chunk: bool) -> None:
        message_id = v2.decode_message_id(update)
        if is_chunk:
            text = decode_text(update)
            self._messages.append((label, message_id), text)
            self._speak(label, message_id, style, text)
        elif (whole := v2.decode_message(update)) is not None:
            if (rest := self._messages.replace((label, message_id), whole)) is None:
                self.event(
                    "revised", f"the {label}'s text is {'replaced' if whole else 'withdrawn'}"
                )
            self._speak(label, message_id, style, whole if rest is None else rest)

    def _speak(self, label: str, message_id: str | None, style: str, text: str) -> None:
        if not self._has_room():
            return
        if self._speaking == (label, message_id):
            self._screen.more(text)
        elif text.strip():
            self._row(self._elapsed(), Text(f"  {label}", "dim"), None, style)
            self._screen.more(text.lstrip())
            self._speaking = label, message_id

    def _phase(self, at: float, phase: Phase, text: str) -> None:
        self._row(at, Text(phase, f"bold {PHASE_STYLES[phase]}"), text)

    def _row(self, at: float, label: Text, text: str | None, style: str = "") -> None:
        """With no text, the row stays open for a stream."""
        label.pad_right(14 - len(label))
        self._screen.row(Text.assemble((f"{at:7.3f}s  ", "dim"), label), text or "", style)
        if text is not None:
            self._screen.end_row()
        self._speaking = None

    def _elapsed(self) -> float:
        return time.monotonic() - self._began
