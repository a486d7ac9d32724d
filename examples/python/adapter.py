"""The reference client's adapter: `acp-turn test-client -- python examples/python/adapter.py`."""

import json
import os
import signal
import sys
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress

import anyio

import acp_turn
from acp_turn_tools.lockstep.caps import handed

FEATURES = [
    "wall", "idle", "user_cancel", "abort", "permissions", "resisting_task", "several_turns",
    "token_usage", "cause", "hidden_cause", "dialects", "cost", "withdrawal", "odd_values",
    "surrogate_pairs", "decisions", "update_callback", "patient_drain", "full_outcome",
    "late_evidence", "handshake", "close", "frame_cap", "stops_handlers", "caps",
    "handshake_errors", "serves", "load", "v2", "fallback", "endings",
]  # fmt: skip


async def next_command() -> dict | None:
    line = await anyio.to_thread.run_sync(sys.stdin.readline, abandon_on_cancel=True)
    return json.loads(line) if line else None


class Call:
    """One `submit`: its turn, the scope that aborts it, and its update callback."""

    def __init__(
        self, new_turn: Callable, command: dict, agent: acp_turn.Agent | None = None
    ) -> None:
        self.agent, self.number, self.behaviour = agent, command["turn"], command.get("on_update")
        self.abort, self.released, self.delivered = anyio.CancelScope(), anyio.Event(), []
        keys = [key for key in ("wall", "idle", "cleanup") if command[key] is not None]
        deadlines = acp_turn.Deadlines(**{key: command[key] / 1000 for key in keys})
        on_update = self.on_update if self.behaviour else None
        self.turn = new_turn(command["prompt"], deadlines, on_update=on_update)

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

    def obey(self, command: dict) -> None:
        if command["do"] == "cancel":
            self.turn.cancel()
        elif command["do"] == "abort":
            self.abort.cancel()
        elif command["do"] == "release":
            self.released.set()
            if command["once"]:
                self.released = anyio.Event()

    def report(self) -> None:
        turn, late = self.turn, self.turn.late
        line = {
            "turn": self.number,
            "outcome": turn.outcome and turn.outcome.model_dump(mode="json"),
            "delivered": self.delivered,
            "undelivered": turn.undelivered,
            "late_frames": len(late.frames),
            "late_dropped": late.dropped,
            "late_usage": late.usage and vars(late.usage),
        }
        if self.agent:
            line["skipped_lines"] = self.agent.skipped_lines
        print(json.dumps(line), flush=True)


async def handle(request: acp_turn.Request) -> None:
    if request.params["_meta"]["waits"]:
        await anyio.sleep_forever()


async def load(agent: acp_turn.Agent, session: acp_turn.Session) -> None:
    await agent.load_session(session.id)
    print(json.dumps({"history": session.history}), flush=True)


async def main() -> None:
    start = await next_command()
    try:
        with handed(start.get("caps", {})) as caps:
            await serve(start, caps)
    except* (acp_turn.HandshakeFailed, acp_turn.SpawnFailed) as failures:
        print(json.dumps({"error": str(failures.exceptions[0])}), flush=True)


async def serve(start: dict, caps: dict) -> None:
    calls, decisions, decided = {}, {}, defaultdict(anyio.Event)

    async def ask_user(request: acp_turn.PermissionRequest) -> str | None:
        name = request.tool_call.get("rawInput", {}).get("request")
        with anyio.CancelScope(shield=start["handler"] == "resists"):
            await decided[name].wait()
        return None if decisions[name].get("cancelled") else decisions[name]["option"] or fail()

    def fail() -> None:
        raise RuntimeError("the handler was told to fail")

    options = {"handshake": caps["handshake_ms"] / 1000} if caps else {}
    options["handlers"] = dict.fromkeys(start.get("serves", ()), handle)
    async with (
        anyio.create_task_group() as tasks,
        acp_turn.spawn(start["agent"], protocol=start.get("protocol", 1), **options) as agent,
    ):
        handler = None if start["handler"] == "none" else ask_user
        session = await agent.new_session(on_permission=handler)
        print(json.dumps({"features": FEATURES, "caps": caps}), flush=True)
        while command := await next_command():
            if command["do"] == "submit":
                calls[command["turn"]] = Call(session.turn, command, agent)
                tasks.start_soon(calls[command["turn"]].run)
            elif command["do"] == "decide":
                decisions[command["request"]] = command
                decided[command["request"]].set()
            elif command["do"] == "load":
                tasks.start_soon(load, agent, session)
            elif command["do"] == "die":
                os.kill(os.getpid(), signal.SIGKILL)
            else:
                calls[command["turn"]].obey(command)
        # The close waits for user code that resists.
        for event in (*decided.values(), *(call.released for call in calls.values())):
            event.set()
    for call in calls.values():
        call.report()


if __name__ == "__main__":
    anyio.run(main)
