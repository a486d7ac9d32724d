"""What came of each case, and of a whole run."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

from acp_turn.tracing.format import Sender
from acp_turn_tools.findings import Finding

Status = Literal[
    "passed",
    "warned",  # passed, with findings that do not fail it
    "failed",
    "not_exercised",  # the case ran, but its situation never arose or the wire could not tell
    "skipped",  # the subject says that it lacks the feature
    "known_failure",  # failed, as the known-failures file says
    "unexpected_pass",  # passed, though the known-failures file lists it
]
PASSING: tuple[Status, ...] = ("passed", "warned")
FAILING: tuple[Status, ...] = ("failed", "unexpected_pass")

# Seconds since the case began, who wrote it, and a message or a line as it was on the wire.
Frame = tuple[float, Sender, dict[str, Any] | bytes]


@dataclass(frozen=True)
class CaseResult:
    name: str
    status: Status
    findings: tuple[Finding, ...] = ()
    note: str = ""  # what was measured, or why the case did not run
    seconds: float = 0.0
    frames: tuple[Frame, ...] = field(default=(), repr=False)
    trace: Path | None = None  # where the runner saved the frames
    fatal: frozenset[str] = frozenset()  # rules whose warnings fail it even if not strict
    died: bool = False  # the subject's process ended under it


@dataclass(frozen=True)
class SuiteResult:
    suite: str
    subject: str
    cases: tuple[CaseResult, ...]
    inconclusive: str = ""  # why the run shows nothing, even if no case failed

    @property
    def verdict(self) -> Literal["passed", "failed", "inconclusive"]:
        if any(case.status in FAILING for case in self.cases):
            return "failed"
        return "inconclusive" if self.inconclusive else "passed"

    @property
    def counts(self) -> dict[Status, int]:
        counts = Counter(case.status for case in self.cases)
        return {status: counts[status] for status in get_args(Status)}
