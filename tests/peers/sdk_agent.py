"""An agent on the official Python SDK. It asks permission, and on the prompt `wait`, waits."""

import asyncio

import acp
from acp import schema


class Agent:
    def on_connect(self, client):
        self.client = client

    async def initialize(self, protocol_version, client_capabilities, **_):
        self.may_report = client_capabilities.session.token_usage is not None
        return schema.InitializeResponse(protocol_version=1)

    async def new_session(self, cwd, **_):
        return schema.NewSessionResponse(session_id="sdk")

    async def cancel(self, session_id, **_):
        self.cancelled.set()

    async def prompt(self, session_id, prompt, **_):
        async def tell(update):
            await self.client.session_update(session_id=session_id, update=update)

        self.cancelled = asyncio.Event()
        if self.may_report:
            await tell(schema.SessionUpdateTokenUsage(usage={"totalTokens": 12}))
        await tell(schema.ToolCallStart(tool_call_id="edit", title="Edit", status="pending"))
        reply = await self.client.request_permission(
            session_id=session_id,
            tool_call=schema.ToolCallUpdate(tool_call_id="edit"),
            options=[schema.PermissionOption(option_id="go", name="Go", kind="allow_once")],
        )
        text = schema.TextContentBlock(type="text", text=reply.outcome.outcome)
        await tell(schema.AgentMessageChunk(content=text))
        if prompt[0].text == "wait":
            await self.cancelled.wait()
        stopped = self.cancelled.is_set()
        status = "failed" if stopped else "completed"
        await tell(schema.ToolCallProgress(tool_call_id="edit", status=status))
        return schema.PromptResponse(stop_reason="cancelled" if stopped else "end_turn")


asyncio.run(acp.run_agent(Agent()))
