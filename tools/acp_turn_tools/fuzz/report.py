"""What came of a run, as text, as JSON and as JUnit XML."""

import json
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

from acp_turn_model.protocols import register
from acp_turn_tools.conformance import reports
from acp_turn_tools.conformance.results import CaseResult, Status, SuiteResult
from acp_turn_tools.findings import Finding
from acp_turn_tools.fuzz.subject import Failure
from acp_turn_tools.terminal import one_line, printable

RANDOM_SCRIPTS = "random-scripts"


@dataclass
class FuzzResult:
    side: str
    driver: str
    seed: int
    protocol: int = 1
    lacking: list[str] = field(default_factory=list)  # features
    vectors: dict[str, Status] = field(default_factory=dict)
    scripts: int = 0  # random ones that passed
    inputs: int = 0  # in those
    seconds: float = 0
    failure: Failure | None = None
    failed_in: str = ""  # a vector's name, or RANDOM_SCRIPTS
    saved: Path | None = None
    inconclusive: str = ""

    @property
    def verdict(self) -> str:
        return "failed" if self.failure else "inconclusive" if self.inconclusive else "passed"

    def count(self, status: Status) -> int:
        return sum(each == status for each in self.vectors.values())

    @property
    def summary(self) -> str:
        counts = f"{self.count('passed')} vectors and {self.scripts} random scripts"
        counts += " of ACP v2" if self.protocol == 2 else ""
        lines = [
            f"{self.verdict.capitalize()}{' after' if self.failure else ':'} {counts}, "
            f"with seed {self.seed}, in {self.seconds:.1f} s. {self.inconclusive}".rstrip()
        ]
        if self.lacking:
            lacking = ", ".join(self.lacking)
            lines += [f"Not declared, so not tested: {lacking} ({self.count('skipped')} vectors)."]
        return "\n".join(lines)

    def as_text(self) -> str:
        return "\n\n".join([*self._paragraphs(), self.summary])

    def as_json(self) -> str:
        failure = self.failure and {
            "found_in": self.failed_in,
            "options": self.failure.script.options,
            "inputs": [{"do": step.do} | vars(step) for step in self.failure.script.inputs],
            "story": self.failure.story,
            "finding": (finding := self.failure.finding)
            and finding.as_json() | {"sentence": _sentence(finding)},
            "driver_fault": self.failure.fault or None,
            "stderr": self.failure.log,
            "saved": self.saved and str(self.saved),
        }
        return json.dumps(
            {
                "suite": f"fuzz {self.side}",
                "subject": self.driver,
                "verdict": self.verdict,
                "summary": self.summary,
                "protocol": self.protocol,
                "seed": self.seed,
                "features_lacking": self.lacking,
                "vectors": {each: self.count(each) for each in ("passed", "skipped", "failed")},
                "scripts": self.scripts,
                "inputs": self.inputs,
                "seconds": round(self.seconds, 3),
                "failure": failure,
            }
        )

    def as_junit(self) -> bytes:
        cases = {name: CaseResult(name, status) for name, status in self.vectors.items()}
        if self.scripts:
            note = f"{self.scripts} scripts, with seed {self.seed}"
            cases[RANDOM_SCRIPTS] = CaseResult(RANDOM_SCRIPTS, "passed", note=note)
        if self.failure:
            findings = tuple(filter(None, [self.failure.finding]))
            story = " | ".join(" ".join(line.split()) for line in self.failure.story)
            note = f"{self.failure.fault or _sentence(findings[0])} Story: {story}"
            name = self.failed_in
            cases[name] = CaseResult(name, "failed", findings, note, trace=self.saved)
        suite = f"fuzz {self.side}"
        whole = SuiteResult(suite, self.driver, tuple(cases.values()), self.inconclusive)
        return reports.as_junit(whole)

    def _paragraphs(self) -> list[str]:
        if not (failure := self.failure):
            return []
        source = "A random script" if self.failed_in == RANDOM_SCRIPTS else self.failed_in
        heading = f"{source} fails. It starts with {json.dumps(failure.script.options)}:"
        paragraphs = ["\n".join(map(one_line, [heading, *failure.story]))]
        if finding := failure.finding:
            paragraphs += [f"{finding}\n  rule:    {_sentence(finding)}"]
        else:
            paragraphs += [one_line(failure.fault)]
        if failure.log:
            paragraphs += [f"Its stderr ends:\n{textwrap.indent(printable(failure.log), '  ')}"]
        if self.saved:
            paragraphs += [one_line(f"Saved. To play it again, add: --replay {self.saved}")]
        return paragraphs


def _sentence(finding: Finding) -> str:
    return register(finding.protocol)[finding.rule].sentence
