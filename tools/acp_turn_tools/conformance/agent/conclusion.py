"""What a case makes of what it saw, before the audit's judge adds to it."""

from dataclasses import dataclass
from typing import Self

from acp_turn_tools.findings import Finding


@dataclass(frozen=True)
class Conclusion:
    note: str = ""
    findings: tuple[Finding, ...] = ()
    # Rules that fail the case though ACP does not demand them. Such a fault loses the user's turn,
    # tells the user something untrue, or goes on working for nobody.
    fatal: frozenset[str] = frozenset()
    exercised: bool = True
    doubtful: bool = False  # Not proved wrong, but too suspect for the run to pass.
    skipped: bool = False
    died: bool = False

    @classmethod
    def failure(cls, *findings: Finding) -> Self:
        return cls(findings=findings, fatal=frozenset(each.rule for each in findings))

    @classmethod
    def doubt(cls, note: str, *findings: Finding) -> Self:
        return cls(note, findings, exercised=False, doubtful=True)

    @property
    def is_clean(self) -> bool:
        return self.exercised and not self.findings

    def __add__(self, later: Self) -> "Conclusion":
        """Of two parts of one case."""
        return Conclusion(
            f"{self.note} {later.note}".strip(),
            self.findings + later.findings,
            self.fatal | later.fatal,
            self.exercised and later.exercised,
            self.doubtful or later.doubtful,
        )
