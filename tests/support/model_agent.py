"""A sound agent on our library, which calls an OpenAI chat model and runs its commands.

`python model_agent.py [URL]` serves it. Given a fault's name, it is sound but for that fault.
"""

import json
import os
import signal
import sys
from contextlib import asynccontextmanager, suppress
from functools import partial
from itertools import count

import aiohttp
import anyio
from anyio.streams.stapled import StapledObjectStream

from acp_turn.agent import Agent, Limits, Stop, serve_stdio
from acp_turn.rpc.tasks import open_background

PARAMETERS = {"properties": {"command": {"type": "string"}}, "required": ["command"]}
TOOLS = [{"type": "function", "function": {"name": "shell", "parameters": PARAMETERS}}]
# The state from which on an agent of v2 lists its command as background work.
BACKGROUND_FROM = {"runs it in the background": b'"running"', "disowns its command": b'"idle"'}


class ModelError(Exception):
    """The HTTP status, the error's code, and the seconds to wait before a retry."""


class Engine:
    def __init__(self, url, fault="", background=None):
        self.url, self.fault, self.background = url, fault, background

    async def __call__(self, run):
        messages = run.session.memory.setdefault("messages", [])
        messages.append({"role": "user", "content": run.text})
        bills = run.session.memory.setdefault("bills", [])
        first = len(bills)
        if self.fault == "stays failed" and run.session.memory.get("has failed"):
            return
        try:
            if self.fault == "asks for a name":
                await self.request(
                    None, [{"role": "user", "content": f"Name this chat: {run.text}"}]
                )
            while calls := await self.step(run, messages):
                for call in calls:
                    await self.run_command(
                        run, json.loads(call["function"]["arguments"])["command"]
                    )
                    messages.append({"role": "tool", "tool_call_id": call["id"], "content": "ok"})
        except Exception as error:
            run.session.memory["has failed"] = True
            if self.fault == "calls everything a refusal":
                raise Stop("refusal") from error
            if self.fault != "hides its setbacks":
                raise
        finally:
            spent = {
                "counts the last call only": bills[-1:],
                "counts the whole session": bills,
                "counts nothing": [],
                "counts zero": bills[first:] or [{"prompt_tokens": 0, "completion_tokens": 0}],
            }
            for bill in spent.get(self.fault, bills[first:]):
                run.spend(
                    input_tokens=bill["prompt_tokens"], output_tokens=bill["completion_tokens"]
                )

    async def step(self, run, messages):
        if self.fault != "hides its setbacks":
            run.begin_model_call()
        elif len(messages) > 12:
            return None
        for attempt in count(1):
            try:
                text, calls, reason = await self.request(run, messages)
                break
            except ModelError as error:
                status, code, pause = error.args
                if code == "context_length_exceeded" and self.fault != "hides its setbacks":
                    await self.compact(messages)
                elif status < 500 or (attempt == 3 and self.fault != "never stops retrying"):
                    raise
                else:
                    await self.pause(pause, messages)
        if cause := {"length": "token_budget", "content_filter": "refusal"}.get(reason):
            raise Stop(cause)
        messages.append({"role": "assistant", "content": text, "tool_calls": calls})
        return calls

    async def compact(self, messages):
        asking = [*messages, {"role": "user", "content": "Summarise this."}]
        summary, _, _ = await self.request(None, asking)
        messages[:] = [{"role": "user", "content": summary}]

    async def pause(self, seconds, messages):
        try:
            await anyio.sleep(0.4 if self.fault == "keeps its own short pause" else seconds)
        except anyio.get_cancelled_exc_class():
            if self.fault == "retries after a cancel":
                self.background.start(partial(self.request, None, messages, TOOLS))
            raise

    async def request(self, run, messages, tools=None):
        """With no `run`, it is a side request, which is neither shown nor counted."""
        if run and self.fault == "leaves its request open":
            self.background.start(partial(self.request, None, messages, TOOLS))
        if run and self.fault != "has no shell":
            tools = TOOLS
        body = {"model": "any", "stream": True, "messages": messages, "tools": tools}
        text, calls, reason = "", [], None
        async with aiohttp.request("POST", f"{self.url}/chat/completions", json=body) as response:
            if not response.ok:
                pause = int(response.headers["retry-after-ms"]) / 1000
                raise ModelError(response.status, (await response.json())["error"]["code"], pause)
            async for line in response.content:
                if not line.startswith(b"data: {"):
                    continue
                chunk = json.loads(line.removeprefix(b"data: "))
                [choice] = chunk["choices"]
                text += (words := choice["delta"].get("content", ""))
                calls += choice["delta"].get("tool_calls", [])
                reason = choice["finish_reason"] or reason
                if run and "usage" in chunk:
                    run.session.memory["bills"].append(chunk["usage"])
                if run and words:
                    await run.say(words)
        if reason is None:
            raise ModelError(500, "cut", 0)
        return text, calls, reason

    async def run_command(self, run, command):
        async with run.tool(command, kind="execute") as tool:
            if self.fault != "starts before it asks" and not await tool.permitted():
                return
            with anyio.CancelScope(shield=True):  # A cancel in here would orphan the command.
                options = {"cwd": run.session.cwd, "start_new_session": True}
                process = await anyio.open_process(command, **options)
            try:
                if self.fault == "starts before it asks":
                    await first_heartbeat(run.session.cwd)
                    await tool.permitted()
                await process.wait()
            finally:
                if self.fault in ("leaves its command running", *BACKGROUND_FROM):
                    self.background.start(partial(kill_at_the_end, process))
                else:
                    await kill(process)
                if self.fault == "calls a killed command completed":
                    with anyio.CancelScope(shield=True):
                        await tool.update(status="completed")


