"""The requests that come before a turn. Each has a deadline, and its failure names the cause."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any

import anyio

from acp_turn.errors import AuthenticationRequired, ConnectionLost, HandshakeFailed, RpcError
from acp_turn.rpc.connection import Connection
from acp_turn.rpc.framing import Json, whole_number
from acp_turn.wire import common, v1, v2
from acp_turn_model import __version__

CLIENT_NAME = "acp-turn"

WIRES: dict[int, common.Wire] = {1: v1, 2: v2}


class FallbackRefused(HandshakeFailed):
    """The agent chose v1, and takes no second `initialize`. Only a new connection can offer v1."""


class Handshake:
    def __init__(
        self, connection: Connection, seconds: float, with_stderr: Callable[[str], str] = str
    ) -> None:
        self.info: Json = {}  # the agent's answer to `initialize`
        self.wire: common.Wire = v1  # of the latest offer, and in the end of the version agreed
        self._connection, self._seconds, self._with_stderr = connection, seconds, with_stderr

    async def initialize(
        self,
        capabilities: Json | None = None,
        protocol: int = 1,
        on_agreed: Callable[[common.Wire], None] = lambda _: None,
    ) -> None:
        """Offer a version, and fall back to v1 if the agent does not take v2.

        An offer of v2 carries none of v1's opt-ins, so the fallback is a second `initialize`.
        """
        offer = partial(self._offer, capabilities or {}, on_agreed)
        if protocol == 1:
            return await offer(v1)
        try:
            return await offer(v2)
        except HandshakeFailed as failure:
            first = failure
        has_chosen_v1 = v2.is_answer_of_v1(self.info)
        # Some agents of v1 refuse an offer that they do not know, where they should choose.
        if not (has_chosen_v1 or isinstance(first.__cause__, RpcError)):
            raise first
        try:
            await offer(v1)
        except HandshakeFailed as second:
            if has_chosen_v1:
                advice = "the agent chose ACP v1, but takes no second initialize, so use protocol=1"
                raise FallbackRefused(f"{advice}: {second}") from second
            raise type(second)(f"{first}\nOffered v1 instead: {second}") from second

    async def _offer(
        self, capabilities: Json, on_agreed: Callable[[common.Wire], None], wire: common.Wire
    ) -> None:
        def is_taken(result: Any) -> bool:  # ACP-version
            if wire is v2 and v2.is_answer_of_v1(result):
                return False
            return whole_number(common.decode_version(result)) == offered  # To Python, `True` is 1.

        def read(result: Any) -> None:  # The frames right behind it are in the version agreed.
            self.info = result if type(result) is dict else {}
            if is_taken(result):
                self._connection.refuses_batches = wire.REFUSES_BATCHES
                on_agreed(wire)

        self.wire, offered = wire, wire.PROTOCOL_VERSION
        result = await self.call(*wire.initialize(CLIENT_NAME, __version__, capabilities), read)
        if not is_taken(result):
            version = json.dumps(common.decode_version(result))
            raise HandshakeFailed(f"the agent speaks ACP version {version}; we offered {offered}")

    async def call(
        self, method: str, params: Json, on_result: Callable[[Any], object] | None = None
    ) -> Any:
        try:
            with anyio.move_on_after(self._seconds):  # P-handshake
                return await self._connection.call(method, params, on_result)
        except ConnectionLost as error:
            raise HandshakeFailed(str(error)) from error
        except RpcError as error:
            raise self._explain(method, error) from error
        silence = f"the agent did not answer {method} in {self._seconds:g} s"
        raise HandshakeFailed(self._with_stderr(silence))

    def _explain(self, method: str, error: RpcError) -> HandshakeFailed:
        if error.code == common.AUTHENTICATION_REQUIRED:
            methods = ", ".join(self.wire.decode_auth_methods(self.info)) or "none named"
            return AuthenticationRequired(
                f"the agent wants authentication: {error}. Its methods: {methods}"
            )
        if error.code == common.UNSUPPORTED_VERSION:
            offered = self.wire.PROTOCOL_VERSION
            hint = ". Try protocol 2" if offered == 1 and common.is_supported(2, error.data) else ""
            return HandshakeFailed(f"the agent refuses ACP version {offered}: {error}{hint}")
        return HandshakeFailed(self._with_stderr(f"the agent refused {method}: {error}"))
