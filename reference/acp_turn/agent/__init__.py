"""The reference agent: you write the engine, and this ends each turn as SPEC.md says.

Read `turn.py` first. It holds most of the agent's rule table, and is the same in every version of
ACP. `server.py` picks the version, and `v1.py` and `v2.py` hold what differs.
"""

from acp_turn.agent.handlers import Request
from acp_turn.agent.limits import Limits, Stop
from acp_turn.agent.run import Engine, Run, Session, Tool
from acp_turn.agent.server import Agent
from acp_turn.agent.stdio import serve_stdio

__all__ = ["Agent", "Engine", "Limits", "Request", "Run", "Session", "Stop", "Tool", "serve_stdio"]
