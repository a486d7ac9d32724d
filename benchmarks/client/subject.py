"""One measurement of one client, in that client's own environment. Prints one JSON object.

python subject.py CLIENT '{"prompt": "text 100000", "wall": 600, "idle": null}'
"""

import asyncio
import gc
import json
import resource
import sys
import time
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from subprocess import PIPE, Popen
from tempfile import NamedTemporaryFile

# Each client yields `take_turn(prompt, wall, idle)`, which returns the text and the tool count.


@asynccontextmanager
async def ours(argv, protocol=1):
    import acp_turn

    async def take_turn(prompt, wall, idle):
        outcome = await session.turn(prompt, acp_turn.Deadlines(wall=wall, idle=idle)).run()
        return outcome.text, len(outcome.tool_calls)

    async with acp_turn.spawn(argv, protocol=protocol) as agent:
        session = await agent.new_session()
        yield take_turn


@asynccontextmanager
async def benchflow(argv):
    from benchflow.acp.client import ACPClient
    from benchflow.acp.runtime import execute_prompts
    from benchflow.acp.transport import StdioTransport

    async def take_turn(prompt, wall, idle):
        with suppress(TimeoutError):
            await execute_prompts(client, session, [prompt], wall, idle)
        return session.full_message, len(session.tool_calls)

    client = ACPClient(StdioTransport(argv[0], argv[1:]))
    await client.connect()
    try:
        await client.initialize()
        session = await client.session_new("/")
        yield take_turn
    finally:
        await client.close()


@asynccontextmanager
async def sdk(argv):
    import acp
    from acp.schema import TextContentBlock

    chunks, tools = [], {}

    class Client:
        async def session_update(self, session_id, update, **_):
            if update.session_update == "agent_message_chunk":
                chunks.append(update.content.text)
            else:
                tools[update.tool_call_id] = update.status

    async def take_turn(prompt, wall, idle):  # The SDK has no deadlines.
        block = TextContentBlock(type="text", text=prompt)
        await connection.prompt(session_id=session.session_id, prompt=[block])
        return "".join(chunks), len(tools)

    async with acp.spawn_agent_process(Client(), *argv) as (connection, _):
        await connection.initialize(protocol_version=1)
        session = await connection.new_session(cwd="/", mcp_servers=[])
        yield take_turn


@asynccontextmanager
async def sdk_v2(argv):
    from acp import spawn_stdio_transport
    from acp.experimental import v2

    chunks, tools, idle_came = [], {}, asyncio.Event()

    class Client:
        async def session_update(self, session_id, update, **_):
            if update.session_update == "agent_message_chunk":
                chunks.append(update.content.text)
            elif update.session_update == "tool_call_update":
                tools[update.tool_call_id] = update.status
            elif update.session_update == "state_update" and update.state == "idle":
                idle_came.set()

    async def take_turn(prompt, wall, idle):
        await connection.prompt(session.session_id, [v2.schema.TextContentBlock(text=prompt)])
        await idle_came.wait()
        return "".join(chunks), len(tools)

    async with (
        spawn_stdio_transport(*argv) as (reader, writer, _),
        v2.connect_to_agent(Client(), writer, reader) as connection,
    ):
        await connection.initialize(2, info=v2.schema.Implementation(name="bench", version="1"))
        session = await connection.new_session(cwd="/")
        yield take_turn


@asynccontextmanager
async def bare(argv):
    """The floor: blocking reads and our JSON decoder, with no checks and no deadlines."""
    from acp_turn.rpc.framing import load_json

    async def take_turn(prompt, wall, idle):
        params = {"sessionId": "s", "prompt": [{"text": prompt}]}
        request = {"id": 0, "method": "session/prompt", "params": params}
        agent.stdin.write(json.dumps(request).encode() + b"\n")
        agent.stdin.flush()
        chunks, tools = [], {}
        for line in agent.stdout:
            if "result" in (message := load_json(line)):
                break
            if "content" in (update := message["params"]["update"]):
                chunks.append(update["content"]["text"])
            else:
                tools[update["toolCallId"]] = update.get("status")
        return "".join(chunks), len(tools)

    with Popen(argv, stdin=PIPE, stdout=PIPE, bufsize=2**16) as agent:  # noqa: ASYNC220
        await take_turn("text 0", None, None)  # The agent has started once it has answered.
        yield take_turn


def peak_mib():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        2**20 if sys.platform == "darwin" else 2**10
    )


async def one_turn(client, argv, notes, prompt, wall=600, idle=None):
    async with client(argv) as take_turn:
        before, began, cpu_before = peak_mib(), time.monotonic(), time.process_time()
        text, tools = await take_turn(prompt, wall, idle)
        ended, cpu = time.monotonic(), time.process_time() - cpu_before
    noted = float(notes.read() or "nan")
    return {
        "seconds": ended - began,
        "cpu_seconds": cpu,
        "until_noted": noted - began,
        "after_noted": ended - noted,
        "characters": len(text),
        "tools": tools,
        "mib": peak_mib() - before,
    }


async def many_sessions(argv, count):
    import anyio

    import acp_turn

    async with acp_turn.spawn(argv) as agent:
        sessions = [await agent.new_session() for _ in range(count)]
        turns = [session.turn("hang 0", acp_turn.Deadlines(wall=1)) for session in sessions]
        async with anyio.create_task_group() as group:
            for turn in turns:
                group.start_soon(turn.run)
    outcomes = [turn.outcome for turn in turns]
    return {
        "kept": sum(each.verdict == "timed_out" and each.usage is not None for each in outcomes),
        "slowest_cleanup": max(each.elapsed_s for each in outcomes) - 1,
    }


async def many_turns(argv, count):
    async with ours(argv) as take_turn:
        blocks = []
        began = time.monotonic()
        for turns in 100, count:  # The first hundred fill the interpreter's caches.
            for _ in range(turns):
                await take_turn("tools 1", 600, 120)
            gc.collect()
            blocks.append(sys.getallocatedblocks())
    return {"leaked_blocks": blocks[1] - blocks[0], "seconds": time.monotonic() - began}


async def measure(name, job):
    with NamedTemporaryFile() as notes:
        argv = [sys.executable, str(Path(__file__).with_name("agent.py")), notes.name]
        if "sessions" in job:
            return await many_sessions(argv, job["sessions"])
        if "turns" in job:
            return await many_turns(argv, job["turns"])
        client = {"benchflow": benchflow, "sdk": sdk, "bare": bare}.get(name, ours)
        if job.pop("protocol", 1) == 2:
            client = sdk_v2 if name == "sdk" else partial(ours, protocol=2)
        return await one_turn(client, argv, notes, **job)


if __name__ == "__main__":
    name, job = sys.argv[1], json.loads(sys.argv[2])
    if name == "trio":
        import trio

        print(json.dumps(trio.run(measure, name, job)))
    else:
        print(json.dumps(asyncio.run(measure(name, job))))
