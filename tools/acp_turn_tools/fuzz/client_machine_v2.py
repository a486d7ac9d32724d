"""The client's machine for v2. It keeps most rules of v1's, some of whose frames are odd here."""

from dataclasses import replace
from typing import Any

from hypothesis import strategies as st
from hypothesis.stateful import precondition, rule

from acp_turn_model.timed import frames_v2 as v2
from acp_turn_model.timed import script
from acp_turn_model.timed.script import Json
from acp_turn_tools.fuzz.client_machine import ClientMachine
from acp_turn_tools.fuzz.client_values_v2 import (
    COURSES,
    IDLES,
    MARKS,
    OWN,
    RESPONSES,
    UNKNOWN,
    UPDATES,
    WORKING,
)
from acp_turn_tools.fuzz.values import AGES, damaged, one_of

PLACES = one_of(*range(7))


class ClientMachineV2(ClientMachine):
    fixed_options = (("protocol", 2),)
    permission_request = staticmethod(v2.permission_request)

    def begin_a_turn(self) -> None:
        is_free = self.model.machine.variables["prompt"] == "settled"
        if is_free and self.model.machine.state in ("ready", "done"):
            self.do(script.Submit, **self.usual_options)

    def do_step(self, step: Any) -> None:
        if isinstance(step, script.Receive):
            own_id = f"u{max(self.model.turns, default=0)}"
            step = replace(step, frames=tuple(_with_own(each, own_id) for each in step.frames))
        super().do_step(step)

    def play(self, course: tuple[Json, ...], response: Json | None, responds_at: int) -> list[Json]:
        """The course, with the response among its updates."""
        lines = list(course)
        if response is not None:
            lines.insert(responds_at % (len(lines) + 1), self.answer(0, response))
        return lines

    @rule(course=COURSES, response=RESPONSES, responds_at=PLACES, cancels_at=PLACES)
    def cross_a_cancel(
        self, course: tuple[Json, ...], response: Json, responds_at: int, cancels_at: int
    ) -> None:
        self.begin_a_turn()
        lines = self.play(course, response, responds_at)
        for index, line in enumerate(lines):
            if index == cancels_at % len(lines):
                self.do(script.Cancel, max(self.model.turns, default=1))
            self.receive(line)

    @rule(course=COURSES, response=RESPONSES | st.none(), responds_at=PLACES)
    def send_answer(
        self, course: tuple[Json, ...], response: Json | None, responds_at: int
    ) -> None:
        self.begin_a_turn()
        for line in self.play(course, response, responds_at):
            self.receive(line)

    @rule(course=COURSES, response=RESPONSES, responds_at=PLACES)
    def send_a_whole_turn(self, course: tuple[Json, ...], response: Json, responds_at: int) -> None:
        self.begin_a_turn()
        self.receive(*self.play(course, response, responds_at))

    @precondition(lambda self: self.model.turns)
    @rule(age=AGES, members=RESPONSES)
    def send_response(self, age: int, members: Json) -> None:
        self.receive(self.answer(age, members))

    @rule(lines=st.lists(MARKS, min_size=1, max_size=3))
    def send_states_and_echoes(self, lines: list[Json]) -> None:
        self.receive(*lines)

    @rule(lines=st.lists(UPDATES, min_size=1, max_size=4), may_be_late=one_of(False, False, True))
    def send_updates(self, lines: list[Json], may_be_late: bool) -> None:
        if not may_be_late:
            self.begin_a_turn()
        self.receive(*lines)

    @rule(state=WORKING | UNKNOWN, idle=IDLES | st.none())
    def work_unasked(self, state: Json, idle: Json | None) -> None:
        self.receive(state)
        self.begin_a_turn()
        if idle:
            self.receive(idle)

    @rule(request=damaged(st.just(v2.permission_request("odd"))))
    def ask_oddly(self, request: Json) -> None:
        self.begin_a_turn()
        self.receive(request)

    @precondition(lambda self: self.model.deadlines())
    @rule(late=one_of(0, 1, 5000), course=COURSES, response=RESPONSES | st.none())
    def stall_the_loop_past_a_deadline(
        self, late: int, course: tuple[Json, ...], response: Json | None
    ) -> None:
        if lines := tuple(self.play(course, response, 0)):
            self.do_step(script.Receive(self.model.deadlines()[0][0] + late, lines, stalled=True))

    def finish_the_turn(self) -> None:
        ending = (v2.running(), v2.idle("end_turn"))
        if self.model.machine.variables["prompt"] == "queued":
            self.receive(*ending)
        self.receive(self.answer(0, {"result": {"messageId": OWN}}), v2.echo(self.turn(0)), *ending)


def _with_own(value: Any, own_id: str) -> Any:
    if isinstance(value, dict):
        return {key: _with_own(inner, own_id) for key, inner in value.items()}
    return own_id if value == OWN else value


class ClientFallbackMachine(ClientMachine):
    fixed_options = (("protocol", 2), ("falls_back", True))
