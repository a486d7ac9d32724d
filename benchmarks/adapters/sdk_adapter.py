"""The official Python SDK 1.2.0 under `asyncio.wait_for`, for `acp-turn test-client`.

The SDK has no deadlines and keeps no evidence. This is the plain way to add both, and it keeps the
evidence as SPEC.md says. Only the wait, and what the SDK decodes and sends, are on trial.
"""

import asyncio
from contextlib import asynccontextmanager

import acp
from acp.schema import TextContentBlock
from one_turn import FINAL_TOOL_STATUSES, outcome, serve
from pydantic import ValidationError


class Client:
    def __init__(self):
        self.text, self.statuses = "", {}

    async def session_update(self, session_id, update, **_):
        if update.session_update == "agent_message_chunk":
            self.text += update.content.text
        elif update.session_update in ("tool_call", "tool_call_update"):
            old = self.statuses.setdefault(update.tool_call_id, "pending")
            if update.status in FINAL_TOOL_STATUSES or old not in FINAL_TOOL_STATUSES:
                self.statuses[update.tool_call_id] = update.status or old


@asynccontextmanager
async def open_session(agent, ask_user):
    async def take_turn(prompt, wall, idle, cleanup):
        block = TextContentBlock(type="text", text=prompt)
        call = connection.prompt(session_id=session.session_id, prompt=[block])
        try:
            answer = await asyncio.wait_for(call, wall)
            ending = {"stop_reason": answer.stop_reason}  # Its type has no `usage`.
        except TimeoutError:
            ending = {"trigger": "wall"}
        except acp.RequestError as error:
            ending = {"error": {"code": error.code, "message": str(error), "data": error.data}}
        except ConnectionError as lost:
            ending = {"error": {"code": None, "message": str(lost)}}
        except ValidationError:
            ending = {}  # It hands on nothing of an answer that does not fit its schema.
        return outcome(client.text, client.statuses, **ending)

    client = Client()
    async with acp.spawn_agent_process(client, *agent) as (connection, _):
        await connection.initialize(protocol_version=1)
        session = await connection.new_session(cwd="/", mcp_servers=[])
        yield take_turn


asyncio.run(serve(["wall"], open_session))
