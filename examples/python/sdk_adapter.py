"""Our turns on the SDK: `acp-turn test-client -- python examples/python/sdk_adapter.py`."""

import json
import sys
from contextlib import suppress

import acp
import anyio

import acp_turn
from acp_turn.sdk import Turns

FEATURES = [
    "wall", "idle", "user_cancel", "abort", "permissions", "resisting_task", "several_turns",
    "token_usage", "cause", "hidden_cause", "dialects", "cost", "withdrawal",
]  # fmt: skip
CAPABILITIES = acp.schema.ClientCapabilities.model_validate({"session": {"tokenUsage": {}}})


class Client:
    """An ordinary client of the SDK's, whose user decides when the runner says so."""

    def __init__(self, *, resists: bool) -> None:
        self.resists, self.decided, self.option = resists, anyio.Event(), None

    async def request_permission(self, session_id, tool_call, options, **_):
        with anyio.CancelScope(shield=self.resists):
            await self.decided.wait()
        if self.option is None:
            raise RuntimeError("the handler was told to fail")
        outcome = acp.schema.AllowedOutcome(outcome="selected", option_id=self.option)
        return acp.RequestPermissionResponse(outcome=outcome)


async def next_command() -> dict | None:
    line = await anyio.to_thread.run_sync(sys.stdin.readline, abandon_on_cancel=True)
    return json.loads(line) if line else None


def report(number: int, turn: acp_turn.Turn) -> None:
    outcome = turn.outcome and turn.outcome.model_dump(mode="json")
    print(json.dumps({"turn": number, "outcome": outcome}), flush=True)


async def run(number: int, turn: acp_turn.Turn, abort: anyio.CancelScope) -> None:
    with abort, suppress(acp_turn.PromptRefused):
        await turn.run()
    report(number, turn)


async def main() -> None:
    start = await next_command()
    client = Client(resists=start["handler"] == "resists")
    turns = Turns(object() if start["handler"] == "none" else client)
    taken, aborts = {}, {}
    spawning = acp.spawn_agent_process(turns, *start["agent"], observers=[turns.observe])
    async with spawning as (connection, _), turns, anyio.create_task_group() as tasks:
        await connection.initialize(protocol_version=1, client_capabilities=CAPABILITIES)
        session = await connection.new_session(cwd="/", mcp_servers=[])
        print(json.dumps({"features": FEATURES}), flush=True)
        while command := await next_command():
            number = command.get("turn")
            match command["do"]:
                case "submit":
                    keys = [key for key in ("wall", "idle", "cleanup") if command[key] is not None]
                    deadlines = acp_turn.Deadlines(**{key: command[key] / 1000 for key in keys})
                    taken[number] = turns.turn(session.session_id, command["prompt"], deadlines)
                    aborts[number] = anyio.CancelScope()
                    tasks.start_soon(run, number, taken[number], aborts[number])
                case "cancel":
                    taken[number].cancel()
                case "abort":
                    aborts[number].cancel()
                case "decide":
                    client.option = command["option"]
                    client.decided.set()
        client.decided.set()  # The close waits for a handler that resists.
    for number, turn in taken.items():
        report(number, turn)


anyio.run(main)
