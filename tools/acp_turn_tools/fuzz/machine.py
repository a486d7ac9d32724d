"""What the two Hypothesis machines share. Each drives a port and the model in lockstep."""

import string
import sys
from collections.abc import Callable
from typing import Any

from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule

from acp_turn_model.timed import script
from acp_turn_model.timed.script import Json
from acp_turn_tools.fuzz.values import WRITE_MODES
from acp_turn_tools.lockstep.lockstep import Lockstep
from acp_turn_tools.lockstep.port import DrivenPort

HELD_BYTES = st.sampled_from([1, 2]) | st.integers(1, 200)


class InLockstep(RuleBasedStateMachine):
    """`open_port` and `open_model` both take the options that a script starts with."""

    lockstep: Lockstep
    model: Any
    port: DrivenPort | None = None
    pace = 0  # the milliseconds between inputs, so that what restarts a timer shows
    fixed_options: tuple[tuple[str, Any], ...] = ()  # those that all of its scripts start with

    def __init__(
        self, open_port: Callable[..., DrivenPort], open_model: Callable[..., Any]
    ) -> None:
        super().__init__()
        self._open_port, self._open_model = open_port, open_model

    def start(self, **options: Any) -> None:
        self.open(options | dict(self.fixed_options))

    def open(self, options: Json) -> None:
        self.model = self._open_model(**options)
        self.port = self._open_port(**options)
        self.lockstep = Lockstep(self.model, self.port)

    def do_step(self, step: Any) -> None:
        self.lockstep.apply(step)

    def do(self, kind: Callable[..., script.Input], *arguments: Any, **options: Any) -> None:
        self.do_step(kind(self.model.now + self.pace, *arguments, **options))

    def receive(self, *lines: Json | str, **options: Any) -> None:
        self.do(script.Receive, lines, **options)

    def cut_a_character(self, line: str) -> None:
        """Send a line up to the middle of its last wide character, where chance seldom cuts."""
        behind = len(line) - len(line.rstrip(string.printable))
        self.receive(line, held=behind + len("\n") + 1)

    def teardown(self) -> None:
        if self.port:
            with self.port:
                if sys.exception() is None:  # Hypothesis also comes here after a failure.
                    self.play_out()

    def play_out(self) -> None:
        raise NotImplementedError

    # An answer that is half read must not turn out to be for a prompt that was never written.
    @precondition(lambda self: not self.model.lines.held)
    @rule(mode=WRITE_MODES)
    def change_writes(self, mode: str) -> None:
        self.do(script.Writes, mode)

    @precondition(lambda self: self.model.lines.held and self.model.output_open)
    @rule(thirds=st.sampled_from([0, 1, 2]))
    def send_more_of_a_line(self, thirds: int) -> None:
        self.receive(held=self.model.lines.held * thirds // 3)

    # Little can happen after it, so it waits until something has.
    @precondition(lambda self: len(self.lockstep.story) > 25 and self.model.output_open)
    @rule()
    def end_output(self) -> None:
        self.do(script.EndOutput)
