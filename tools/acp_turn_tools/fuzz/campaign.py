"""One run of `acp-turn fuzz`: the vectors, then random scripts, then the shrinking of a failure."""

import sys
import time
from collections.abc import Iterable
from typing import Any, get_args

import click

from acp_turn_model.language.rules import require
from acp_turn_model.timed.machine import NoRule
from acp_turn_tools.fuzz.pipe import DriverFault, Pipe
from acp_turn_tools.fuzz.report import RANDOM_SCRIPTS, FuzzResult
from acp_turn_tools.fuzz.search import Search
from acp_turn_tools.fuzz.shrink import shrink
from acp_turn_tools.fuzz.sides import Side
from acp_turn_tools.fuzz.subject import Failure, Subject
from acp_turn_tools.terminal import BadInput
from acp_turn_tools.vectors.schema import VersionFeature


class Progress:
    """One line on stderr, which a terminal redraws. A log gets it every few seconds."""

    def __init__(self) -> None:
        self._redraws = sys.stderr.isatty()
        self._shown_at = time.monotonic()

    def show(self, text: str) -> None:
        if time.monotonic() - self._shown_at > (0.1 if self._redraws else 5):
            self._shown_at = time.monotonic()
            click.echo(f"\r\x1b[K{text}" if self._redraws else text, nl=not self._redraws, err=True)

    def clear(self) -> None:
        if self._redraws:
            click.echo("\r\x1b[K", nl=False, err=True)


class Campaign:
    """Each stage writes into the report as it goes, so an interrupt loses nothing."""

    def __init__(self, side: Side, pipe: Pipe, report: FuzzResult, progress: Progress) -> None:
        try:
            features = pipe.launch()
            for feature in features:
                require("feature", feature, side.features.union(get_args(VersionFeature)))
        except DriverFault as fault:
            log = f"\nIts stderr ends:\n{pipe.log()}" if pipe.log() else ""
            raise BadInput(f"At `hello`, the driver {fault}.{log}") from fault
        except ValueError as error:
            raise BadInput(f"In the driver's reply to `hello`: {error}") from error
        if report.protocol == 2 and "v2" not in features:
            raise BadInput(
                "The driver does not declare the feature `v2` in its reply to `hello`, so it "
                "cannot be tested on ACP v2. If its port speaks v2, add the feature."
            )
        self._subject = Subject(side, pipe, frozenset(features), report.protocol)
        self._report, self._progress = report, progress
        wanted = side.features.union(get_args(VersionFeature) if report.protocol == 2 else ())
        report.lacking = sorted(wanted - self._subject.features)

    def play(self, cases: Iterable[Any]) -> None:
        subject, report = self._subject, self._report
        for case in cases:
            self._progress.show(f"Vectors: {len(report.vectors)} played")
            if not subject.features.issuperset(case.features):
                report.vectors[case.name] = "skipped"
            elif failure := self._failure_on(case):
                report.vectors[case.name] = "failed"
                report.failure, report.failed_in = failure, case.name
                return
            else:
                report.vectors[case.name] = "passed"

    def _failure_on(self, case: Any) -> Failure | None:
        try:
            return self._subject.failure_on(self._subject.side.script_of(case))
        except NoRule as error:
            raise BadInput(f"The case {case.name} cannot be played: {error}.") from error

    def search(self, scripts: int | None, seconds: float | None) -> None:
        report = self._report

        def count(inputs: int) -> None:
            report.scripts += 1
            report.inputs += inputs
            total = f" of {scripts}" if scripts else ""
            self._progress.show(f"Random scripts: {report.scripts}{total} passed")

        try:
            Search(self._subject, count).run(report.seed, scripts, seconds)
        except Failure as failure:
            report.failure, report.failed_in = failure, RANDOM_SCRIPTS

    def shrink(self) -> None:
        def keep(failure: Failure) -> None:
            self._report.failure = failure
            self._progress.show(f"Shrinking: {len(failure.script.inputs)} inputs")

        if self._report.failure:
            shrink(self._subject, self._report.failure, keep)
