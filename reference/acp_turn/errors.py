"""What can go wrong outside a turn. How a turn ends is a verdict, never an exception."""

from typing import Any


class AcpError(Exception):
    """The base of this package's exceptions."""


class SpawnFailed(AcpError):
    """The agent's command could not be started."""


class HandshakeFailed(AcpError):
    """The agent did not get as far as a session: it was silent, or speaks another version."""


class AuthenticationRequired(HandshakeFailed):
    """The agent opens no session until it has had an `authenticate` request."""


class ConnectionLost(AcpError):
    """A request was not delivered, or the peer's output ended before its response."""


class CapExceeded(ConnectionLost):
    """The peer ran into one of the caps that bound our memory."""


class PromptRefused(AcpError):
    """The session is busy or its connection is lost, so the prompt was not sent."""


class RpcError(AcpError):
    """The peer answered a request with a JSON-RPC error."""

    def __init__(self, code: int | None, message: str, data: Any = None) -> None:
        super().__init__(code, message, data)
        self.code = code
        self.message = message
        self.data = data

    def __str__(self) -> str:
        return f"{self.message} (error {self.code})"
