"""Our turns on the SDK: `acp-turn test-client -- python examples/python/sdk_adapter.py`."""

import json
from collections import defaultdict
from functools import partial

import acp
import anyio
from adapter import Call, next_command

from acp_turn.sdk import Turns

# The handshake, the close and the framing are the SDK's, and it counts no skipped lines.
FEATURES = [
    "wall", "idle", "user_cancel", "abort", "permissions", "resisting_task", "several_turns",
    "token_usage", "cause", "hidden_cause", "dialects", "cost", "withdrawal", "odd_values",
    "surrogate_pairs", "decisions", "update_callback", "patient_drain", "full_outcome",
]  # fmt: skip
CAPABILITIES = acp.schema.ClientCapabilities.model_validate({"session": {"tokenUsage": {}}})


class Client:
    """An ordinary client of the SDK's, whose user decides when the runner says so."""

    def __init__(self, *, resists: bool) -> None:
        self.resists, self.decisions, self.decided = resists, {}, defaultdict(anyio.Event)

    async def request_permission(self, session_id, tool_call, options, **_):
        name = (tool_call.raw_input or {}).get("request")
        with anyio.CancelScope(shield=self.resists):
            await self.decided[name].wait()
        if self.decisions[name].get("cancelled"):
            return acp.RequestPermissionResponse(outcome={"outcome": "cancelled"})
        if (option := self.decisions[name]["option"]) is None:
            raise RuntimeError("the handler was told to fail")
        return acp.RequestPermissionResponse(outcome={"outcome": "selected", "optionId": option})


async def main() -> None:
    start = await next_command()
    client = Client(resists=start["handler"] == "resists")
    turns = Turns(object() if start["handler"] == "none" else client)
    calls = {}
    spawning = acp.spawn_agent_process(turns, *start["agent"], observers=[turns.observe])
    async with anyio.create_task_group() as tasks, spawning as (connection, _), turns:
        await connection.initialize(protocol_version=1, client_capabilities=CAPABILITIES)
        session = await connection.new_session(cwd="/", mcp_servers=[])
        print(json.dumps({"features": FEATURES}), flush=True)
        while command := await next_command():
            if command["do"] == "submit":
                calls[command["turn"]] = Call(partial(turns.turn, session.session_id), command)
                tasks.start_soon(calls[command["turn"]].run)
            elif command["do"] == "decide":
                client.decisions[command["request"]] = command
                client.decided[command["request"]].set()
            else:
                calls[command["turn"]].obey(command)
        # The close waits for user code that resists.
        for event in (*client.decided.values(), *(call.released for call in calls.values())):
            event.set()
    for call in calls.values():
        call.report()


anyio.run(main)
