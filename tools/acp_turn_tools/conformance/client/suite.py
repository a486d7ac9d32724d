"""Runs the cases side by side, and plays again any whose timing the machine spoilt."""

import os
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace

import anyio
import click

from acp_turn.rpc.process import STDERR_FOLLOWS
from acp_turn.rpc.tasks import open_background
from acp_turn_tools.conformance.client import judge
from acp_turn_tools.conformance.client.adapter import AdapterFault
from acp_turn_tools.conformance.client.cases import Case
from acp_turn_tools.conformance.client.play import open_play
from acp_turn_tools.conformance.results import CaseResult
from acp_turn_tools.conformance.runner import Runner
from acp_turn_tools.signals import cancel_on_signal
from acp_turn_tools.terminal import printable

PULSE_S = 0.02
LONGEST_HARMLESS_STALL_S = 0.15  # well inside what the judge allows for lateness
MOST_PLAYS = 4


class Pulse:
    """Notes when the runner was kept from running. A client on this machine then was, too."""

    def __init__(self) -> None:
        self._stalls: list[tuple[float, float]] = []
        self._next_beat = anyio.current_time()

    async def beat(self) -> None:
        while True:
            self._next_beat = anyio.current_time() + PULSE_S
            await anyio.sleep_until(self._next_beat)
            if anyio.current_time() - self._next_beat > LONGEST_HARMLESS_STALL_S:
                self._stalls.append((self._next_beat, anyio.current_time()))

    def stalled(self, since: float, until: float) -> bool:
        return any(began < until and since < ended for began, ended in self._stalls)


@dataclass(frozen=True)
class Attempt:
    result: CaseResult
    is_spoilt: bool = False
    is_only_late: bool = False


async def run_cases(
    runner: Runner, cases: Mapping[str, Case], argv: Sequence[str], timeout: float, jobs: int
) -> None:
    await Suite(argv, timeout, jobs).run(runner, cases)


class Suite:
    def __init__(self, argv: Sequence[str], timeout: float, jobs: int) -> None:
        self._argv, self._timeout = argv, timeout
        self._playing = anyio.Semaphore(jobs)
        # Starting is what takes the processors, and that must not starve the cases under way.
        self._starting = anyio.Semaphore(os.cpu_count() or 1)
        self.pulse = Pulse()

    async def run(self, runner: Runner, cases: Mapping[str, Case]) -> None:
        """Add each result to the runner. Raises `AdapterFault` if the adapter gets no session."""
        shown: set[str] = set()

        async def run_case(name: str) -> None:
            async with self._playing:
                result = await self.decide(name, cases[name])
            note, _, stderr = result.note.partition(STDERR_FOLLOWS)
            runner.add(replace(result, note=note))
            if stderr and stderr not in shown:  # A crash tends to be the same in every case.
                shown.add(stderr)
                click.echo(printable(f"The adapter's stderr in {name} ends:{stderr}"), err=True)

        async with open_background() as background:
            with anyio.CancelScope() as whole:
                background.start(lambda: cancel_on_signal(whole))
                background.start(self.pulse.beat)
                features = await self._ask_for_features()
                async with anyio.create_task_group() as group:
                    for name in sorted(runner.selected, key=lambda name: -cases[name].ends_at):
                        if lacks := [each for each in cases[name].features if each not in features]:
                            note = f"It needs {', '.join(lacks)}."
                            runner.add(CaseResult(name, "skipped", note=note))
                        else:
                            group.start_soon(run_case, name)

    async def _ask_for_features(self) -> list[str]:
        async with open_play(self._argv, self._timeout) as play:
            features = await play.start("none")
            await play.close()
        return features

    async def decide(self, name: str, case: Case) -> CaseResult:
        """Play a case until its result can be trusted. The pulse must be beating."""
        late: CaseResult | None = None
        for _ in range(MOST_PLAYS):
            attempt = await self._attempt(name, case)
            if attempt.is_spoilt:
                continue
            if late and attempt.result.status == "passed":
                return _in_doubt(late, "Late once and then on time: the client, or the machine.")
            if late or not attempt.is_only_late:
                return attempt.result
            late = attempt.result  # The machine may have held up the client alone.
        note = f"The machine was too busy to keep its timing, in {MOST_PLAYS} tries."
        return _in_doubt(late or attempt.result, note)

    async def _attempt(self, name: str, case: Case) -> Attempt:
        play = None
        try:
            async with AsyncExitStack() as stack:
                async with self._starting:
                    opening = open_play(self._argv, self._timeout, case.quirk)
                    play = await stack.enter_async_context(opening)
                    await play.start(case.handler)
                await play.run(case)
                if not (slip := judge.first_slip(case, play)):
                    await play.close()
        except AdapterFault as fault:
            note = f"No verdict on the client: {fault}"
            return Attempt(CaseResult(name, "failed", note=note, frames=play.trace if play else ()))
        found = tuple(judge.findings(case, play, slip))
        seconds = play.ended - play.zero
        note = play.adapter.with_stderr("The case stops there") if play.overdue else ""
        result = CaseResult(name, "failed" if found else "passed", found, note, seconds, play.trace)
        depends_on_time = case.is_timed or slip is not None
        return Attempt(
            result,
            is_spoilt=depends_on_time and self.pulse.stalled(play.zero, play.ended),
            is_only_late=slip is not None and slip.is_late and len(found) == 1,
        )


def _in_doubt(result: CaseResult, note: str) -> CaseResult:
    findings = tuple(replace(each, level="unclear") for each in result.findings)
    return replace(result, status="not_exercised", findings=findings, note=note)
