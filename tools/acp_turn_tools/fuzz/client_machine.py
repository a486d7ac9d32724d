"""The Hypothesis state machine that makes up scripts for the client."""

from collections.abc import Callable
from typing import Any

from hypothesis import strategies as st
from hypothesis.stateful import initialize, precondition, rule

from acp_turn_model.timed import frames as f
from acp_turn_model.timed import script
from acp_turn_model.timed.client import TimedClient
from acp_turn_model.timed.script import Json
from acp_turn_model.timed.versions import client_model
from acp_turn_tools.fuzz.client_values import ANSWERS, NOISE, OPTIONS, UPDATES, WIDE_UPDATES
from acp_turn_tools.fuzz.machine import HELD_BYTES, InLockstep
from acp_turn_tools.fuzz.values import (
    AGES,
    BAD_BYTES,
    SESSIONS,
    TOOL_UPDATES,
    damaged,
    one_of,
    opaque,
    raw,
)
from acp_turn_tools.lockstep.port import DrivenPort

# Round numbers, so that deadlines often tie. Half of an odd `cleanup` is no whole number.
SUBMISSIONS = st.fixed_dictionaries(
    {
        "wall": one_of(None, 100, 300, 1000, 3000),
        "idle": one_of(None, 100, 300, 1000, 3000),
        "cleanup": one_of(5000, 1000, 500, 100, 101),
        "on_update": one_of("absent", "returns", "raises", "blocks", "resists"),
    }
)
# Only caps that every port counts alike, whatever its ids and its strings are made of.
CAPS = one_of(*[{}] * 6, {"tool_calls": 1, "open_requests": 1}, {"tool_chars": 0, "late_bytes": 0})
ID_KINDS = one_of("number", "string", "zero", "null", "float", "last", "retyped", "prompt's")


