"""What the adapters for other people's clients share: the contract, for one turn.

Those clients have no verdicts. So their adapters pass on only what the client itself knows, and
the verdict is looked up here, in the specification's own tables.
"""

import asyncio
import json
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).parents[2] / "model"))
from acp_turn_model.common.stop_reasons import ENDING_FOR_ANSWER, ENDING_FOR_TRIGGER
from acp_turn_model.common.vocabulary import FINAL_TOOL_STATUSES, REQUEST_CANCELLED


def outcome(text, statuses, usage=None, trigger=None, stop_reason=None, error=None):
    """`error` has no code if the connection failed. `statuses` is by tool call id."""
    if error:
        answer = {None: "none", REQUEST_CANCELLED: "error_cancelled"}.get(error["code"], "error")
    else:
        answer = stop_reason or ("none" if trigger else "unrecognised")
    ending = ENDING_FOR_TRIGGER[trigger] if trigger else ENDING_FOR_ANSWER[answer]
    pending = [id for id, status in statuses.items() if status not in FINAL_TOOL_STATUSES]
    return {
        **ending._asdict(),
        "trigger": trigger,
        "stop_reason": stop_reason,
        "error": error,
        "usage": usage,
        "usage_source": "response" if usage else "unavailable",
        "text": text,
        "tool_calls": [{"id": id, "status": status} for id, status in statuses.items()],
        "pending_tool_call_ids": pending,
        "terminal_trajectory_complete": answer != "none" and not pending,
    }


async def serve(features, open_session):
    """`open_session(agent, ask_user)` yields `take_turn(prompt, wall, idle, cleanup)`."""
    decision = asyncio.Future()
    turns = []
    commands = asyncio.StreamReader(limit=2**22)
    reading = asyncio.StreamReaderProtocol(commands)
    await asyncio.get_running_loop().connect_read_pipe(lambda: reading, sys.stdin)

    async def next_command():
        return json.loads(await commands.readline() or "null")

    async def ask_user(_):
        if option := await asyncio.shield(decision):
            return option
        raise RuntimeError("the handler was told to fail")

    async def run(command):
        seconds = [command[key] and command[key] / 1000 for key in ("wall", "idle", "cleanup")]
        line = json.dumps({"turn": 1, "outcome": await take_turn(command["prompt"], *seconds)})
        print(line, flush=True)
        return line

    start = await next_command()
    handler = None if start["handler"] == "none" else ask_user
    async with open_session(start["agent"], handler) as take_turn, asyncio.TaskGroup() as tasks:
        print(json.dumps({"features": features}), flush=True)
        while command := await next_command():
            if command["do"] == "submit":
                turns.append(tasks.create_task(run(command)))
            else:
                decision.set_result(command["option"])
    for turn in turns:
        print(turn.result())
