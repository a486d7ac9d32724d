"""Our turns on the SDK: `acp-turn test-client -- python examples/python/sdk_adapter.py`."""

import json
import sys
from collections import defaultdict
from contextlib import suppress

import acp
import anyio

import acp_turn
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


async def next_command() -> dict | None:
    line = await anyio.to_thread.run_sync(sys.stdin.readline, abandon_on_cancel=True)
    return json.loads(line) if line else None


class Call:
    """One `submit`: its turn, the scope that aborts it, and its update callback."""

    def __init__(self, turns: Turns, session_id: str, command: dict) -> None:
        self.number, self.behaviour = command["turn"], command.get("on_update")
        self.abort, self.released, self.delivered = anyio.CancelScope(), anyio.Event(), []
        keys = [key for key in ("wall", "idle", "cleanup") if command[key] is not None]
        deadlines = acp_turn.Deadlines(**{key: command[key] / 1000 for key in keys})
        on_update = self.on_update if self.behaviour else None
        self.turn = turns.turn(session_id, command["prompt"], deadlines, on_update=on_update)

    async def run(self) -> None:
        with self.abort, suppress(acp_turn.PromptRefused):
            await self.turn.run()
        self.report()

    async def on_update(self, update: dict) -> None:
        self.delivered.append(update)
        if self.behaviour == "raises":
            raise RuntimeError("the callback was told to fail")
        if self.behaviour != "returns":
            with anyio.CancelScope(shield=self.behaviour == "resists"):
                await self.released.wait()

    def release(self, once: bool) -> None:
        self.released.set()
        if once:
            self.released = anyio.Event()

    def report(self) -> None:
        turn, late = self.turn, self.turn.late
        line = {
            "turn": self.number,
            "outcome": turn.outcome and turn.outcome.model_dump(mode="json"),
            "delivered": self.delivered,
            "undelivered": turn.undelivered,
            "late_frames": len(late.frames),
            "late_usage": late.usage and vars(late.usage),
        }
        print(json.dumps(line), flush=True)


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
            call = calls.get(command.get("turn"))
            match command["do"]:
                case "submit":
                    call = calls[command["turn"]] = Call(turns, session.session_id, command)
                    tasks.start_soon(call.run)
                case "cancel":
                    call.turn.cancel()
                case "abort":
                    call.abort.cancel()
                case "release":
                    call.release(command["once"])
                case "decide":
                    client.decisions[command["request"]] = command
                    client.decided[command["request"]].set()
        # The close waits for user code that resists.
        for event in (*client.decided.values(), *(call.released for call in calls.values())):
            event.set()
    for call in calls.values():
        call.report()


anyio.run(main)
