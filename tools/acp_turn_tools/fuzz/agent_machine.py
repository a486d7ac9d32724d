"""The Hypothesis state machine that makes up scripts for the agent."""

from collections.abc import Callable
from typing import Any

from hypothesis import strategies as st
from hypothesis.stateful import initialize, precondition, rule

from acp_turn_model.timed import agent_script, script
from acp_turn_model.timed import frames as f
from acp_turn_model.timed.agent import TimedAgent
from acp_turn_model.timed.script import Json
from acp_turn_model.timed.versions import agent_model
from acp_turn_tools.fuzz.machine import HELD_BYTES, InLockstep
from acp_turn_tools.fuzz.values import (
    AGES,
    BAD_BYTES,
    BAD_LINES,
    CAUSES,
    JUNK,
    SESSIONS,
    TOOL_UPDATES,
    WIDE_TEXTS,
    damaged,
    one_of,
    opaque,
    raw,
)
from acp_turn_tools.lockstep.port import DrivenPort

# Ids that collide with the agent's own, with each other, or only in a careless comparison.
IDS = one_of(0, 1, "1", 1.0, "", None)
METHODS = one_of(
    "session/prompt", "session/cancel", "session/close", "$/cancel_request", "session/new",
    "initialize", "session/load", "session/update", "_example/unknown",
)  # fmt: skip
PARAMS = st.fixed_dictionaries(
    {},
    optional={
        "sessionId": SESSIONS | JUNK,
        "prompt": one_of([], [f.text("go"), {"type": "image"}]) | JUNK,
        "requestId": IDS | JUNK,
        "cwd": st.just("/") | JUNK,
        "mcpServers": JUNK,
    },
)
ODD_CALLS = st.fixed_dictionaries(
    {"jsonrpc": one_of("2.0", "2.0", "2.0", "1.0", 2), "method": METHODS | JUNK},
    optional={"id": IDS | JUNK, "params": PARAMS | JUNK},
)
DAMAGED_CALLS = damaged(one_of(f.prompt(0), f.cancel(), f.cancel_request(f.prompt_id(1))))
RESPONSES = one_of(
    {"result": {"outcome": {"outcome": "cancelled"}}},
    {"error": {"code": f.INTERNAL_ERROR, "message": "No."}},
    {"result": None, "error": None},
    {"result": {}, "error": "no"},
    {},
)
UPDATES = (st.just(f.say("a")) | TOOL_UPDATES).map(lambda frame: frame["params"]["update"])
ODD_UPDATES = st.fixed_dictionaries(
    {},
    optional={
        "sessionUpdate": one_of("tool_call", "tool_call_update", "plan") | JUNK,
        "toolCallId": st.just("t1") | JUNK,
        "status": one_of("completed", "paused") | JUNK,
    },
)


