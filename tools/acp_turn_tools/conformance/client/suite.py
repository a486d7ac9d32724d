"""Runs the cases side by side, and plays again any whose timing the machine spoilt."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace

import anyio
import click

from acp_turn.rpc.process import STDERR_FOLLOWS
from acp_turn.rpc.tasks import open_background
from acp_turn_tools.conformance.client import acp_only, connection, judge
from acp_turn_tools.conformance.client.acp_only import WireCase
from acp_turn_tools.conformance.client.adapter import AdapterFault
from acp_turn_tools.conformance.client.case import EXTRAS, Case
from acp_turn_tools.conformance.client.dialogues import SERVED, Dialogue, play_dialogue
from acp_turn_tools.conformance.client.outcomes import unknown_keys
from acp_turn_tools.conformance.client.play import Play, open_play
from acp_turn_tools.conformance.client.wording import Fault
from acp_turn_tools.conformance.results import FAILING, CaseResult, Status
from acp_turn_tools.conformance.runner import Runner
from acp_turn_tools.signals import cancel_on_signal
from acp_turn_tools.terminal import printable
from acp_turn_tools.vectors.difference import quote

PULSE_S = 0.02
LONGEST_HARMLESS_STALL_S = 0.15  # well inside what the judge allows for lateness
LONGEST_HARMLESS_WAIT_S = 1  # for a processor, in a case where only the order of events counts
MOST_PLAYS = 5
LATE_ONCE = "Late once, and then on time twice."
LACKS_V2 = (
    'the adapter does not declare the feature "v2", so --protocol 2 has nothing to test. '
    "docs/test-client.md says what it takes"
)

AnyCase = Case | WireCase | Dialogue
# A random case can be made only once the adapter has said which features it has.
MakeCase = Callable[[list[str]], AnyCase]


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


class Suite:
    def __init__(self, argv: Sequence[str], timeout: float, jobs: int, protocol: int = 1) -> None:
        self._argv, self._timeout, self._protocol = argv, timeout, protocol
        self._shown: set[str] = set()
        self._playing = anyio.Semaphore(jobs)
        # Starting is what takes the processors, and that must not starve the cases under way.
        self._starting = anyio.Semaphore(os.cpu_count() or 1)
        self.pulse = Pulse()

    async def run(self, runner: Runner, makers: Mapping[str, MakeCase], fail_fast: bool) -> None:
        """Add each result to the runner. Raises `AdapterFault` if the adapter gets no session."""

        async def run_case(name: str, case: AnyCase) -> None:
            async with self._playing:
                result = await self.decide(name, case)
            note, _, stderr = result.note.partition(STDERR_FOLLOWS)
            runner.add(replace(result, note=note))
            if stderr:
                self._say_once(stderr, f"The adapter's stderr in {name} ends:{stderr}")
            if fail_fast and runner.results[name].status in FAILING:
                runner.selected = [each for each in runner.selected if each in runner.results]
                whole.cancel()

        async with open_background() as background:
            with anyio.CancelScope() as whole:
                background.start(lambda: cancel_on_signal(whole))
                features = await self._ask_for_features()
                cases = {name: makers[name](features) for name in runner.selected}
                if relevant := {
                    name: case for name, case in cases.items() if _applies(case, features)
                }:
                    cases, runner.selected = relevant, list(relevant)
                background.start(self.pulse.beat)
                # The longest go first to end the run soonest, and last to fail soonest.
                order = sorted(cases, key=lambda name: _length(cases[name]), reverse=not fail_fast)
                async with anyio.create_task_group() as group:
                    for name in order:
                        case = cases[name]
                        if lacks := [each for each in case.features if each not in features]:
                            note = f"It needs {', '.join(lacks)}."
                            runner.add(CaseResult(name, "skipped", note=note))
                        else:
                            group.start_soon(run_case, name, case)

    def _say_once(self, about: str, message: str) -> None:
        """A crash or a misspelt key tends to be the same in every case."""
        if about not in self._shown:
            self._shown.add(about)
            click.echo(printable(message), err=True)

    async def _ask_for_features(self) -> list[str]:
        async with open_play(self._argv, self._timeout, protocol=self._protocol) as play:
            features = await play.start("none")
            await play.close()
        if self._protocol == 2:
            if "v2" not in features:
                raise AdapterFault(LACKS_V2)
            if (offered := [each.get("protocolVersion") for each in play.agent.offers]) != [2]:
                raise AdapterFault(
                    f"the adapter declares v2, but its client offered the versions {quote(offered)}"
                    ' to an agent of v2. It must offer 2 if `start` has "protocol": 2'
                )
        return features

    async def decide(self, name: str, case: AnyCase) -> CaseResult:
        """Play a case until its result can be trusted. The pulse must be beating."""
        late: CaseResult | None = None
        was_on_time = False  # since it was late
        for _ in range(MOST_PLAYS):
            attempt = await self._attempt(name, case)
            if attempt.is_spoilt:
                continue
            if late and attempt.result.status == "passed":
                if was_on_time:
                    return replace(attempt.result, note=LATE_ONCE)
                was_on_time = True
            elif was_on_time and attempt.is_only_late:
                return _in_doubt(late or attempt.result, "Late, on time and late again.")
            elif late or not attempt.is_only_late:
                return attempt.result
            else:
                late = attempt.result  # The machine may have held up the client alone.
        note = f"The machine was too busy to keep its timing, in {MOST_PLAYS} tries."
        return _in_doubt(late or attempt.result, note)

    async def _attempt(self, name: str, case: AnyCase) -> Attempt:
        play = None
        try:
            async with AsyncExitStack() as stack:
                async with self._starting:
                    quirk = case.quirk if isinstance(case, Case) else "none"
                    play = await stack.enter_async_context(
                        open_play(self._argv, self._timeout, quirk, self._protocol)
                    )
                    if isinstance(case, WireCase):
                        await play.start("waits")
                    elif isinstance(case, Dialogue):
                        serves = (
                            {"serves": SERVED[self._protocol]} if "serves" in case.features else {}
                        )
                        await play.start("none", case.caps, **serves)
                    elif not case.bad_handshake:
                        await play.start_case(case)
                if isinstance(case, WireCase):
                    return await self._play_on_the_wire(name, case, play)
                if isinstance(case, Dialogue):
                    found = await play_dialogue(case, play)
                    is_spoilt = bool(found) and (
                        self.pulse.stalled(play.zero, play.ended)
                        or await _was_starved(play, has_races=True)
                    )
                    return Attempt(_result(name, play, found), is_spoilt)
                if case.bad_handshake:
                    await play.start_badly(case.bad_handshake, case.vector.caps)
                    found = [*connection.accepted_handshake(case, play)]
                    is_spoilt = bool(found) and await _was_starved(play, has_races=False)
                    return Attempt(_result(name, play, found), is_spoilt)
                return await self._play(name, case, play)
        except AdapterFault as fault:
            if play and isinstance(case, Case) and _failed_to_fall_back(case, play):
                found = [connection.failed_fallback(case, play)]
                return Attempt(_result(name, play, found, str(fault)))
            note = f"No verdict on the client: {fault}"
            result = CaseResult(name, "failed", note=note, frames=play.trace if play else ())
            if play is None or not play.lost_patience:
                return Attempt(result)
            was_stalled = self.pulse.stalled(play.zero, anyio.current_time())
            return Attempt(result, was_stalled or await _was_starved(play, has_races=False))

    async def _play(self, name: str, case: Case, play: Play) -> Attempt:
        await play.run(case)
        if not (slip := judge.first_slip(case, play)):
            await play.close(
                by_killing=case.closing == "killed", at_once="P-close-waits" in case.shows
            )
        found, notes = judge.faults(case, play, slip), unknown_keys(play)
        for note in notes:
            self._say_once(note, note)
        if play.overdue:
            notes.append(play.adapter.with_stderr("The case stops there"))
        has_races = case.is_timed or case.has_races or case.quirk == "stubborn"
        depends_on_time = case.is_timed or (
            bool(found) and (has_races or play.lost_patience or bool(slip))
        )
        is_late = slip is not None and slip.is_late
        # A long prompt takes many turns of both processes to pass, and its deadlines wait for that.
        was_told_late = is_late and play.lag > LONGEST_HARMLESS_STALL_S
        was_stalled = depends_on_time and self.pulse.stalled(play.zero, play.ended)
        was_starved = bool(found) and await _was_starved(play, has_races=has_races)
        return Attempt(
            _result(name, play, found, " ".join(notes) if found else ""),
            is_spoilt=was_stalled or was_told_late or was_starved,
            is_only_late=is_late and len(found) == 1,
        )

    async def _play_on_the_wire(self, name: str, case: WireCase, play: Play) -> Attempt:
        try:
            found = await acp_only.play_on_the_wire(case, play)
        except acp_only.NoCancel:
            note = "The client sent no session/cancel."
            return Attempt(CaseResult(name, "not_exercised", note=note))
        is_spoilt = bool(found) and (
            self.pulse.stalled(play.zero, play.ended) or await _was_starved(play, has_races=False)
        )
        return Attempt(_result(name, play, found), is_spoilt)


async def _was_starved(play: Play, *, has_races: bool) -> bool:
    """Whether the client's wait for a processor can account for a fault."""
    if has_races:
        return await play.starved() > LONGEST_HARMLESS_STALL_S
    return play.lost_patience and await play.starved() > LONGEST_HARMLESS_WAIT_S


def _failed_to_fall_back(case: Case, play: Play) -> bool:
    return case.vector.falls_back and bool(play.agent.offers) and play.adapter.features is None


def _applies(case: AnyCase, features: list[str]) -> bool:
    return not isinstance(case, Dialogue) or {*case.features} & {*EXTRAS} <= {*features}


def _length(case: AnyCase) -> int:
    return case.ends_at if isinstance(case, Case) else 0


def _result(name: str, play: Play, found: list[Fault], note: str = "") -> CaseResult:
    status: Status = "failed" if found else "passed"
    findings = tuple(each.finding(play.agent.agreed) for each in found)
    return CaseResult(name, status, findings, note, play.ended - play.zero, play.trace)


def _in_doubt(result: CaseResult, note: str) -> CaseResult:
    findings = tuple(replace(each, level="unclear") for each in result.findings)
    return replace(result, status="not_exercised", findings=findings, note=note)
