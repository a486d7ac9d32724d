"""The options that both runners take, and what they do with each result.

@click.command()
@runner_options("test-client", {"a-case": "What it does."}, strict=True)
def command(runner: Runner, ...) -> None:
    runner.argv = subject
    for name in runner.selected:
        runner.add(CaseResult(name, ...))
    runner.finish()
"""

import functools
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NoReturn

import click

from acp_turn.rpc.framing import parse
from acp_turn.tracing.redaction import Redactor
from acp_turn.tracing.trace_file import TraceFile
from acp_turn_model.language.rules import require
from acp_turn_tools.conformance import known_failures, reports
from acp_turn_tools.conformance.results import CaseResult, SuiteResult
from acp_turn_tools.findings import Finding
from acp_turn_tools.protocol_option import protocol_option
from acp_turn_tools.terminal import BadInput, file_errors, one_line
from acp_turn_tools.traces.content_option import keep_content_option


@dataclass
class Runner:
    suite: str
    selected: list[str]
    known: known_failures.KnownFailures
    strict: bool  # whether a finding at the level `warning` fails its case
    traces: Path
    as_json: bool
    junit: Path | None
    keep_content: bool = False
    argv: Sequence[str] = ()  # the subject's command, which may hold a key
    patterns: Sequence[str] = ()  # as given to --case
    protocol: int = 1
    results: dict[str, CaseResult] = field(default_factory=dict)

    def add(self, result: CaseResult) -> None:
        """Take a finished case: fail it on its findings, keep its trace, excuse it, show it."""
        broken = {finding.rule for finding in result.findings if self._fails(finding, result)}
        if broken:
            result = replace(result, status="failed")
        if result.frames and (result.findings or result.status == "failed"):
            result = replace(result, trace=self._keep_trace(result))
        result = self._redacted(result)
        result = known_failures.apply(self.known, result, broken)
        self.results[result.name] = replace(result, frames=())
        click.echo(reports.case_as_text(result, max(map(len, self.selected))), err=self.as_json)

    def finish(self, inconclusive: str = "") -> NoReturn:
        """Write the reports, and exit. A run that left a case out, or tried none, never passes."""
        unrun = [name for name in self.selected if name not in self.results]
        for name in unrun:
            self.add(CaseResult(name, "not_exercised", note="The run ended before it did."))
        cases = tuple(self.results[name] for name in self.selected)
        if unrun:
            inconclusive = inconclusive or "The run did not finish."
        elif all(case.status in ("not_exercised", "skipped") for case in cases):
            inconclusive = inconclusive or "No case was exercised."
        redactor = Redactor(self.argv)
        report = SuiteResult(self.suite, redactor.command, cases, redactor.text(inconclusive))
        click.echo(reports.as_json(report) if self.as_json else f"\n{reports.summary(report)}")
        if self.junit:
            with file_errors():
                self.junit.write_bytes(reports.as_junit(report))
        sys.exit(0 if report.verdict == "passed" else 1)

    def _redacted(self, result: CaseResult) -> CaseResult:
        """A note or a finding may quote the subject, so it loses what a full trace would."""
        redactor = Redactor(self.argv)
        for _, sender, frame in result.frames:
            if message := parse(frame) if isinstance(frame, bytes) else frame:
                redactor.message(sender, message)  # It learns the secrets that were sent.
        findings = tuple(replace(each, seen=redactor.text(each.seen)) for each in result.findings)
        return replace(result, findings=findings, note=redactor.text(result.note))

    def _fails(self, finding: Finding, result: CaseResult) -> bool:
        warning_fails = self.strict or finding.rule in result.fatal
        return finding.level == "violation" or (finding.level == "warning" and warning_fails)

    def _keep_trace(self, result: CaseResult) -> Path | None:
        try:
            self.traces.mkdir(parents=True, exist_ok=True)
            path = self.traces / f"{result.name.replace('/', '-')}.jsonl"
            with TraceFile(path, keep_content=self.keep_content, argv=self.argv) as trace:
                for seconds, sender, frame in result.frames:
                    trace.write(sender, frame, seconds)
        except OSError as error:  # the findings are worth more than their trace
            click.echo(one_line(f"Cannot keep a trace in {self.traces}: {error}"), err=True)
            return None
        return trace.path


def select(cases: Mapping[str, str], patterns: Sequence[str]) -> list[str]:
    chosen = set() if patterns else set(cases)
    for pattern in patterns:
        if not (matches := [name for name in cases if fnmatchcase(name, pattern)]):
            try:
                require("case", pattern, cases)
            except ValueError as error:
                raise BadInput(f"--case: {error}") from error
        chosen.update(matches)
    return [name for name in cases if name in chosen]


def runner_options(
    suite: str,
    cases: Mapping[str, str],
    *,
    v2_cases: Mapping[str, str] | None = None,
    strict: bool = False,
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the shared options, and pass it a `Runner`. `cases` says what each does.

    With `v2_cases`, the command also takes `--protocol`.
    """
    cases_in = {1: cases, 2: v2_cases or {}}

    def list_cases(context: click.Context, _: click.Parameter, wanted: bool) -> None:
        if wanted:
            listed = cases_in[context.params.get("protocol", 1)]
            for name, about in listed.items():
                click.echo(f"{name:<{max(map(len, listed))}}  {about}")
            context.exit()

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        file = click.Path(dir_okay=False, path_type=Path)

        @click.option("--list", is_flag=True, expose_value=False,
                      callback=list_cases, help="List the cases, and exit.")  # fmt: skip
        @click.option("--case", "patterns", multiple=True, metavar="NAME",
                      help="Run only this case. Repeatable, and * matches anything.")  # fmt: skip
        @click.option("--known-failures", "known", type=file,
                      help="Cases that must fail, one a line.")  # fmt: skip
        @click.option("--traces", type=click.Path(file_okay=False, path_type=Path),
                      default="acp-turn-traces", show_default=True,
                      help="Where to keep the trace of each case with a finding.")  # fmt: skip
        @keep_content_option
        @click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
        @click.option("--junit", type=file, help="Also write the report as JUnit XML.")
        @functools.wraps(command)
        def with_runner(
            patterns: Sequence[str],
            known: Path | None,
            traces: Path,
            keep_content: bool,
            as_json: bool,
            junit: Path | None,
            protocol: int = 1,
            **others: Any,
        ) -> None:
            selected = select(cases_in[protocol], patterns)
            excused = known_failures.read(known, cases_in[protocol], protocol) if known else {}
            if junit:  # fail before the run, and leave no stale report if the run dies
                with file_errors():
                    junit.parent.mkdir(parents=True, exist_ok=True)
                    junit.write_bytes(b"")
            runner = Runner(suite, selected, excused, strict, traces, as_json, junit)
            runner.keep_content, runner.patterns, runner.protocol = keep_content, patterns, protocol
            command(runner, **others)

        # It is read ahead of the other options, because --list needs it.
        option = protocol_option("The version of ACP to test.", is_eager=True)
        return option(with_runner) if v2_cases else with_runner

    return decorate
