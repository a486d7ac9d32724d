"""BenchFlow 0.7.11's `execute_prompts`, on its stdio transport, for `acp-turn test-client`."""

import asyncio
from contextlib import asynccontextmanager, suppress

from benchflow.acp import timeout_cleanup
from benchflow.acp.client import ACPClient, ACPError
from benchflow.acp.runtime import execute_prompts
from benchflow.acp.transport import StdioTransport
from benchflow.diagnostics import IdleTimeoutError
from one_turn import outcome, serve
from pydantic import ValidationError

NO_WALL_S = 3600  # It always has a wall deadline.


@asynccontextmanager
async def open_session(agent, ask_user):
    async def take_turn(prompt, wall, idle, cleanup):
        timeout_cleanup.PROMPT_TIMEOUT_CLEANUP_TOTAL_SEC = cleanup  # It is not an option.
        trigger = error = None
        try:
            await execute_prompts(client, session, [prompt], wall or NO_WALL_S, idle)
        except TimeoutError as timeout:
            trigger = "idle" if isinstance(timeout, IdleTimeoutError) else "wall"
        except ACPError as answer:
            error = {"code": answer.code, "message": answer.message}
        except ConnectionError as lost:
            error = {"code": None, "message": str(lost)}
        except ValidationError:
            pass  # It keeps nothing of an answer that does not fit its schema.
        statuses = {call.tool_call_id: call.status for call in session.tool_calls}
        usage = session.latest_usage_totals()
        return outcome(session.full_message, statuses, usage, trigger, session.stop_reason, error)

    client = ACPClient(StdioTransport(agent[0], agent[1:]))
    client.on_ask_user(ask_user)
    await client.connect()
    await client.initialize()
    session = await client.session_new("/")
    yield take_turn
    with suppress(ProcessLookupError):  # The agent has already gone.
        await client.close()


asyncio.run(serve(["wall", "idle", "permissions"], open_session))
