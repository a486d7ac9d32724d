"""The agent's side of a connection: its life, and the handshake that picks a version of ACP."""

import math
import threading
from collections.abc import Mapping, Sequence
from typing import Any

import anyio
from anyio.abc import AnyByteReceiveStream, AnyByteSendStream

from acp_turn.agent.handlers import Handler, refuse
from acp_turn.agent.limits import Limits
from acp_turn.agent.run import Engine
from acp_turn.agent.service import Incoming, Program, Service
from acp_turn.agent.sessions import Sessions
from acp_turn.agent.v1 import V1Service
from acp_turn.agent.v2 import V2Service
from acp_turn.agent.workload import Workload
from acp_turn.errors import RpcError
from acp_turn.rpc.connection import Connection
from acp_turn.rpc.framing import INVALID_REQUEST, Json, encode, whole_number
from acp_turn.wire.agent_v1 import Offer
from acp_turn.wire.common import UNSUPPORTED_VERSION, object_at, string_at
from acp_turn_model.common.vocabulary import AGENT_GRACE_MS, AgentPhase

SERVICES: dict[int, type[Service]] = {1: V1Service, 2: V2Service}
OUR_METHODS = ("initialize", "session/prompt", "session/close")

LAST_WRITES_S = 1.0  # beyond the grace, for a client that is slow to read the last answers


class Agent:
    """Serves one client, running `engine` once for each prompt.

    `info`, `capabilities` and `auth_methods` go into the response to `initialize`. `handlers` serve
    other requests, by method. `grace` is the seconds that a cancelled engine has to stop. The
    version of ACP is the one that the client offers, but at most `max_protocol`.
    """

    def __init__(
        self,
        engine: Engine,
        limits: Limits | None = None,
        *,
        info: dict[str, str] | None = None,
        capabilities: dict[str, Any] | None = None,
        auth_methods: Sequence[dict[str, Any]] = (),
        handlers: Mapping[str, Handler] | None = None,
        grace: float = AGENT_GRACE_MS / 1000,
        max_protocol: int = 2,
    ) -> None:
        if taken := [method for method in OUR_METHODS if method in (handlers or {})]:
            raise ValueError(f"The library serves {taken[0]} itself, so it takes no handler")
        if not 0 < grace < math.inf:
            raise ValueError(f"grace must be a number of seconds above zero, not {grace!r}")
        if max_protocol not in SERVICES:
            raise ValueError(f"max_protocol must be 1 or 2, not {max_protocol!r}")
        offer = Offer(info, capabilities or {}, list(auth_methods))
        encode(offer._asdict())  # A value that is not JSON fails here, in the caller's code.
        self._program = Program(engine, limits or Limits(), grace, dict(handlers or {}), offer)
        self._max_protocol = max_protocol
        self._sessions = Sessions()
        self._service: Service | None = None
        self._version_is_fixed = False
        self._stop_called = threading.Event()  # for the thread that ends a stuck process

    async def serve(self, receive: AnyByteReceiveStream, send: AnyByteSendStream) -> None:
        """Serve until the client's output ends or `stop` is called. Then cancel and answer.

        It closes both streams in bounded time, but returns only once every engine has stopped.
        """
        self._stopping = anyio.Event()
        self._connection = Connection(receive, send, peer="client")
        self._workload = Workload(self._connection, on_interrupt=self.stop)
        async with self._connection.open(self._on_call, lambda _: self.stop()):  # A-output-ended
            await self._stopping.wait()
            with anyio.move_on_after(self._program.grace + LAST_WRITES_S):  # P-agent-exits
                for work in self._workload:
                    await work.answered.wait()
                await self._connection.writer.flush()

    def stop(self) -> None:
        """Cancel every turn, and have `serve` return once they are answered."""
        self._stopping.set()
        self._stop_called.set()
        (self._service or self._workload).stop()

    def phase(self, session_id: str) -> AgentPhase:
        return self._sessions.phase(session_id)

    def _on_call(self, message: Json, size: int) -> None:
        method, params = message["method"], object_at(message, "params")
        if "id" not in message:
            self._on_notification(method, params)
            return
        try:
            self._on_request(Incoming(message["id"], method, params, size))
        except RpcError as error:
            refuse(self._connection, message["id"], error)

    def _on_notification(self, method: str, params: Json) -> None:  # P-agent-stray-cancel
        if self._service is None:
            return
        if method == "session/cancel":
            if (session_id := string_at(params, "sessionId")) is not None:
                self._service.cancel(session_id)
        elif method == "$/cancel_request":
            named = params.get("requestId")
            if (request_id := named if type(named) is str else whole_number(named)) is not None:
                self._service.cancel_request(request_id)

    def _on_request(self, request: Incoming) -> None:
        if request.method == "initialize":
            self._service = self._service_for(whole_number(request.params.get("protocolVersion")))
            self._connection.refuses_batches = self._service.refuses_batches  # ACP-no-batch
            self._service.initialize(request)
        elif self._service is None:  # ACP-initialize-first
            raise RpcError(INVALID_REQUEST, "The first request must be `initialize`")
        else:
            self._version_is_fixed = True
            self._service.serve(request)

    def _service_for(self, offered: int | None) -> Service:
        """A client may offer again, with another version, until it has made any other request."""
        version = 1 if offered is None else min(offered, self._max_protocol)  # ACP-negotiate
        if version not in SERVICES:
            supported = [each for each in SERVICES if each <= self._max_protocol]
            data = {"requested": offered, "supported": supported}
            raise RpcError(UNSUPPORTED_VERSION, "This agent speaks no version that low", data)
        if not (self._service and self._version_is_fixed):
            kind = SERVICES[version]
            return kind(self._program, self._connection, self._sessions, self._workload)
        if version < self._service.protocol:
            raise RpcError(INVALID_REQUEST, f"ACP v{self._service.protocol} is already in use")
        return self._service
