"""What the audit and the conformance runners report."""

from dataclasses import dataclass
from typing import Any, Literal

from acp_turn.tracing.format import Sender
from acp_turn_model.language.rules import LEVEL_NAMES, require
from acp_turn_model.protocols import register
from acp_turn_tools.terminal import one_line

Severity = Literal["violation", "warning", "unclear"]


@dataclass(frozen=True)
class Finding:
    rule: str  # an id in the specification of this `protocol`
    side: Sender
    level: Severity
    seen: str
    allowed: str
    place: str = ""  # such as "line 12", or the name of a case
    protocol: int = 1

    def __post_init__(self) -> None:
        require("rule", self.rule, register(self.protocol))

    @classmethod
    def of(
        cls,
        rule: str,
        side: Sender,
        seen: str,
        allowed: str,
        place: str = "",
        *,
        certain: bool = True,
        protocol: int = 1,
    ) -> "Finding":
        """A finding at the rule's own level: only an ACP MUST makes a violation."""
        require("rule", rule, register(protocol))
        level: Severity = "violation" if register(protocol)[rule].level == "must" else "warning"
        return cls(rule, side, level if certain else "unclear", seen, allowed, place, protocol)

    @property
    def rule_level(self) -> str:
        """A warning under a MUST is for a part of that rule which is our policy."""
        level = register(self.protocol)[self.rule].level
        return LEVEL_NAMES["policy" if (level, self.level) == ("must", "warning") else level]

    def as_json(self) -> dict[str, Any]:
        return vars(self) | {"rule_level": self.rule_level}

    def __str__(self) -> str:
        place = f"{one_line(self.place)}: " if self.place else ""
        return (
            f"{place}{self.level}: {self.rule} ({self.rule_level}, {self.side})\n"
            f"  seen:    {one_line(self.seen)}\n"
            f"  allowed: {one_line(self.allowed)}"
        )
