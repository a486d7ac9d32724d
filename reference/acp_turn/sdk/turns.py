"""What a user of the SDK holds, and how the SDK's news reaches each turn."""

import json
from collections.abc import Callable
from contextlib import AsyncExitStack
from typing import Any, Self

import acp
import anyio
from acp.connection import StreamDirection, StreamEvent
from acp.schema import PermissionOption, RequestPermissionResponse, ToolCallUpdate
from pydantic import BaseModel

from acp_turn.client.callbacks import PhaseCallback, UpdateCallback
from acp_turn.client.deadlines import Deadlines
from acp_turn.client.link import RequestId
from acp_turn.client.permissions import PermissionRequest
from acp_turn.client.router import Router
from acp_turn.client.session import Prompt, Turn
from acp_turn.rpc.connection import CLOSING_FLUSH_S
from acp_turn.rpc.framing import Json
from acp_turn.rpc.tasks import open_background
from acp_turn.sdk.link import SdkLink
from acp_turn.wire import common as wire


class Turns:
    """Stands in for your `acp.Client`, to which it passes every call. For one connection.

    Give it to the SDK as the client, with `observers=[turns.observe]`, and run turns inside
    `async with turns:`.
    """

    def __init__(self, client: acp.Client) -> None:
        self._client = client
        self._link = SdkLink(self._output_ended)
        self._routers: dict[str | None, Router] = {}
        self._plain_prompts: dict[RequestId, str | None] = {}  # unanswered, and not ours
        self._stack: AsyncExitStack | None = None

    def turn(
        self,
        session_id: str,
        prompt: Prompt,
        deadlines: Deadlines | None = None,
        *,
        on_update: UpdateCallback | None = None,
        on_phase: PhaseCallback | None = None,
    ) -> Turn:
        """Prepare a turn, as `Session.turn` does, in a session that the SDK has opened."""
        if self._stack is None:
            raise RuntimeError("a turn needs `async with turns:` around it")
        if not (self._link.intake and hasattr(self._link, "agent")):
            raise RuntimeError(
                "give the SDK `turns` as its client, and `observers=[turns.observe]`, "
                "and open a session before the first turn"
            )
        router = self._routers.setdefault(session_id, Router(self._link, session_id))
        return Turn(router, prompt, deadlines, on_update, on_phase)

    async def __aenter__(self) -> Self:
        self._stack = AsyncExitStack()
        self._link.background = await self._stack.enter_async_context(open_background())
        return self

    async def __aexit__(self, *error: Any) -> bool | None:
        assert self._stack
        try:
            self._link.end("the connection was closed")
            with anyio.move_on_after(CLOSING_FLUSH_S, shield=True):
                await self._link.flush()  # P-close: an abort's cancel has yet to be written.
        finally:
            is_handled = await self._stack.__aexit__(*error)
        return is_handled

    # What the SDK calls

    def __getattr__(self, name: str) -> Any:
        return getattr(self._client, name)

    def on_connect(self, connection: acp.Agent) -> None:
        self._link.agent = connection
        if on_connect := getattr(self._client, "on_connect", None):
            on_connect(connection)

    def observe(self, event: StreamEvent) -> None:
        """The SDK's reader calls this with each message, before it acts on the message."""
        message = event.message
        method, request_id = message.get("method"), message.get("id")
        if event.direction is StreamDirection.OUTGOING:
            is_prompt = method == acp.AGENT_METHODS["session_prompt"]
            session_id = wire.session_of(message)
            if is_prompt and not self._link.read_prompt_written(session_id, request_id):
                self._plain_prompts[request_id] = session_id
            return
        size = len(json.dumps(message))
        self._link.intake += size
        if method is not None:
            self._read_call(message, size)
        elif type(request_id) is int:  # The SDK numbers its requests.
            self._plain_prompts.pop(request_id, None)
            self._link.read_response(message)

    async def request_permission(
        self,
        session_id: str,
        tool_call: ToolCallUpdate,
        options: list[PermissionOption],
        **meta: Any,
    ) -> RequestPermissionResponse:
        """Ask your client, unless the turn stops first."""
        theirs: Callable[..., Any] | None = getattr(self._client, "request_permission", None)
        given = {"session_id": session_id, "tool_call": tool_call, "options": options} | meta
        responses: dict[str | None, RequestPermissionResponse] = {}  # They may carry a `_meta`.

        async def decide(_: PermissionRequest) -> str | None:
            assert theirs
            response = RequestPermissionResponse.model_validate(await theirs(**given))
            option_id: str | None = getattr(response.outcome, "option_id", None)
            responses[option_id] = response
            return option_id

        params = {"toolCall": _as_sent(tool_call), "options": [*map(_as_sent, options)]}
        request = PermissionRequest.decode(params)
        if session_id in self._plain_prompts.values():
            choice = await decide(request) if theirs else request.reject()
        elif router := self._routers.get(session_id):
            ticket, decision = self._link.await_decision()
            router.ask(ticket, len(json.dumps(params)), request, decide if theirs else None)
            try:
                choice = await decision
            finally:  # On `$/cancel_request`, the SDK cancels this call.
                router.read_withdrawal(ticket)
        else:
            choice = None  # C-late-ask
        ours = RequestPermissionResponse.model_validate(wire.permission_result(choice))
        return responses.get(choice, ours)

    def _read_call(self, message: Json, size: int) -> None:
        if router := self._routers.get(wire.session_of(message)):  # P-sessions
            if addressed := wire.decode_update(message):
                router.read_update(addressed[1], message, size, anyio.current_time())
            elif "id" in message:
                router.read_request(message, anyio.current_time())

    def _output_ended(self, reason: str) -> None:
        for router in self._routers.values():
            router.output_ended(reason)


def _as_sent(model: BaseModel) -> Json:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)
