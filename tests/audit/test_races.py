"""Honest peers never draw a violation, however their frames cross and wherever the log is taken."""

from collections import deque
from itertools import count
from random import Random

import pytest

from acp_turn_model.common.stop_reasons import ANSWER_FOR_CAUSE
from acp_turn_model.timed.machine import Machine
from acp_turn_model.v1.agent import AGENT
from acp_turn_tools.audit.judge import findings_in
from support import exchanges as say


class World:
    """The model's agent and a conforming client, with frames in flight in both directions."""

    def __init__(self, random, *, deaf=False):
        self.random, self.deaf = random, deaf
        self.agent = Machine(AGENT)
        self.wires = {"client": deque(), "agent": deque()}
        self.logs = {"client": [], "agent": []}
        self.client_ids, self.agent_ids = count(1), count(1)
        self.awaited = self.to_answer = self.blocked_on = self.owed = None
        self.cancelled = False
        self.send(say.handshake()[0])

    def send(self, frame):
        self.wires[frame[0]].append(frame)
        self.logs[frame[0]].append((None, *frame))

    def client_acts(self):
        if self.awaited is None:
            self.awaited, self.cancelled = next(self.client_ids), False
            self.send(say.prompt(self.awaited))
        elif not self.cancelled and self.random.random() < 0.4:
            self.cancelled = True
            self.send(say.cancel())
        elif self.random.random() < 0.3:
            self.send(say.client(id=next(self.client_ids), method="session/list"))
        if self.owed:
            self.send(say.decide("cancelled" if self.cancelled else "selected", self.owed))
            self.owed = None

    def client_reads(self):
        message = self.read("agent", "client")
        if message.get("method") == "session/request_permission":
            self.owed = message["id"]
        elif "method" not in message and message.get("id") == self.awaited:
            if self.owed:
                self.send(say.decide("cancelled", self.owed))
            self.awaited = self.owed = None

    def agent_reads(self):
        message = self.read("client", "agent")
        method, id = message.get("method"), message.get("id")
        if method == "session/prompt":
            self.agent.fire("prompt")
            self.to_answer, self.blocked_on = id, None
        elif method == "session/cancel":
            if not self.deaf:
                self.agent.fire("cancel")
        elif method:
            self.send(say.agent(id=id, result={}))
        elif id == self.blocked_on:
            self.blocked_on = None

    def agent_acts(self):
        state, choice = self.agent.state, self.random.choice(["say", "ask", "stop"])
        if state.startswith("map_"):
            reason = self.agent.fire("flushed").outputs[0].split()[1]
            failure = say.error(-32603, self.to_answer)
            self.send(failure if reason == "error" else say.answer(reason, self.to_answer))
        elif state == "cancelling" or (state == "working" and not self.blocked_on):
            if choice == "stop":
                self.agent.fire("engine_stopped", cause=self.random.choice([*ANSWER_FOR_CAUSE]))
            elif choice == "say" or self.blocked_on:
                self.send(say.say())
            else:
                self.blocked_on = next(self.agent_ids)
                self.send(say.ask(self.blocked_on))

    def read(self, sender, reader):
        if not self.wires[sender]:
            return {"id": "nothing"}
        frame = self.wires[sender].popleft()
        self.logs[reader].append((None, *frame))
        return frame[1]


def played(seed, steps=1000, **agent):
    world = World(random := Random(seed), **agent)
    moves = [world.client_acts, world.client_reads, world.agent_reads, world.agent_acts]
    for _ in range(steps):
        random.choice(moves)()
    return world.logs


def levels(end, **agent):
    seen = set()
    for seed in range(40):
        findings = findings_in(played(seed, **agent)[end], at_agent=end == "agent")
        seen |= {(each.level, each.rule) for each in findings}
    return seen


@pytest.mark.parametrize("end", ["client", "agent"])
def test_honest_races_are_unclear_at_worst(end):
    seen = levels(end)
    assert {level for level, _ in seen} == {"unclear"}
    assert end == "agent" or ("unclear", "ACP-cancelled") in seen


@pytest.mark.parametrize("end", ["client", "agent"])
def test_an_agent_that_ignores_cancels_is_caught_in_the_same_races(end):
    assert ("violation", "ACP-cancelled") in levels(end, deaf=True)


def side(name, frames):
    return [frame for frame in frames if frame[0] == name]


CAPTURES = {
    "the client alone": lambda frames: side("client", frames),
    "the agent alone": lambda frames: side("agent", frames),
    "one side after the other": lambda frames: side("client", frames) + side("agent", frames),
    "each line twice": lambda frames: [frame for frame in frames for _ in range(2)],
    "the whole log twice": lambda frames: frames + frames,
}


@pytest.mark.parametrize("capture", CAPTURES)
@pytest.mark.parametrize("form", ["bare", "send-recv"])
def test_no_way_to_capture_honest_races_draws_a_violation(capture, form):
    for seed in range(40):
        frames = [frame[1:] for frame in played(seed, steps=300)["client"]]
        found = say.found(say.audited(say.saved(CAPTURES[capture](frames), form)))
        assert (seed, [each for each in found if "violation" in each]) == (seed, [])
