"""The `Link` that speaks through the SDK's `ClientSideConnection`.

Messages go out through the SDK's own methods. The answer is taken from an observer, as it was
sent, because the SDK's types drop its usage and refuse a stop reason that they do not know.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import acp

from acp_turn.client.link import Listener, RequestId, Withdraw
from acp_turn.errors import RpcError
from acp_turn.rpc.connection import until_quiet
from acp_turn.rpc.framing import Json
from acp_turn.rpc.tasks import Background, Bell
from acp_turn.wire import v1
from acp_turn.wire.common import Wire, decode_answer


@dataclass
class Prompt:
    listener: Listener
    has_begun: bool = False
    is_withdrawn: bool = False
    is_written: bool = False
    is_answered: bool = False
    # The SDK tells a request's id only once its write has ended, and the answer can come first.
    early_responses: list[Json] = field(default_factory=list)

    def withdraw(self) -> bool:
        self.is_withdrawn = not self.has_begun
        return self.is_withdrawn


class SdkLink:
    wire: Wire = v1
    background: Background
    agent: acp.Agent  # the SDK's connection

    def __init__(self, on_end: Callable[[str], None]) -> None:
        self.lost: str | None = None
        self.intake = 0  # bytes that the SDK has read
        self._on_end = on_end
        self._writing: dict[str | None, Prompt] = {}  # by session
        self._awaited: dict[RequestId, Prompt] = {}
        self._calls: set[asyncio.Task[None]] = set()
        self._cancels_unwritten, self._cancel_ended = 0, Bell()
        self._tickets = count()
        self._decisions: dict[RequestId, asyncio.Future[str | None]] = {}

    # The turn

    def send_prompt(self, session_id: str, blocks: list[Json], listener: Listener) -> Withdraw:
        prompt = Prompt(listener)
        # Only the SDK ends this task. Were it cancelled, the SDK would send `$/cancel_request`.
        call = asyncio.create_task(self._prompt(prompt, session_id, blocks))
        self._calls.add(call)
        call.add_done_callback(self._calls.discard)
        return prompt.withdraw

    async def _prompt(self, prompt: Prompt, session_id: str, blocks: list[Any]) -> None:
        if prompt.is_withdrawn:
            return
        prompt.has_begun, self._writing[session_id] = True, prompt
        try:
            await self.agent.prompt(session_id=session_id, prompt=blocks)
        except Exception as error:
            if not prompt.is_written:
                del self._writing[session_id]
                prompt.listener.on_failed_write(str(error))
            elif not prompt.is_answered:
                self.end(str(error))

    def send_cancel(self, session_id: str, on_write_ended: Callable[[], None]) -> None:
        async def cancel() -> None:
            with suppress(Exception):  # Each of the SDK's transports fails in its own way.
                await self.agent.cancel(session_id=session_id)
            on_write_ended()
            self._cancels_unwritten -= 1
            self._cancel_ended.ring()

        self._cancels_unwritten += 1
        self.background.start(cancel)

    def answer_permission(self, request_id: RequestId, option_id: str | None) -> None:
        if not (decision := self._decisions.pop(request_id)).done():
            decision.set_result(option_id)

    def respond(self, request_id: RequestId, reply: Json | RpcError) -> None:
        """Only a request that was withdrawn comes here, and the SDK has answered that one."""
        del self._decisions[request_id]

    async def catch_up(self) -> None:
        await until_quiet(lambda: self.intake)

    # The SDK

    def await_decision(self) -> tuple[int, "asyncio.Future[str | None]"]:
        """The SDK keeps a request's id from its handler, so a ticket stands in for it."""
        ticket = next(self._tickets)
        self._decisions[ticket] = asyncio.get_running_loop().create_future()
        return ticket, self._decisions[ticket]

    def read_prompt_written(self, session_id: str | None, request_id: RequestId) -> bool:
        """False if the prompt is not one of ours."""
        if (prompt := self._writing.pop(session_id, None)) is None:
            return False
        prompt.is_written, self._awaited[request_id] = True, prompt
        for response in prompt.early_responses:
            if response["id"] == request_id:
                self.read_response(response)
        return True

    def read_response(self, response: Json) -> None:
        if prompt := self._awaited.pop(response["id"], None):  # P-second-answer
            prompt.is_answered = True
            prompt.listener.on_answer(decode_answer(response), response)
        else:
            for prompt in self._writing.values():
                prompt.early_responses.append(response)

    async def flush(self) -> None:
        while self._cancels_unwritten:
            await self._cancel_ended.wait()

    def end(self, reason: str) -> None:
        if not self.lost:
            self.lost = reason or "the connection was closed"
            self._on_end(self.lost)
