"""An agent on the Python SDK's v2 API. The prompt is one of: `go`, `ask`, `wait` or `fail`."""

import asyncio
from itertools import count

from acp.experimental import v2
from acp.experimental.v2 import schema


class Agent:
    def on_connect(self, client):
        self.client, self.numbers = client, count()

    async def initialize(self, **_):
        info = schema.Implementation(name="python", version="1")
        return schema.InitializeResponse(
            protocol_version=2, info=info, capabilities={"session": {}}
        )

    async def new_session(self, **_):
        return schema.NewSessionResponse(session_id="s")

    async def cancel_session(self, **_):
        self.cancelled.set()

    async def prompt(self, prompt, **_):
        self.cancelled, number = asyncio.Event(), next(self.numbers)
        await self.tell(schema.UserMessageUpdate(message_id=f"u{number}", content=prompt))
        self.working = asyncio.create_task(self.work(prompt[0].text, number))
        return schema.PromptResponse(message_id=f"u{number}")

    async def work(self, what, number):
        await self.tell(schema.RunningSessionStateUpdate())
        await self.tell(schema.TokenUsageUpdate(usage={"totalTokens": 12}))
        said, ending = "done", {"stop_reason": "end_turn"}
        if what == "ask":
            option = schema.PermissionOption(option_id="go", name="Go", kind="allow_once")
            reply = await self.client.request_permission("s", title="Edit?", options=[option])
            said = reply.outcome.outcome
        elif what == "wait":
            await self.cancelled.wait()
            ending = {"stop_reason": "cancelled"}
        elif what == "fail":
            ending = {"stop_reason": "error", "error": {"code": -32603, "message": "No model"}}
        text = schema.TextContentBlock(text=said)
        await self.tell(schema.AgentMessageChunk(message_id=f"a{number}", content=text))
        await self.tell(schema.IdleSessionStateUpdate(**ending))

    async def tell(self, update):
        await self.client.session_update(session_id="s", update=update)


asyncio.run(v2.run_agent(Agent()))
