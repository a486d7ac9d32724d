"""The suspect of `suspect_agent` on ACP v2, with that version's own faults and habits."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import count

import anyio

from support.suspect_agent import OPTIONS, Process, Suspect


@dataclass
class V2Suspect(Suspect):
    protocol = 2

    opening: tuple = ("echo", "ack", "running")  # the order of a turn's first frames
    inserts_after: float = 0  # Until then the prompt is held, and a cancel drops it.
    steers: bool = False  # whether it takes a prompt into the work that is under way
    repeats_idle: bool = False

    def process(self, group, wire):
        return V2Process(self, group, wire)


class V2Process(Process):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.messages, self.keys, self.closed = count(), {}, set()
        self.held = defaultdict(list)  # by session: each prompt's id and key
        self.at_work, self.cancelling, self.asking, self.late_acks = set(), set(), {}, {}
        self.closes, self.merged = {}, set()

    def state(self, session, state, **fields):
        self.update(session, "state_update", state=state, background=[], **fields)

    def update(self, session, kind, **fields):
        if kind == "agent_message_chunk":
            fields["messageId"] = "reply"
        super().update(session, "tool_call_update" if kind == "tool_call" else kind, **fields)

    async def serve(self, method, id, params):
        session = params.get("sessionId")
        if method == "initialize":
            info = {"name": "suspect", "version": "0"}
            self.send(id=id, result={"protocolVersion": 2, "info": info})
        elif method == "session/cancel":  # A prompt behind it must not overtake it.
            await anyio.sleep(self.suspect.handler_delay)
            self.cancel(session)
        elif method == "session/prompt":
            self.take(id, session, params.get("idempotencyKey"))
        elif method == "session/resume":
            self.resume(id, session, replays="replayFrom" in params)
        else:
            await super().serve(method, id, params)

    # Prompts

    def take(self, id, session, key):
        if session in self.closed and self.fault != "prompts a closed session":
            data = {} if self.fault == "does not name the session" else {"sessionId": session}
            self.send(id=id, error={"code": -32002, "message": "No session", "data": data})
        elif (session, key) in self.keys and self.fault != "ignores keys":
            self.send(id=id, result={"messageId": self.keys[session, key]})
            if self.fault == "works on a retry" and session not in self.at_work:
                self.begin(id, session, ["running"])
        elif session in self.at_work and self.fault == "refuses when busy":
            self.send(id=id, error={"code": -32600, "message": "Busy"})
        elif (session in self.cancelling and self.fault == "merges a prompt into the cancel") or (
            session in self.running and self.suspect.steers
        ):
            self.insert(id, session, key, ["echo", "ack"])
        elif not (session in self.at_work and self.fault == "drops a second prompt"):
            self.held[session].append((id, key))
            self.next_prompt(session)

    def next_prompt(self, session):
        if self.suspect.inserts_after:
            self.group.start_soon(self.insert_later, session)
        else:
            self.insert_held(session)

    async def insert_later(self, session):
        await anyio.sleep(self.suspect.inserts_after)
        self.insert_held(session)

    def insert_held(self, session):
        if self.held[session] and session not in self.at_work:
            id, key = self.held[session].pop(-1 if self.fault == "last in, first out" else 0)
            self.begin(id, session, self.suspect.opening, key)

    def begin(self, id, session, frames, key=None):
        self.insert(id, session, key, frames)
        self.at_work.add(session)
        self.running[session] = id, anyio.CancelScope(), anyio.current_time()
        self.group.start_soon(self.work, session, *self.running[session])
        if session in self.merged or (session in self.tainted and self.fault == "sticky cancel"):
            self.merged.discard(session)
            self.tainted.discard(session)
            self.cancel_one(session)

    def insert(self, id, session, key, frames):
        message_id = "same" if self.fault == "reuses its id" else f"m{next(self.messages)}"
        if key:
            self.keys[session, key] = message_id
        for frame in frames:
            if frame == "echo" and self.fault != "no echo":
                self.update(session, "user_message", messageId=message_id, content=[])
            elif frame == "ack" and self.fault in ("acks at the end", "rejects once inserted"):
                self.late_acks[session] = id, message_id
            elif frame == "ack":
                self.send(id=id, result={"messageId": message_id})
            elif frame == "running" and self.fault != "no running":
                self.state(session, "running")

    # Stopping

    def cancel(self, session):
        if self.fault != "runs a held prompt after a cancel":
            held, self.held[session] = self.held[session], []
            code = -32603 if self.fault == "drops a prompt with another error" else -32800
            for id, _ in held if self.fault != "forgets a held prompt" else ():
                self.send(id=id, error={"code": code, "message": "Cancelled"})
        if session in self.running:
            self.cancelling.add(session)
        super().cancel(session)

    def cancel_request(self, id):
        if self.fault == "cancel_request stops the work":
            for session in [name for name, turn in self.running.items() if turn[0] == id]:
                self.cancel(session)

    def ask(self, request, session):
        self.asking[session] = request
        subject = {"type": "tool_call", "toolCall": {"toolCallId": "t"}}
        params = {"sessionId": session, "title": "May I?", "subject": subject, "options": OPTIONS}
        self.send(id=request, method="session/request_permission", params=params)

    def stop(self, id, session):
        request = self.asking.pop(session, None)
        if request in self.waiting and self.fault == "waits for the permission":
            self.group.start_soon(self.stop_when_answered, request, id, session)
            return
        if request in self.waiting and self.fault != "does not withdraw":
            self.send(method="$/cancel_request", params={"requestId": request})
        if self.fault == "cancel stops the next prompt" and self.held[session] and self.cancels:
            self.merged.add(session)
        super().stop(id, session)

    async def stop_when_answered(self, request, id, session):
        await self.waiting[request].wait()
        self.stop(id, session)

    def fail(self, id, session, code):
        self.end(id, session, {"stopReason": "error", "error": {"code": code, "message": "No"}})

    def end(self, id, session, body):
        late = self.late_acks.pop(session, None)
        if late and self.fault == "rejects once inserted":
            self.send(id=late[0], error={"code": -32800, "message": "Cancelled"})
        elif late:
            self.send(id=late[0], result={"messageId": late[1]})
        for _ in range(1 + self.suspect.repeats_idle):
            self.state(session, "idle", **body)
        self.at_work.discard(session)
        self.cancelling.discard(session)
        if session in self.closes:
            self.send(id=self.closes.pop(session), result={})
        self.next_prompt(session)

    # Sessions

    def close(self, id, session):
        if session in self.closed and self.fault == "closes only once":
            self.send(id=id, error={"code": -32002, "message": "No session"})
        elif session not in self.at_work or self.fault == "closes ahead of its idle":
            self.send(id=id, result={})
        else:
            self.closes[session] = id
        self.closed.add(session)
        if self.fault != "close does not cancel":
            self.cancel(session)

    def resume(self, id, session, replays):
        self.closed.discard(session)
        if self.fault == "resumed sessions are deaf":
            self.beyond_cancel.add(session)
        if replays and self.fault != "no replay marker":
            self.update(session, "replay_complete")
        if self.fault != "resumes with no state":
            self.state(session, "running" if session in self.at_work else "idle")
        self.send(id=id, result={})
