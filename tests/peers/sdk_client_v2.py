"""A client on the Python SDK's v2 API, which speaks on its own stdio. Each argument is a prompt.

It cancels `wait` at its first word, and `time-out` after a moment. It allows `ask`, and cancels
`leave-open` instead of deciding. On stderr it prints each stop reason, with what the agent said.
"""

import asyncio
import sys

from acp import stdio_streams
from acp.experimental import v2
from acp.experimental.v2 import schema


class Client:
    async def session_update(self, session_id, update, **_):
        if update.session_update == "agent_message_chunk":
            self.said += update.content.text
            if self.what == "wait":
                await self.agent.cancel_session(session_id=session_id)
        elif update.session_update == "state_update" and update.state == "idle":
            self.ended.set_result(update.stop_reason)

    async def request_permission(self, session_id, options, **_):
        if self.what == "leave-open":
            await self.agent.cancel_session(session_id=session_id)
            await asyncio.Event().wait()  # until the agent withdraws the request
        allow = next(each.option_id for each in options if each.kind == "allow_once")
        return schema.RequestPermissionResponse(outcome={"outcome": "selected", "optionId": allow})

    async def run(self):
        reader, writer = await stdio_streams()
        self.agent = v2.connect_to_agent(self, writer, reader)
        await self.agent.initialize(2, info=schema.Implementation(name="python", version="1"))
        session_id = (await self.agent.new_session(cwd="/")).session_id
        for self.what in sys.argv[1:]:
            self.said, self.ended = "", asyncio.get_running_loop().create_future()
            await self.agent.prompt(session_id, [schema.TextContentBlock(text=self.what)])
            if self.what == "time-out":
                await asyncio.sleep(0.05)
                await self.agent.cancel_session(session_id=session_id)
            print(await self.ended, self.said, file=sys.stderr)
        await self.agent.close()


asyncio.run(Client().run())