class ClientMachine(InLockstep):
    model: TimedClient
    # A client's own ids are small, and a damaged request must not pass for an answer to one.
    number = 1000
    last_id: Any = 0
    permission_request = staticmethod(f.permission_request)

    def __init__(
        self,
        open_port: Callable[..., DrivenPort],
        open_model: Callable[..., TimedClient] = client_model,
    ) -> None:
        super().__init__(open_port, open_model)

    # Hypothesis leaves some rules out of each script, and without a turn the others show little.
    @initialize(
        permission_handler=one_of(True, True, False),
        caps=CAPS,
        first=SUBMISSIONS,
        opening=st.lists(UPDATES, max_size=4) | st.lists(TOOL_UPDATES, max_size=4) | st.none(),
        pace=one_of(0, 10, 50),
    )
    def connect(
        self,
        permission_handler: bool,
        caps: Json,
        first: Json,
        opening: list[Json] | None,
        pace: int,
    ) -> None:
        self.start(permission_handler=permission_handler, caps=caps)
        self.usual_options, self.pace = first, pace
        if opening is not None:
            self.begin_a_turn()
        if opening:
            self.receive(*opening)

    def begin_a_turn(self) -> None:
        """Frames say most within a turn, so the rules that send them first ask for one."""
        if self.model.machine.state in ("ready", "done") and not self.model.unanswered:
            self.do(script.Submit, **self.usual_options)

    def turn(self, age: int) -> int:
        return list(self.model.turns)[-1 - age :][0]

    def prompt_id(self, age: int) -> str:
        """No agent knows the id of a prompt that never reached it."""
        id = f.prompt_id(self.turn(age)) if self.model.turns else ""
        return id if id in self.model.prompted else "unknown"

    def answer(self, age: int, members: Json) -> Json:
        return {"jsonrpc": "2.0", "id": self.prompt_id(age), **members}

    def with_id(self, request: Json, kind: str) -> Json:
        """Ids that collide with each other, with the prompt's, or only in a careless comparison."""
        self.number += 1
        self.last_id = {
            "number": self.number,
            "string": f"request-{self.number}",
            "zero": 0,
            "null": None,
            "float": float(self.number),
            "last": self.last_id,
            "retyped": str(self.last_id).removeprefix("$"),
            "prompt's": self.prompt_id(0),
        }[kind]
        return request | {"id": self.last_id}

    @rule(options=SUBMISSIONS)
    def submit(self, options: Json) -> None:
        self.do(script.Submit, **options)

    @rule(lines=st.lists(UPDATES, min_size=1, max_size=3), may_be_late=one_of(False, False, True))
    def send_updates(self, lines: list[Json], may_be_late: bool) -> None:
        if not may_be_late:
            self.begin_a_turn()
        self.receive(*lines)

    @rule(lines=st.lists(TOOL_UPDATES, min_size=1, max_size=3))
    def send_tool_updates(self, lines: list[Json]) -> None:
        self.begin_a_turn()
        self.receive(*lines)

    @rule(kinds=OPTIONS, ending=one_of(None, "decide", "withdraw"), after=one_of(0, 50, 400))
    def ask_within_a_turn(self, kinds: tuple[str, ...], ending: str | None, after: int) -> None:
        self.begin_a_turn()
        self.number += 1
        self.receive(self.permission_request(self.number, kinds))
        at = self.model.now + after
        if ending == "decide":
            self.do_step(script.Decide(at, self.number, "allow_once-1"))
        elif ending == "withdraw":
            self.do_step(script.Receive(at, (f.cancel_request(self.number),)))

    @rule(line=opaque(NOISE), bad_bytes=BAD_BYTES, is_utf8=one_of(True, True, True, False))
    def send_noise(self, line: Json | str, bad_bytes: str, is_utf8: bool) -> None:
        if is_utf8:
            self.receive(line)
        else:
            self.receive(raw(f.say(bad_bytes)), encoding="latin-1")

    @rule(update=UPDATES, answer=st.none() | ANSWERS, held=HELD_BYTES)
    def send_part_of_a_line(self, update: Json, answer: Json | None, held: int) -> None:
        self.receive(update if answer is None else self.answer(0, answer), held=held)

    @precondition(lambda self: self.model.unanswered)
    @rule(line=WIDE_UPDATES)
    def send_part_of_a_character(self, line: str) -> None:
        self.cut_a_character(line)

    @rule(kinds=OPTIONS, id=ID_KINDS, session=SESSIONS)
    def ask_permission(self, kinds: tuple[str, ...], id: str, session: str) -> None:
        self.receive(self.with_id(self.permission_request(self.number + 1, kinds, session), id))

    @rule(request=damaged(st.just(f.permission_request("odd"))))
    def ask_oddly(self, request: Json) -> None:
        self.begin_a_turn()
        self.receive(request)

    @precondition(lambda self: self.model.asking)
    @rule(index=one_of(0, -1), form=one_of("same", "same", "retyped"))
    def withdraw_request(self, index: int, form: str) -> None:
        id = self.model.asking[index].request["id"]
        self.receive(f.cancel_request(id if form == "same" else str(id).removeprefix("$")))

    @rule(session=SESSIONS, id=ID_KINDS, method=one_of("_example/unknown", "fs/read_text_file"))
    def send_unknown_request(self, session: str, id: str, method: str) -> None:
        self.receive(self.with_id(f.request(0, method, session), id))

    @precondition(lambda self: self.model.turns)
    @rule(age=AGES, members=ANSWERS, behind=st.lists(UPDATES, max_size=1))
    def send_answer(self, age: int, members: Json, behind: list[Json]) -> None:
        self.receive(self.answer(age, members), *behind)

    @precondition(lambda self: self.model.unanswered)
    @rule(form=one_of("retyped", "withdrawn", "another version"))
    def send_what_is_no_answer(self, form: str) -> None:
        answer = self.answer(0, {"result": {"stopReason": "end_turn"}})
        forms = {
            "retyped": answer | {"id": f.retyped_id(self.turn(0))},
            "withdrawn": f.cancel_request(answer["id"]),
            "another version": answer | {"jsonrpc": "1.0"},
        }
        self.receive(forms[form])

    @precondition(lambda self: self.model.deadlines())
    @rule(late=one_of(0, 1, 5000), update=UPDATES, answer=st.none() | ANSWERS)
    def stall_the_loop_past_a_deadline(self, late: int, update: Json, answer: Json | None) -> None:
        frame = update if answer is None else self.answer(0, answer)
        self.do_step(script.Receive(self.model.deadlines()[0][0] + late, (frame,), stalled=True))

    @precondition(lambda self: self.model.turns)
    @rule(age=AGES)
    def cancel(self, age: int) -> None:
        self.do(script.Cancel, self.turn(age))

    @precondition(lambda self: self.model.machine.state not in ("ready", "done"))
    @rule()
    def abort(self) -> None:
        self.do(script.Abort)

    @precondition(lambda self: self.model.handlers)
    @rule(index=one_of(0, -1), choice=one_of("allow_once-1", None, "resist", "not on offer"))
    def act_as_handler(self, index: int, choice: str | None) -> None:
        request = list(self.model.handlers)[index]
        if choice == "resist":
            self.do(script.Resist, request)
        else:
            self.do(script.Decide, request, choice)

    @precondition(lambda self: any(turn.in_callback for turn in self.model.turns.values()))
    @rule(age=AGES, once=st.booleans())
    def release_callback(self, age: int, once: bool) -> None:
        self.do(script.Release, self.turn(age), once)

    @rule(ms=one_of(1, 50, 100, 200, 1000))
    def wait(self, ms: int) -> None:
        self.do_step(script.Wait(self.model.now + ms))

    @precondition(lambda self: self.model.deadlines())
    @rule(offset=one_of(0, -1, 1))
    def wait_for_a_deadline(self, offset: int) -> None:
        self.do_step(script.Wait(self.model.deadlines()[0][0] + offset))

    def finish_the_turn(self) -> None:
        self.receive(self.answer(0, {"result": {"stopReason": "end_turn"}}))

    def play_out(self) -> None:
        """End the turn by an answer or by its timers, since most evidence shows only then."""
        if self.model.machine.state == "prompting" and not self.model.deadlines():
            self.finish_the_turn()
        for _ in ("trigger", "grace", "drain"):
            if timers := self.model.deadlines():
                self.do_step(script.Wait(timers[0][0]))
