"""An in-memory agent with planted faults and adjustable timing. It shares no code with ours."""

import json
import math
import random
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import count, cycle

import anyio
from anyio.lowlevel import checkpoint_if_cancelled
from anyio.streams.stapled import StapledObjectStream

USAGE = {"totalTokens": 3, "inputTokens": 2, "outputTokens": 1}
OPTIONS = [
    {"optionId": "always", "name": "Always", "kind": "allow_always"},
    {"optionId": "yes", "name": "Yes", "kind": "allow_once"},
    {"optionId": "no", "name": "No", "kind": "reject_once"},
]
OFFERS = {"loadSession": True, "sessionCapabilities": {"close": {}}}
SETTINGS = {
    "modes": {"availableModes": [{"id": "auto"}, {"id": "ask"}]},
    "configOptions": [
        {"id": "model", "type": "select", "options": [{"options": [{"value": "small"}]}]},
        {"id": "fast", "type": "boolean"},
    ],
}


@dataclass
class Suspect:
    """A turn streams text, opens a tool, asks permission, runs the tool and ends."""

    protocol = 1

    fault: str = ""
    turn_seconds: tuple = (2.1,)  # taken in rotation
    lag: float = 0  # on the wire, each way
    handler_delay: float = 0  # from reading a cancel to acting on it, as in an SDK's task
    stop_seconds: float = 0  # from acting on it to answering
    asks: bool = True
    barriers: bool = True
    how_often: float = 1  # the share of cancels that meet the fault "error"
    seed: int = 0
    slow_only_once: bool = False  # whether `stop_seconds` holds for the first cancel alone

    def __post_init__(self):
        self.choices, self.settings = [], []

    def process(self, group, wire):
        return Process(self, group, wire)

    @asynccontextmanager
    async def open_process(self, argv, cwd, env):
        async with anyio.create_task_group() as group:
            with Wire(self.lag) as inward, Wire(self.lag) as outward:
                group.start_soon(inward.carry)
                group.start_soon(outward.carry)
                group.start_soon(self.process(group, outward).read, inward.receive)
                yield Pipes(inward, outward.receive)
                group.cancel_scope.cancel()


class Pipes(StapledObjectStream):
    def with_stderr(self, message):
        return message


class Wire:
    def __init__(self, lag):
        self.lag = lag
        self.entry, self.queue = anyio.create_memory_object_stream(math.inf)
        self.exit, self.receive = anyio.create_memory_object_stream(math.inf)

    def put(self, line):
        self.entry.send_nowait((anyio.current_time() + self.lag, line))

    async def send(self, line):
        self.put(line)

    async def aclose(self):
        self.put(None)

    async def carry(self):
        async for due, line in self.queue:
            await anyio.sleep_until(due)
            if line is None or not self.exit.statistics().open_receive_streams:
                return self.exit.close()
            self.exit.send_nowait(line)
        return None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for stream in self.entry, self.queue, self.exit, self.receive:
            stream.close()


