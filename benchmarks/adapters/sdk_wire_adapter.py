"""The official Python SDK 1.2.0, for `acp-turn test-client --acp-only`.

Only the SDK is on trial, so this adds nothing to it. With the argument `careful`, it does the two
things that the SDK leaves to its user.
"""

import asyncio
import json
import sys

import acp
from acp.schema import DeniedOutcome, RequestPermissionResponse, TextContentBlock

IS_CAREFUL = sys.argv[1:] == ["careful"]


class Client:
    def __init__(self):
        self.cancelled = asyncio.Event()

    async def session_update(self, **_):
        pass

    async def request_permission(self, **_):
        await self.cancelled.wait()  # The user never decides.
        return RequestPermissionResponse(outcome=DeniedOutcome(outcome="cancelled"))


async def next_command():
    return json.loads(await asyncio.to_thread(sys.stdin.readline) or "null")


async def main():
    client, start, prompts = Client(), await next_command(), []
    async with acp.spawn_agent_process(client, *start["agent"]) as (connection, _):
        hello = await connection.initialize(protocol_version=1)
        if IS_CAREFUL and hello.protocol_version != 1:
            return
        session = (await connection.new_session(cwd="/", mcp_servers=[])).session_id
        print(json.dumps({"features": []}), flush=True)
        while command := await next_command():
            if command["do"] == "submit":
                blocks = [TextContentBlock(type="text", text=command["prompt"])]
                call = connection.prompt(session_id=session, prompt=blocks)
                prompts.append(asyncio.create_task(call))
            else:
                await connection.cancel(session_id=session)
                if IS_CAREFUL:
                    client.cancelled.set()


asyncio.run(main())