class AgentMachine(InLockstep):
    model: TimedAgent
    prompts = 0

    def __init__(
        self,
        open_port: Callable[..., DrivenPort],
        open_model: Callable[..., TimedAgent] = agent_model,
    ) -> None:
        super().__init__(open_port, open_model)

    @initialize(
        limits=st.fixed_dictionaries(
            {},
            optional={
                "max_total_turns": one_of(2, 0, 1, 4),
                "max_total_tokens": one_of(30, 0, 60),
                "token_budget": one_of(10, 0, 20),
                "max_depth": one_of(1, 0, 2),
            },
        ),
        set_up=one_of("plain", "plain", "plain", "token_usage", "token_usage", "none"),
        at_once=one_of(True, True, True, False),
        pace=one_of(0, 0, 500),
    )
    def serve(self, limits: Json, set_up: str, at_once: bool, pace: int) -> None:
        self.start(limits=limits, set_up=set_up)
        self.pace = pace
        if at_once:
            self.prompt()

    def prompt(self, *behind: Json) -> None:
        self.prompts += 1
        self.receive(f.prompt(self.prompts), *behind)

    def turn(self, age: int) -> int:
        return max(1, len(self.model.turns) - age)

    @rule(behind=one_of((), (), (f.cancel(),)))
    def send_prompt(self, behind: tuple[Json, ...]) -> None:
        self.prompt(*behind)

    @rule(session=SESSIONS)
    def send_cancel(self, session: str) -> None:
        self.receive(f.cancel(session))

    @rule(age=AGES)
    def cancel_a_request(self, age: int) -> None:
        self.receive(f.cancel_request(f.prompt_id(self.prompts - age)))

    @precondition(lambda self: self.model.requests)
    @rule(age=AGES, members=RESPONSES)
    def reply(self, age: int, members: Json) -> None:
        id = f.request_id(self.model.requests - age)
        self.receive({"jsonrpc": "2.0", "id": id, **members})

    @precondition(lambda self: self.model.requests)
    @rule(age=AGES)
    def give_up(self, age: int) -> None:
        self.do(agent_script.GiveUp, f.request_id(self.model.requests - age))

    @rule(id=IDS, named=IDS | JUNK)
    def use_colliding_ids(self, id: Any, named: Any) -> None:
        self.receive(f.prompt(0) | {"id": id}, f.cancel_request(named))

    @rule(lines=st.lists(opaque(ODD_CALLS | DAMAGED_CALLS | BAD_LINES), min_size=1, max_size=3))
    def send_odd_lines(self, lines: list[Json | str]) -> None:
        self.receive(*lines)

    @rule(text=BAD_BYTES)
    def send_bad_bytes(self, text: str) -> None:
        self.receive(raw(f.request(text, "_example/unknown")), encoding="latin-1")

    @rule(id=WIDE_TEXTS)
    def send_part_of_a_character(self, id: str) -> None:
        self.cut_a_character(raw(f.request(id, "_example/unknown")))

    @rule(id=WIDE_TEXTS, method=METHODS, held=HELD_BYTES)
    def send_part_of_a_line(self, id: Any, method: str, held: int) -> None:
        call = f.prompt(0) | {"id": id, "method": method}
        self.receive(f.cancel() if method == "session/cancel" else raw(call), held=held)

    @precondition(lambda self: self.model.machine.state == "answered")
    @rule()
    def send_the_next_prompt(self) -> None:
        self.prompt()

    # No turn can start after it, so it waits until one has.
    @precondition(lambda self: len(self.lockstep.story) > 10)
    @rule(session=SESSIONS)
    def close_a_session(self, session: str) -> None:
        self.receive(f.close("close", session))

    @precondition(lambda self: "grace" in self.model.timers)
    @rule(offset=one_of(0, -1, 1))
    def wait_for_the_grace(self, offset: int) -> None:
        self.do_step(script.Wait(self.model.timers["grace"] + offset))

    # The last 0.25 s belong to the close of the connection, where a write may or may not get out.
    @precondition(lambda self: "last_write" in self.model.timers)
    @rule(offset=one_of(0, -251))
    def wait_for_the_last_write(self, offset: int) -> None:
        self.do_step(script.Wait(self.model.timers["last_write"] + offset))

    @precondition(lambda self: self.model.turns)
    @rule(age=AGES, update=opaque(UPDATES | ODD_UPDATES))
    def emit(self, age: int, update: Json) -> None:
        self.do(agent_script.Emit, self.turn(age), update)

    @precondition(lambda self: self.model.turns)
    @rule(age=AGES)
    def ask(self, age: int) -> None:
        self.do(agent_script.Ask, self.turn(age))

    @precondition(lambda self: self.model.engine_runs)
    @rule(
        tokens=one_of((20, 10), (0, 0), (20, 9), (0, 1), (40, 20)),
        parts=one_of((), (3, 2, 1), (0,)),
        goes_on=st.booleans(),
    )
    def spend(self, tokens: tuple[int, int], parts: tuple[int, ...], goes_on: bool) -> None:
        self.do(agent_script.Spend, *tokens, *parts, goes_on=goes_on)

    @precondition(lambda self: self.model.engine_runs and len(self.model.turn.engine.workers) < 4)
    @rule()
    def delegate(self) -> None:
        self.do(agent_script.Delegate)

    @precondition(lambda self: self.model.engine_runs)
    @rule(cause=CAUSES)
    def stop(self, cause: str) -> None:
        self.do(agent_script.Stop, cause)

    def play_out(self) -> None:
        """Stop the engine, since its usage and its open tool calls show only then."""
        for _ in range(len(self.model.turn.engine.workers) if self.model.turns else 0):
            self.do(agent_script.Stop, "done")
