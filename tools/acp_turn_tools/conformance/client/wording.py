"""What a client did wrong, and the finding that says so in the words of a version of ACP."""

from dataclasses import dataclass, replace
from typing import Any

from acp_turn_model.protocols import register
from acp_turn_tools.findings import Finding

CANCELLING = ("C-trigger", "C-abort")


@dataclass(frozen=True)
class ClientFinding(Finding):
    @property
    def sentence(self) -> str:
        return register(self.protocol)[self.rule].sentence

    def as_json(self) -> dict[str, Any]:
        return super().as_json() | {"sentence": self.sentence}

    def __str__(self) -> str:
        return f"{super().__str__()}\n  rule:    {self.sentence}"


@dataclass(frozen=True)
class Fault:
    rule: str
    seen: str
    allowed: str
    place: str = ""
    is_policy: bool = False  # even if its rule is a MUST

    def finding(self, agreed: int) -> Finding:
        """A client that falls back has agreed on v1, though the fallback is a rule of v2."""
        protocol = agreed if self.rule in register(agreed) else 2
        words = self.seen, self.allowed, self.place
        found = ClientFinding.of(self.rule, "client", *words, protocol=protocol)
        # The one MUST in these rules is reported as ACP-permission-cancelled. The rest is policy.
        is_policy = self.is_policy or self.rule in CANCELLING
        return replace(found, level="warning") if is_policy else found