async def first_heartbeat(directory):
    wait = "until [ -s heartbeat-1 ]; do sleep 0.05; done"
    await anyio.run_process(wait, cwd=directory)


async def kill(process):
    with anyio.CancelScope(shield=True):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.aclose()


async def kill_at_the_end(process):
    try:
        await anyio.sleep_forever()
    finally:
        await kill(process)


def agent_on(engine):
    async def load(request):
        return {}

    return Agent(engine, Limits(max_total_turns=10), handlers={"session/load": load})


class Pipes(StapledObjectStream):
    """It plants the faults that our library would not commit."""

    times_running = 0

    def with_stderr(self, message):
        return message

    async def receive(self):
        line = await super().receive()
        match self.fault:
            case "answers a cancel with end_turn":
                return line.replace(b'"cancelled"', b'"end_turn"')
            case "reports each spend twice" if b'"token_usage"' in line:
                return line * 2
            case "always resumes as idle" if b'"running"' in line:
                self.times_running += 1
                return line if self.times_running == 1 else line.replace(b'"running"', b'"idle"')
            case _ if state := BACKGROUND_FROM.get(self.fault):
                listed = b',"background":[{"type":"terminal","terminalId":"t"}]'
                return line.replace(state, state + listed)
            case "gives no details":
                return line.replace(b'"error":{', b'"_error":{') if b'"idle"' in line else line
            case "fails its prompt" if b'"result":{"messageId"' in line:
                self.prompt_id = json.loads(line)["id"]
                return b"\n"
            case "fails its prompt" if b'"idle"' in line:
                error = {"id": self.prompt_id, "error": {"code": -32603, "message": "No"}}
                return line + json.dumps({"jsonrpc": "2.0", **error}).encode() + b"\n"
        return line


@asynccontextmanager
async def open_in_memory(argv, cwd, env):
    """Stands in for `open_process`, since a process for each case is slow. `argv` is the fault."""
    to_agent, agent_reads = anyio.create_memory_object_stream(1000)
    agent_writes, from_agent = anyio.create_memory_object_stream(1000)
    async with open_background() as background, anyio.create_task_group() as group:
        agent = agent_on(Engine(env["OPENAI_BASE_URL"], argv[0], background))
        group.start_soon(agent.serve, agent_reads, agent_writes)
        async with Pipes(to_agent, from_agent) as pipes:
            pipes.fault = argv[0]
            yield pipes


if __name__ == "__main__":
    url = sys.argv[1] if sys.argv[1:] else os.environ["OPENAI_BASE_URL"]
    anyio.run(serve_stdio, agent_on(Engine(url)))
