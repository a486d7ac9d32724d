"""Pick the reply to each request, and keep the account of what was said and billed. No I/O.

The place in a script is read from the conversation: it is the number of tool results behind the
cue. So a retry meets the same ending again, and sessions do not disturb each other.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Literal

import anyio

from acp_turn.rpc.framing import Json
from acp_turn.wire.common import string_at
from acp_turn_tools.scripted_model import conversation
from acp_turn_tools.scripted_model.conversation import Conversation
from acp_turn_tools.scripted_model.scripts import BILLED, FINISHED, SCRIPTS, Cue, Ending

SUMMARY = "Notes on the scripted work so far."
TEXTS: dict[Ending, str] = {
    "done": FINISHED,
    "length": "This sentence is cut off in the mid",
    "refusal": "I cannot go on with",
    "cut": "This sentence never gets to its",
    "stall": "Let me think about that.",
}

# Side requests that carry the conversation and the shell, so that only their words give them away.
SIDE_PHRASES = (
    "Managed memory has",  # Qwen Code 0.24.4 files its memories.
    "[SUGGESTION MODE",  # Qwen Code 0.24.4 guesses the user's next prompt.
    "MAXIMUM STEPS REACHED",  # OpenCode 1.19.5 asks for last words at its step limit.
)
ASKS_FOR_TITLE = re.compile(r"\btitle\b", re.IGNORECASE)
ASKS_FOR_SUMMARY = re.compile(r"summar|compact|snapshot", re.IGNORECASE)

SIDE_TOKENS = 7, 3
RETRY_PAUSE_S = 8


@dataclass(eq=False)
class Call:
    """One request, and what came of it."""

    number: int
    cue: Cue | None  # None for a side request, such as for a title or a summary
    step: int
    ending: Ending
    text: str
    model: str
    asked: int  # a hash of the request's last message, which a retry repeats
    tool: tuple[str, Json] | None = None  # its name and arguments
    retry_after_s: float = 0
    state: Literal["open", "stalled", "ended", "dropped"] = "open"  # dropped: the agent hung up

    @property
    def tokens(self) -> tuple[int, int]:
        """Input and output. No two main requests cost the same, so a sum tells which it holds."""
        return (1000 + 100 * self.number, 20 + self.number) if self.cue else SIDE_TOKENS

    @property
    def is_billed(self) -> bool:
        return self.state == "ended" and self.ending in BILLED

    def __str__(self) -> str:
        what = f"{self.cue.script}, step {self.step + 1}" if self.cue else "side request"
        how = "dropped by the agent" if self.state == "dropped" else self.ending.replace("_", " ")
        cost = f", {sum(self.tokens)} tokens" if self.is_billed else ""
        return f"request {self.number}: {what}: {how}{cost}"


class ScriptedModel:
    def __init__(self, script: str = "finish", *, has_shell: bool = False) -> None:
        self.default = Cue(script)  # for a conversation that has no cue, or has lost it
        self.calls: dict[int, Call] = {}
        self.has_shell = has_shell  # whether the agent is known to have one
        self._recovered: defaultdict[Cue | None, anyio.Event] = defaultdict(anyio.Event)
        self._latest: dict[Cue | None, Call] = {}

    def calls_for(self, cue: Cue | None) -> list[Call]:
        return [call for call in self.calls.values() if call.cue == cue]

    def recover(self, cue: Cue) -> None:
        """Let this turn finish: release its stall, and fail it no more."""
        self._recovered[cue].set()

    async def stall(self, call: Call) -> None:
        call.state = "stalled"
        await self._recovered[call.cue].wait()
        call.state, call.ending = "open", "done"

    def take(self, request: Json) -> Call:
        talk = self._resumed(conversation.read(request), request)
        cue = talk.cue or self.default
        self.has_shell |= talk.shell is not None
        name = string_at(request, "model") or "scripted"
        call = Call(
            len(self.calls) + 1, cue, talk.step, "done", FINISHED, name, hash(talk.last_text)
        )
        if not self._is_side(talk, cue):
            self._follow_script(call, talk, cue)
        elif self._last_ending(cue) == "overflow":  # The summary keeps the cue.
            call.cue, call.text = None, f"{SUMMARY} {cue}"
        else:
            call.cue, call.text = None, "Scripted work"
        self.calls[call.number] = self._latest[call.cue] = call
        return call

    def _resumed(self, talk: Conversation, request: Json) -> Conversation:
        """In OpenAI's responses, a request may name the last reply in place of the history."""
        named = re.fullmatch(r"resp_(\d{1,9})", string_at(request, "previous_response_id") or "")
        last = self.calls.get(int(named[1])) if named else None
        if last and not talk.cue and last.ending != "done":
            return replace(talk, cue=last.cue, step=last.step + talk.step)
        return talk

    def _is_side(self, talk: Conversation, cue: Cue) -> bool:
        if FINISHED in talk.turn_text or any(each in talk.last_text for each in SIDE_PHRASES):
            return True
        if self._last_ending(cue) == "overflow" and SUMMARY not in talk.all_text:
            is_retry = hash(talk.last_text) == self._latest[cue].asked
            if (self.has_shell and not talk.shell) or (
                not is_retry and ASKS_FOR_SUMMARY.search(talk.last_text)
            ):
                return True
        if talk.shell:
            return False
        # An agent may have no shell at all. One that has, leaves it out only on the side.
        is_elsewhere = cue.turn is not None and (self.has_shell or not talk.cue)
        return is_elsewhere or bool(ASKS_FOR_TITLE.search(talk.all_text))

    def _follow_script(self, call: Call, talk: Conversation, cue: Cue) -> None:
        script, step = SCRIPTS[cue.script], talk.step
        is_compacted = script.then == "overflow" and SUMMARY in talk.all_text
        if is_compacted or self._recovered[cue].is_set():
            return
        if talk.shell and (step < script.lead or script.then == "tool"):
            # Each differs from the last, since an agent may take a repeated call for a loop.
            command = f"echo step {step + 1}"
        elif talk.shell and script.then == "long_command" and step == 0:
            command = cue.long_command
        else:
            if script.then == "retry_later" and self._last_ending(cue) != "server_error":
                call.ending, call.retry_after_s = "server_error", RETRY_PAUSE_S
            elif script.then == "long_command" or script.then == "retry_later":
                call.ending = "stall"
            elif script.then != "tool":
                call.ending = script.then
            call.text = TEXTS.get(call.ending, "")
            return
        call.ending, call.text = "tool", f"I will run command {step + 1}."
        call.tool = talk.shell.name, talk.shell.arguments(command, asks=script.asks)

    def _last_ending(self, cue: Cue) -> Ending | None:
        return self._latest[cue].ending if cue in self._latest else None
