"""The seam between a session's turns and whatever carries them to the agent.

A turn speaks only through its `Link`. It listens through its `Router`, to which the link's owner
hands each update, each request and the end of the agent's output. No method here waits, but
`catch_up`, and no callback is called before the method that was given it has returned.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from acp_turn.errors import RpcError
from acp_turn.rpc.framing import Json
from acp_turn.rpc.tasks import Background
from acp_turn.wire.common import AnswerFacts, Counts, Wire

RequestId = int | str | None

# Takes the prompt back, and returns True, unless its write has begun.
Withdraw = Callable[[], bool]


class Listener(NamedTuple):
    """Whom to tell what becomes of a prompt."""

    on_answer: Callable[[AnswerFacts, Json], None]  # with the message that completed the answer
    on_early_usage: Callable[[Counts | None], None]  # what counts if the answer is never complete
    on_failed_write: Callable[[str], None]


class Link(Protocol):
    @property
    def wire(self) -> Wire:
        """The version of ACP that it speaks."""

    @property
    def background(self) -> Background:
        """For tasks that may outlive their turn."""

    @property
    def lost(self) -> str | None:
        """Why the connection has ended, if it has."""

    def send_prompt(self, session_id: str, blocks: list[Json], listener: Listener) -> Withdraw:
        """The prompt is written as soon as the session can take it."""

    def send_cancel(self, session_id: str, on_write_ended: Callable[[], None]) -> None:
        """The cancel is written behind the prompt. Its write may end well or badly."""

    def answer_permission(self, request_id: RequestId, option_id: str | None) -> None:
        """With no option, the answer is `cancelled`."""

    def respond(self, request_id: RequestId, reply: Json | RpcError) -> None:
        """Answer any other request."""

    async def catch_up(self) -> None:
        """Let the reader handle what is already waiting for it."""
