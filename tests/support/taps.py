"""Runs of the checker's model, as the logs that each end of the pipe would keep of them."""

from collections import deque
from random import Random

from acp_turn.tracing.format import NOT_STORED
from acp_turn_model.language.interpreter import take
from support import exchanges as v1
from support import exchanges_v2 as v2

# Of the steps that our own two peers never take, these break no rule of ACP.
CONFORMING = ("close_session", "resume_session", "stranger_blinks", "stranger_loses_work")
UNASKED = {"close_session": "session/close", "resume_session": "session/resume"}

# The chance of taking a step with this in its name. Those that cut a run short must be rare.
CHANCES = {
    "output_ends": 0.003, ":failed": 0.01, "_session": 0.01, "stranger": 0.02, "abort": 0.01,
    "expires": 0.015, "user_cancels": 0.04, "background": 0.1, "repeat_idle": 0.2,
    "engine_stops": 0.6,
}  # fmt: skip
SPEND = {"totalTokens": 7}


class Tapped:
    """One run. The model's frames have no ids, so each queue has a twin of real messages here."""

    def __init__(self, model, protocol):
        self.model, self.protocol, self.state = model, protocol, model.initial
        hello = v2.HANDSHAKE if protocol == 2 else v1.handshake(sessionCapabilities={"close": {}})
        self.logs = {"client": [*hello], "agent": [*hello]}
        self.prompts_sent = []  # their ids
        self.outcomes = {}  # the model's state as each turn ends, by the id of its prompt
        self._queues = {name: deque() for name in ("queue", "to_agent", "to_client", "responses")}
        self._open_requests, self._prompt = [], None
        self._requests = self._endings = self._calls = 0

    def play(self, path):
        for name in path:
            assert self.take(self.model.steps[name]), name
        return self

    def wander(self, seed, length):
        """Take so many steps at random."""
        random, kinds = Random(seed), {}
        for step in self.model.steps.values():
            if not step.unusual or step.procedure in CONFORMING:
                kinds.setdefault(step.procedure, []).append(step)
        kinds = [*kinds.values()]
        for _ in range(length * len(kinds)):
            step = random.choice(random.choice(kinds))
            if step.procedure in UNASKED and (self.state["to_agent"] or self.state["queue"]):
                continue  # The model reads these at once, so nothing may be ahead of them.
            if random.random() < next((p for it, p in CHANCES.items() if it in step.name), 1):
                length -= self.take(step)
            if not length:
                break
        return self

    def take(self, step):
        if not (moment := take(self.model, step, self.state)):
            return False
        before, self.state = self.state, moment.after
        self._carry(step)
        for name, frame in moment.added:
            if name == "queue":
                self._queues[name].append(self._from_client(frame))
            elif name != "to_agent":
                self._queues[name].append([sent := self._from_agent(frame)])
                self.logs["agent"].append(sent)
        if moment.scratch["closes_answered"] or step.procedure == "resume_session":
            self._respond("close" if moment.scratch["closes_answered"] else "resume")
        if len(self._queues["queue"]) > len(self.state["queue"]):  # The prompt was withdrawn.
            self._queues["queue"].remove([v1.prompt(self.state["turn"])])
        if before["calling"] and not self.state["calling"]:
            self.outcomes[self.state["turn"]] = self.state
        return True

    def _carry(self, step):
        frames = self._queues[step.takes].popleft() if step.takes else []
        if step.procedure == "start_prompt":
            self._prompt = frames
        elif step.procedure in ("end_prompt", "write"):
            frames = frames or self._prompt
            if step.arguments == ("failed",):
                self.logs["client"].append(("client", NOT_STORED))
                self.logs["agent"].append(("client", NOT_STORED))
            else:
                self.logs["client"] += frames
                self._queues["to_agent"].append(frames)
                if step.procedure == "end_prompt":
                    self.prompts_sent.append(frames[0][1]["id"])
        elif step.procedure in UNASKED:
            self._calls += 1
            call = v1.client(id=f"c{self._calls}", method=UNASKED[step.procedure])
            call[1]["params"] = {"sessionId": "s"}
            self.logs["client"].append(call)
            self.logs["agent"].append(call)
        else:
            self.logs["agent" if step.takes == "to_agent" else "client"] += frames
            if step.takes == "to_client" and "method" in frames[0][1] and "id" in frames[0][1]:
                self._open_requests.append(frames[0][1]["id"])

    def _respond(self, method):
        """The model has no frame for this result, so it rides behind the last on the wire."""
        result, wire = v1.agent(id=f"c{self._calls}", result={}), self._queues["to_client"]
        self.logs["agent"].append(result)
        (wire[-1] if wire else self.logs["client"]).append(result)

    def _from_client(self, frame):
        if frame.kind != "permission_answer":
            return [v1.prompt(frame.turn) if frame.kind == "prompt" else v1.cancel()]
        count = len(self._open_requests) - self.state["open_requests"]  # One may stand for all.
        ids, self._open_requests = self._open_requests[:count], self._open_requests[count:]
        if frame.choice == "withdrawn" and self.protocol == 1:
            return [v1.client(id=id, error={"code": -32800}) for id in ids]
        return [
            v1.decide("selected" if frame.choice == "chosen" else "cancelled", id) for id in ids
        ]

    def _from_agent(self, frame):
        match frame.kind:
            case "content":
                return v2.say(f"a{self._endings}")
            case "metered":
                meta = {"usage": SPEND}
                return v1.update("agent_message_chunk", messageId=f"a{self._endings}", _meta=meta)
            case "spend":
                return v1.update("token_usage", usage=SPEND)
            case "occupancy":
                return v1.update("usage_update", used=99)
            case "tool_open" | "tools_closed":
                return v1.tool(
                    "pending" if frame.kind == "tool_open" else "failed", f"t{self._endings}"
                )
            case "permission_request":
                self._requests += 1
                return v1.ask(f"p{self._requests}")
            case "withdrawal":
                return v2.withdraw(f"p{self._requests}")
            case "echo":
                return v2.echo(frame.turn)
            case "ack":
                return v2.ack(frame.turn)
            case "running" | "unknown":
                return v2.state(frame.kind)
            case "idle_snapshot":
                return v2.state("idle")
            case "repeated_idle":
                return v2.idle(frame.answer, usage_of(self._endings))
        return self._ending(frame)

    def _ending(self, frame):
        self._endings += frame.kind != "rejection"
        body = {"usage": usage_of(self._endings) if frame.kind in ("answer", "idle") else None}
        if frame.cause != "none":
            body["_meta"] = {"x/y": {"last_stop_reason": frame.cause}}
        if frame.kind in ("idle", "bare_idle"):
            return v2.idle(frame.answer, **body)
        if frame.answer.startswith("error"):
            code = -32800 if frame.answer == "error_cancelled" else -32603
            return v1.agent(id=frame.turn, error={"code": code, "message": "", "data": body})
        return v1.agent(id=frame.turn, result={"stopReason": frame.answer, **body})


def usage_of(ending):
    """Each ending has a total of its own, which shows where it was counted."""
    return {"totalTokens": 1000 * ending}
