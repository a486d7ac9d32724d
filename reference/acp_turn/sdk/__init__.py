"""Our turns on a connection of the official Python SDK, `agent-client-protocol`."""

from acp_turn.sdk.turns import Turns

__all__ = ["Turns"]
