"""The reference: an async ACP client and agent that end a prompt turn as SPEC.md says.

These names are the client's API. The agent's is in `acp_turn.agent`.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from acp_turn.client.agent import Agent
    from acp_turn.client.deadlines import Deadlines
    from acp_turn.client.opening import connect, spawn
    from acp_turn.client.outcome import Cost, Error, Outcome, ToolCall, Usage
    from acp_turn.client.permissions import PermissionOption, PermissionRequest
    from acp_turn.client.requests import Request
    from acp_turn.client.session import Session, Turn
    from acp_turn.errors import (
        AcpError,
        AuthenticationRequired,
        ConnectionLost,
        HandshakeFailed,
        PromptRefused,
        RpcError,
        SpawnFailed,
    )
    from acp_turn.wire.settings import Choice
else:
    _MODULES = (
        "errors",
        "client.deadlines",
        "client.outcome",
        "client.permissions",
        "client.requests",
        "client.opening",
        "client.session",
    )

    def __getattr__(name):
        """Import on first use, so that code that only decodes frames starts without anyio."""
        if name in __all__:
            for module in _MODULES:
                if value := vars(import_module(f"acp_turn.{module}")).get(name):
                    globals()[name] = value
                    return value
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return __all__


__all__ = [
    "AcpError",
    "Agent",
    "AuthenticationRequired",
    "Choice",
    "ConnectionLost",
    "Cost",
    "Deadlines",
    "Error",
    "HandshakeFailed",
    "Outcome",
    "PermissionOption",
    "PermissionRequest",
    "PromptRefused",
    "Request",
    "RpcError",
    "Session",
    "SpawnFailed",
    "ToolCall",
    "Turn",
    "Usage",
    "connect",
    "spawn",
]
