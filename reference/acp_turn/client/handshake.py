"""The requests that come before a turn. Each has a deadline, and its failure names the cause."""

import json
from collections.abc import Callable
from typing import Any

import anyio

from acp_turn.errors import AuthenticationRequired, ConnectionLost, HandshakeFailed, RpcError
from acp_turn.rpc.connection import Connection
from acp_turn.rpc.framing import Json
from acp_turn.wire import v1 as wire
from acp_turn.wire.v1_services import merged
from acp_turn_model import __version__

CLIENT_NAME = "acp-turn"


class Handshake:
    def __init__(
        self, connection: Connection, seconds: float, with_stderr: Callable[[str], str] = str
    ) -> None:
        self.info: Json = {}  # the agent's answer to `initialize`
        self._connection, self._seconds, self._with_stderr = connection, seconds, with_stderr

    async def initialize(self, capabilities: Json | None = None) -> None:
        method, params = wire.initialize(CLIENT_NAME, __version__)
        info = await self.call(method, merged(params, {"clientCapabilities": capabilities or {}}))
        if not wire.speaks_our_version(info):  # ACP-version
            version = json.dumps(wire.decode_version(info))
            raise HandshakeFailed(f"the agent speaks ACP version {version}; we speak only 1")
        self.info = info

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
        if error.code == wire.AUTHENTICATION_REQUIRED:
            methods = ", ".join(wire.decode_auth_methods(self.info)) or "none named"
            return AuthenticationRequired(
                f"the agent wants authentication: {error}. Its methods: {methods}"
            )
        if error.code == wire.UNSUPPORTED_VERSION:
            return HandshakeFailed(f"the agent refuses ACP version 1, the one we speak: {error}")
        return HandshakeFailed(self._with_stderr(f"the agent refused {method}: {error}"))
