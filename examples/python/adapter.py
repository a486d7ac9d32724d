"""The reference client's adapter: `acp-turn test-client -- python examples/python/adapter.py`."""

import json
import sys
from contextlib import suppress

import anyio

import acp_turn

FEATURES = [
    "wall", "idle", "user_cancel", "abort", "permissions", "resisting_task", "several_turns",
    "token_usage", "cause", "hidden_cause", "dialects", "cost", "withdrawal",
]  # fmt: skip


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
    turns, aborts = {}, {}
    decided, option = anyio.Event(), None

    async def ask_user(request: acp_turn.PermissionRequest) -> str:
        with anyio.CancelScope(shield=start["handler"] == "resists"):
            await decided.wait()
        if option is None:
            raise RuntimeError("the handler was told to fail")
        return option

    async with acp_turn.spawn(start["agent"]) as agent, anyio.create_task_group() as tasks:
        handler = None if start["handler"] == "none" else ask_user
        session = await agent.new_session(on_permission=handler)
        print(json.dumps({"features": FEATURES}), flush=True)
        while command := await next_command():
            number = command.get("turn")
            match command["do"]:
                case "submit":
                    keys = [key for key in ("wall", "idle", "cleanup") if command[key] is not None]
                    deadlines = acp_turn.Deadlines(**{key: command[key] / 1000 for key in keys})
                    turns[number] = session.turn(command["prompt"], deadlines)
                    aborts[number] = anyio.CancelScope()
                    tasks.start_soon(run, number, turns[number], aborts[number])
                case "cancel":
                    turns[number].cancel()
                case "abort":
                    aborts[number].cancel()
                case "decide":
                    option = command["option"]
                    decided.set()
        decided.set()  # The close waits for a handler that resists.
    for number, turn in turns.items():
        report(number, turn)


anyio.run(main)
