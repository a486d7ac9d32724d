"""Runs a Hypothesis machine against a driver, until it fails or the budget is spent."""

import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from itertools import cycle
from math import inf
from typing import Any

from hypothesis import HealthCheck, Phase, Verbosity, seed, settings
from hypothesis.configuration import set_hypothesis_home_dir
from hypothesis.errors import FlakyStrategyDefinition
from hypothesis.stateful import run_state_machine_as_test

from acp_turn_model.timed.script import Json
from acp_turn_tools.fuzz.machine import InLockstep
from acp_turn_tools.fuzz.subject import Play, Subject

MOST_STEPS = 25  # of a machine, in one script

# After its first ten scripts, Hypothesis spends most of a run on near copies of earlier ones.
# Many short runs give more different scripts for the same time.
SCRIPTS_IN_A_RUN = 10
RUNS_FOR_EACH_FALLBACK = 9


class Spent(BaseException):
    """Like a `Failure`, it passes through Hypothesis."""


class Search:
    def __init__(self, subject: Subject, on_script: Callable[[int], None]) -> None:
        """`on_script` gets the number of inputs of each script that passes."""
        self._passed: set[int] = set()  # the hash of each script, so that a repeat does not count
        self._subject, self._on_script = subject, on_script

    def run(self, random_seed: int, scripts: int | None, seconds: float | None) -> None:
        """Raises the first `Failure`."""
        search, subject = self, self._subject
        deadline = time.monotonic() + (seconds or inf)

        def on_the_subject(kind: type[InLockstep]) -> Any:
            class Machine(kind):  # type: ignore[valid-type,misc]
                def __init__(self) -> None:
                    super().__init__(open_port=None)

                def open(self, options: Json) -> None:
                    if len(search._passed) == scripts or time.monotonic() > deadline:
                        raise Spent
                    self.lockstep = Play(subject, options)
                    self.model, self.port = self.lockstep.model, self.lockstep.reference

                def play_out(self) -> None:
                    super().play_out()
                    search._count(self.lockstep)

            return Machine

        machines = cycle(map(on_the_subject, self._machines()))
        chosen = settings(
            max_examples=SCRIPTS_IN_A_RUN,
            stateful_step_count=MOST_STEPS,
            database=None,
            deadline=None,
            derandomize=False,
            phases=[Phase.generate],
            verbosity=Verbosity.quiet,
            suppress_health_check=list(HealthCheck),
        )
        with tempfile.TemporaryDirectory() as home, suppress(Spent):
            set_hypothesis_home_dir(home)  # It would litter the user's directory.
            try:
                for number, machine in enumerate(machines):
                    seeded = seed(f"{random_seed}/{number}")(machine)
                    run_state_machine_as_test(seeded, settings=chosen)
            except FlakyStrategyDefinition as error:
                # We left at a point from which an earlier script went on. The reason is behind it.
                raise (error.__context__ or error) from None
            finally:
                set_hypothesis_home_dir(None)

    def _machines(self) -> list[type[InLockstep]]:
        """They take turns, a run each."""
        subject = self._subject
        machine = subject.side.machines[subject.protocol]
        if subject.protocol == 2 and "fallback" in subject.features:
            return [*[machine] * RUNS_FOR_EACH_FALLBACK, subject.side.fallback_machine]
        return [machine]

    def _count(self, play: Play) -> None:
        if (key := hash(repr(play.script))) not in self._passed:
            self._passed.add(key)
            self._on_script(len(play.script.inputs))