class Process:
    def __init__(self, suspect, group, wire):
        self.suspect, self.fault, self.group, self.wire = suspect, suspect.fault, group, wire
        self.lengths, self.ids = cycle(suspect.turn_seconds), count()
        self.running, self.waiting, self.tainted, self.open_tools = {}, {}, set(), set()
        self.ever_cancelled, self.beyond_cancel = set(), set()
        self.sessions = count()
        self.cancels, self.luck = 0, random.Random(suspect.seed)

    def send(self, **message):
        self.wire.put(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def update(self, session, kind, **fields):
        update = {"sessionUpdate": kind, **fields}
        self.send(method="session/update", params={"sessionId": session, "update": update})

    def say(self, session, text="text"):
        self.update(session, "agent_message_chunk", content={"type": "text", "text": text})

    async def read(self, lines):
        async for line in lines:
            message = json.loads(line)
            if "method" in message:
                await self.serve(message["method"], message.get("id"), message["params"])
            else:
                self.suspect.choices.append(message["result"]["outcome"].get("optionId"))
                self.waiting.pop(message["id"]).set()
        if self.fault != "outlives its client":
            self.wire.put(None)

    async def serve(self, method, id, params):
        session = params.get("sessionId")
        match method:
            case "initialize":
                offers = {} if self.fault == "offers nothing" else OFFERS
                self.send(id=id, result={"protocolVersion": 1, "agentCapabilities": offers})
            case "session/new" if self.fault == "offers nothing" and next(self.sessions):
                self.send(id=id, error={"code": -32603, "message": "One is enough"})
            case "session/new":
                self.send(id=id, result={"sessionId": f"s{next(self.ids)}", **SETTINGS})
            case "session/set_mode" | "session/set_config_option":
                self.suspect.settings.append(list(params.values())[1:])
                self.send(id=id, result={})
            case "session/load":
                self.load(id, session)
            case "session/close":
                self.close(id, session)
            case "$/cancel_request":
                self.cancel_request(params["requestId"])
            case "session/prompt":
                await self.prompt(id, session)
            case "session/cancel" if self.suspect.handler_delay:
                self.group.start_soon(self.cancel_later, session)
            case "session/cancel":
                self.cancel(session)
            case _ if self.suspect.barriers:
                self.send(id=id, error={"code": -32601, "message": "Method not found"})

    def load(self, id, session):
        if self.fault == "load loses the turn" and session in self.running:
            self.beyond_cancel.add(session)
        if self.fault == "loaded sessions are deaf":
            self.beyond_cancel.add(session)
        self.send(id=id, result={})

    def close(self, id, session):
        if self.fault != "close does not cancel":
            self.cancel(session)
        if self.fault != "close gets no response":
            self.send(id=id, result={})

    def cancel_request(self, id):
        for session in [name for name, turn in self.running.items() if turn[0] == id]:
            if self.fault.startswith("cancel_request"):
                self.running.pop(session)[1].cancel()
            if self.fault == "cancel_request gives an error":
                self.send(id=id, error={"code": -32603, "message": "Aborted"})
            elif self.fault != "ignores cancel_request":
                self.cancel(session)

    async def prompt(self, id, session):
        tainted = session in self.tainted
        self.tainted.discard(session)
        if session in self.running and self.fault == "runs both prompts":
            self.running["forgotten"] = self.running.pop(session)
        if session in self.running:
            if self.fault != "drops a second prompt":
                self.send(id=id, error={"code": -32600, "message": "Busy"})
        elif self.fault == "queues for ever" and session in self.ever_cancelled:
            self.say(session, "Queued.")
            self.answer(id, session, "end_turn")
        elif self.fault == "tells its error as text":
            self.say(session, "Error: no key.")
            self.send(id=id, result={"stopReason": "end_turn"})
        elif self.fault == "sticky cancel" and tainted:
            self.answer(id, session, "cancelled")
        elif self.fault == "stale end marker" and tainted:
            self.answer(id, session, "end_turn")
        elif self.fault == "always fails" or (self.fault == "stays busy" and tainted):
            self.send(id=id, error={"code": -32603, "message": "No"})
        elif not (self.fault == "dead session" and tainted):
            self.running[session] = id, anyio.CancelScope(), anyio.current_time()
            if self.fault == "never reads in a turn":
                await self.work(session, *self.running[session])
            else:
                self.group.start_soon(self.work, session, *self.running[session])

    async def work(self, session, id, scope, started):
        pause = next(self.lengths) / 3
        with scope:
            if self.fault == "log on stdout":
                self.wire.put(b"working...\n")
            if self.fault == "backlog":  # It has finished, but its output takes a while to drain.
                del self.running[session]
                for _ in range(100):
                    self.say(session, "x" * 20_000)
                    await anyio.sleep(0.01)
                return self.answer(id, session, "end_turn")
            await self.pause(pause)
            self.say(session)
            await self.pause(pause)
            self.update(session, "tool_call", toolCallId="t", title="Tool")
            self.open_tools.add(session)
            if self.suspect.asks:
                answered = self.waiting[request := next(self.ids)] = anyio.Event()
                self.ask(request, session)
                await answered.wait()
                await checkpoint_if_cancelled()  # A cancel may have come in the same instant.
            if not self.suspect.asks or self.suspect.choices[-1] == "yes":
                self.update(session, "tool_call_update", toolCallId="t", status="in_progress")
            await self.pause(math.inf if self.fault == "never finishes" else pause)
            self.running.pop(session, None)
            spoilt = self.fault == "flag never cleared" and session in self.ever_cancelled
            gives_up = spoilt or self.fault == "always gives up"
            if self.fault == "hides its error":
                failed = {"codex": {"threadStatus": {"type": "systemError"}}}
                self.update(session, "session_info_update", _meta=failed)
            self.answer(id, session, "cancelled" if gives_up else "end_turn")
        if self.fault == "straggles":
            await anyio.sleep(2)
            self.say(session)
        return None

    def ask(self, request, session):
        params = {"sessionId": session, "toolCall": {"toolCallId": "t"}, "options": OPTIONS}
        self.send(id=request, method="session/request_permission", params=params)

    async def pause(self, seconds):
        if seconds:
            await anyio.sleep(seconds)
        await checkpoint_if_cancelled()

    async def cancel_later(self, session):
        await anyio.sleep(self.suspect.handler_delay)
        self.cancel(session)

    def cancel(self, session):
        for each in [*self.running] if self.fault == "cancels every session" else [session]:
            if each not in self.beyond_cancel:
                self.cancel_one(each)

    def cancel_one(self, session):
        if session not in self.running:
            if self.fault in ("sticky cancel", "stale end marker"):
                self.tainted.add(session)
            if self.fault == "responds to an idle cancel":
                self.send(id=None, result={})
            return
        id, scope, started = self.running[session]
        early = anyio.current_time() - started < 0.01
        if self.fault == "deaf" or (self.fault == "misses an early cancel" and early):
            return
        del self.running[session]
        scope.cancel()
        self.ever_cancelled.add(session)
        if self.fault in ("stays busy", "dead session"):
            self.tainted.add(session)
        if self.suspect.stop_seconds and not (self.suspect.slow_only_once and self.cancels):
            self.group.start_soon(self.stop_later, id, session)
        else:
            self.stop(id, session)

    async def stop_later(self, id, session):
        await anyio.sleep(self.suspect.stop_seconds)
        self.stop(id, session)

    def stop(self, id, session):
        self.cancels += 1
        if self.fault == "dies":
            self.wire.put(None)
        elif self.fault.startswith("error") and self.luck.random() < self.suspect.how_often:
            self.fail(id, session, -32800 if self.fault == "error -32800" else -32603)
        elif self.fault == "end_turn" or (
            self.fault == "end_turn seldom" and self.cancels % 6 == 1
        ):
            self.answer(id, session, "end_turn")
        elif self.fault != "hangs":
            self.answer(id, session, "cancelled")
        if self.fault == "late update":
            self.say(session)
        if self.fault == "second answer":
            self.answer(id, session, "end_turn")

    def answer(self, id, session, reason):
        if session in self.open_tools and self.fault != "leaves its tool open":
            self.update(session, "tool_call_update", toolCallId="t", status="failed")
        self.open_tools.discard(session)
        usage = {"no usage": None, "zero usage": dict.fromkeys(USAGE, 0)}.get(self.fault, USAGE)
        if self.fault == "own stop reason" and reason == "end_turn":
            reason = "error"
        self.end(id, session, {"stopReason": reason, "usage": usage})

    def end(self, id, session, body):
        self.send(id=id, result=body)

    def fail(self, id, session, code):
        self.send(id=id, error={"code": code, "message": "Aborted"})
