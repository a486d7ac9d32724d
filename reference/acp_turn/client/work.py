"""Which idle is mine? How the answer to a prompt is put together in ACP v2. No I/O, and no clock.

There a prompt's result, the *ack*, says only that the message is in the conversation, and gives
its id. The work ends with an idle, which names no prompt, may be repeated, and may come ahead of
the ack. But updates keep their order, and one of them, the *echo*, repeats the message under its
id. So we call an idle an *ending* unless it repeats an idle, and the answer is the first ending
behind the echo that has the ack's id:

    running, idle, echo m1, running, idle, idle, ack m1
             ^ of earlier work       ^ ours ^ a repeat

Until the ack has come, any echo may be ours, so the ending behind each is noted.
"""

from collections.abc import Callable
from typing import Literal

from acp_turn.client.link import Listener
from acp_turn.rpc.framing import Json
from acp_turn.wire import v2
from acp_turn.wire.common import AnswerFacts, Counts, decode_answer, decode_error

# An echo past a cap is not noted. If it was ours, only a deadline ends the turn.
MAX_NOTED_ECHOES = 1000
MAX_NOTED_ID_CHARS = 10_000

# An idle straight behind `unknown`, or in a replay, may restate how some earlier work ended.
DOUBTED = v2.decode_idle({})


class Claim:
    """One prompt's search for its answer, from the start of its write."""

    def __init__(self, listener: Listener) -> None:
        self.awaits: Literal["response", "echo", "ending", "nothing"] = "response"
        self._listener = listener
        # The first ending behind each echo, by the echo's id. None is the key of the first echo.
        self._noted: dict[str | None, AnswerFacts | None] = {}
        self._usage: Counts | None = None  # of the latest ending that had any
        self._message_id: str | None = None  # from the ack. With none, any echo matches.
        self._rejection: AnswerFacts | None = None

    def read_echo(self, message_id: str | None) -> None:
        if self.awaits == "echo" and self._message_id in (None, message_id):  # C-echo
            self.awaits = "ending"
        elif self.awaits == "response":  # C-early-echo
            self._noted.setdefault(None)
            if len(self._noted) <= MAX_NOTED_ECHOES and len(message_id or "") <= MAX_NOTED_ID_CHARS:
                self._noted.setdefault(message_id)
        # Any other tells this prompt nothing (C-foreign-echo, C-other-echo).

    def read_ending(self, ending: AnswerFacts, message: Json, *, needs_echo: bool) -> None:
        self._usage = ending.usage or self._usage
        if self.awaits == "response":  # C-early-ending
            self._noted = {id: first or ending for id, first in self._noted.items()}
            self._listener.on_early_usage(self._usage)  # C-unclaimed-usage
        elif self._rejection:  # C-rejected-ending
            self._reject(self._rejection, message)
        elif self.awaits == "ending" or not needs_echo:  # C-ending, C-unechoed-ending
            self._answer(ending, message)
        # Any other is the ending of work that was ahead of our message (C-earlier-ending).

    def read_ack(self, response: Json) -> None:
        self._listener.on_early_usage(None)  # From here on, only our own ending's counts.
        self._message_id = v2.decode_message_id(response.get("result"))
        if ending := self._noted.get(self._message_id):  # C-ack-ended, ACP-any-order
            self._answer(ending, response)
        elif self._message_id in self._noted:  # C-ack-echoed
            self.awaits = "ending"
        else:  # C-ack
            self.awaits = "echo"

    def read_rejection(self, response: Json, *, is_idle: bool) -> None:
        if is_idle:  # C-rejected
            self._reject(decode_answer(response), response)
        else:  # C-rejected-at-work
            self.awaits, self._rejection = "ending", decode_answer(response)

    def _reject(self, rejection: AnswerFacts, message: Json) -> None:
        self._answer(rejection._replace(usage=self._usage or rejection.usage), message)

    def _answer(self, answer: AnswerFacts, message: Json) -> None:
        self.awaits = "nothing"
        self._listener.on_answer(answer, message)


class Work:
    """What we know of one session's foreground work, and the prompt that waits on it."""

    def __init__(self) -> None:
        self.state: v2.State = "idle"
        self.kept_back: Callable[[], None] | None = None  # sends the prompt, at the next ending
        # An agent may omit the echo, against ACP. The first ending behind the ack is then the best
        # guess, but only while there is no sign of an echo, or of work that is not a prompt's.
        self.needs_echo = False
        self.claim: Claim | None = None  # of the prompt that is out

    def read_response(self, claim: Claim, response: Json) -> None:
        if decode_error(response):
            self.needs_echo = True
            claim.read_rejection(response, is_idle=self.state == "idle")
        else:
            claim.read_ack(response)
        self._drop_answered_claim()

    def read_update(self, update: Json, message: Json, *, is_replayed: bool) -> None:
        """Take in an echo or a `state_update` (ACP-idle-ends, ACP-repeated-idle)."""
        if update["sessionUpdate"] in v2.ECHOES:
            self.needs_echo = True
            if self.claim:
                self.claim.read_echo(v2.decode_message_id(update))
        elif state := v2.decode_state(update):
            before, self.state = self.state, state  # C-working, C-lost-sight
            if state == "idle" and before != "idle":  # C-idle, else C-repeated-idle
                is_doubted = before == "unknown" or is_replayed  # C-doubted-idle
                self._read_ending(DOUBTED if is_doubted else v2.decode_idle(update), message)

    def _read_ending(self, ending: AnswerFacts, message: Json) -> None:
        if self.claim:
            self.claim.read_ending(ending, message, needs_echo=self.needs_echo)
            self._drop_answered_claim()
        else:  # C-other-ending
            self.needs_echo = True
            send, self.kept_back = self.kept_back, None
            if send:
                send()

    def _drop_answered_claim(self) -> None:
        if self.claim and self.claim.awaits == "nothing":
            self.claim = None
