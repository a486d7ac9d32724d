"""A finding against a client, with the sentence of its rule."""

from dataclasses import dataclass, replace
from typing import Any

from acp_turn_model.v1.register import sentence
from acp_turn_tools.findings import Finding

CANCELLING = ("C-trigger", "C-abort")


@dataclass(frozen=True)
class ClientFinding(Finding):
    def as_json(self) -> dict[str, Any]:
        return super().as_json() | {"sentence": sentence(self.rule)}

    def __str__(self) -> str:
        return f"{super().__str__()}\n  rule:    {sentence(self.rule)}"


def finding(rule: str, seen: str, allowed: str, place: str = "") -> Finding:
    found = ClientFinding.of(rule, "client", seen, allowed, place)
    # The one MUST in these rules is reported as ACP-permission-cancelled. The rest is policy.
    return replace(found, level="warning") if rule in CANCELLING else found
