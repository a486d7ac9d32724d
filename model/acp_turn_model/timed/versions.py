"""The timed machine for a script, by the version of ACP that its peers agree on."""

from typing import Any

from acp_turn_model.timed.agent import TimedAgent
from acp_turn_model.timed.agent_v2 import TimedAgentV2
from acp_turn_model.timed.client import TimedClient
from acp_turn_model.timed.client_v2 import TimedClientV2

CLIENTS = {1: TimedClient, 2: TimedClientV2}
AGENTS = {1: TimedAgent, 2: TimedAgentV2}


def agreed(protocol: int, falls_back: bool) -> int:
    """The client offers `protocol`. In a script that falls back, a second offer is of v1."""
    return 1 if falls_back else protocol


def client_model(
    *arguments: Any, protocol: int = 1, falls_back: bool = False, **options: Any
) -> TimedClient:
    return CLIENTS[agreed(protocol, falls_back)](*arguments, **options)


def agent_model(
    *arguments: Any, protocol: int = 1, falls_back: bool = False, **options: Any
) -> TimedAgent:
    return AGENTS[agreed(protocol, falls_back)](*arguments, **options)
