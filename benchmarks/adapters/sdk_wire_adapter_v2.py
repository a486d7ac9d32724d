"""The official Python SDK 1.2.0's v2 API, for `acp-turn test-client --acp-only --protocol 2`.

Only the SDK is on trial, and it does not say when a turn has ended. With the argument `careful`,
this does what the SDK leaves to its user.
"""

import asyncio
import json
import sys
from contextlib import suppress
from subprocess import PIPE

from acp.experimental import v2
from acp.experimental.v2 import schema

IS_CAREFUL = sys.argv[1:] == ["careful"]


class Client:
    def __init__(self):
        self.state, self.ended = "idle", asyncio.Event()

    async def session_update(self, update, **_):
        if update.session_update == "state_update":
            if update.state == "idle" != self.state:
                self.ended.set()
            self.state = update.state

    async def request_permission(self, **_):
        with suppress(*[asyncio.CancelledError] if IS_CAREFUL else []):
            await asyncio.Event().wait()  # The user never decides.
        return schema.RequestPermissionResponse(outcome={"outcome": "cancelled"})

    async def run_turn(self, agent, session_id, command):
        self.ended.clear()
        await agent.prompt(session_id, [schema.TextContentBlock(text=command["prompt"])])
        await self.ended.wait()
        print(json.dumps({"turn": command["turn"], "outcome": {}}), flush=True)


async def next_command():
    return json.loads(await asyncio.to_thread(sys.stdin.readline) or "null")


async def main():
    client, start, turns = Client(), await next_command(), []
    child = await asyncio.create_subprocess_exec(*start["agent"], stdin=PIPE, stdout=PIPE)
    async with v2.connect_to_agent(client, child.stdin, child.stdout) as agent:
        await agent.initialize(2, info=schema.Implementation(name="python", version="1"))
        session_id = (await agent.new_session(cwd="/")).session_id
        print(json.dumps({"features": ["v2", "endings"] if IS_CAREFUL else ["v2"]}), flush=True)
        while command := await next_command():
            if command["do"] == "submit":
                turns.append(asyncio.create_task(client.run_turn(agent, session_id, command)))
            else:
                await agent.cancel_session(session_id=session_id)


asyncio.run(main())
