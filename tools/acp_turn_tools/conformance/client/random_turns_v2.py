"""Random turns of v2: v1's mixture, around an echo, states and a response in any order."""

from collections.abc import Collection
from random import Random

from acp_turn_model.timed import frames as f
from acp_turn_model.timed import frames_v2 as v2
from acp_turn_model.timed import script
from acp_turn_model.timed.client_v2 import ECHOES, TimedClientV2
from acp_turn_model.timed.script import Json
from acp_turn_tools.conformance.client.random_turns import NO_HURRY_MS, WORDS, Author
from acp_turn_tools.vectors import client_frames as c

MESSAGES = ("a1", "a1", "a2", "a3", 5)


class AuthorV2(Author):
    protocol = 2

    def __init__(self, random: Random, features: Collection[str]) -> None:
        super().__init__(random, features)
        self._model, self._applied = TimedClientV2(permission_handler=self.has_handler), 0

    def write_turn(self, _: int) -> None:
        self._asked.clear()
        turn = self._submit()
        if self._state()["work"] != "idle":
            self._submit()  # Its refusal shows that the client has kept the first back.
            self._receive(self._ending(), self._barrier())
        frames = self._story(turn)
        cut = self._random.randrange(len(frames))
        self._receive(*self._amid_others(turn, frames[:cut]), self._barrier())
        self._command(turn)
        self._receive(*self._amid_others(turn, frames[cut:]), self._barrier())
        if self._state()["awaited"] != "nothing":
            self._receive(v2.echo(turn), v2.running(), self._ending(), self._barrier())
        if self._may("several_turns", 0.15):
            self._receive(self._work(), self._barrier())

    def _submit(self) -> int:
        self.inputs.append(script.Submit(self._now, cleanup=NO_HURRY_MS))
        return sum(step.do == "submit" for step in self.inputs)

    def _state(self) -> Json:
        """The model's variables, after the script so far."""
        for step in self.inputs[self._applied :]:
            self._model.apply(step)
        self._applied = len(self.inputs)
        return dict(self._model.machine.variables)

    def _story(self, turn: int) -> list[Json]:
        """What bears on the answer. The response has no place in the order of the updates."""
        response = self._answer(turn)
        if "result" in response:
            response = self._pick(*[v2.ack(turn)] * 9, f.result(f.prompt_id(turn)))
        echo = v2.echo(turn, self._pick(*ECHOES))
        begun = self._pick([echo, v2.running()], [v2.running(), echo], [v2.running()])
        own = [*begun, *self._aside(), self._ending()]
        if "error" in response:
            own = self._pick([], [v2.running(), self._ending()])
        frames = [*self._aside(), *self._aside(), *own, *self._aside()]
        frames.insert(self._random.randint(0, len(frames)), response)
        return frames

    def _aside(self) -> list[Json]:
        """Nothing, a repeat or an ending, other work, another's echo, or a state that is odd."""
        elsewhere = v2.state("idle", "session-2", stopReason="refusal")
        asides = [self._ending()], [self._work(), self._ending()], [v2.echo(0)], [self._work()]
        return self._random.choice([[], [], [], *asides, [v2.state(7), elsewhere]])

    def _work(self) -> Json:
        return v2.state(self._pick("running", "running", "requires_action", "_other", "unknown"))

    def _ending(self) -> Json:
        answer = self._answer(0)
        if error := answer.get("error"):
            data = error.pop("data")
            return v2.idle(self._pick("error", "error", None), **data, **self._some(error=error))
        return v2.state("idle", **answer["result"])

    def _amid_others(self, turn: int, frames: list[Json]) -> list[Json | str]:
        return [each for frame in frames for each in (*self._frames(turn, 2), frame)]

    def _frame(self, turn: int) -> Json | str:
        frame = super()._frame(turn)
        return v2.restated(frame) if isinstance(frame, dict) and "id" in frame else frame

    def _update(self) -> Json:
        message, words = self._pick(*MESSAGES), self._pick(*WORDS)
        if self._may("cost", 0.03):
            return f.update("usage_update", **self._some(cost=None, used=5))
        if self._random.random() < 0.7:
            frame = v2.restated(super()._update())
            if "messageId" in (update := frame["params"]["update"]):
                update["messageId"] = message
            return frame
        content = self._some(content=self._pick(None, [], [f.text(words), f.text("!")], "odd"))
        return self._random.choice([
            *[f.update("agent_message", messageId=message, **content)] * 3,
            f.update("agent_thought", messageId=message, **content), c.think(words),
            v2.tool_content(self._pick("t1", "t4")), f.update("cursor_update"),
            f.update("usage_update", cumulativeUsage=f.usage(900, 90)),
        ])  # fmt: skip
