"""Designs and bounds that several tests share."""

from acp_turn_model.language.spec import Bounds
from acp_turn_model.protocols import load_design

ONE_TURN = Bounds(turns=1, slots=1)
SMALLEST = Bounds(turns=1, tools=0, permissions=0, slots=1)

REJECTED = {
    "hard-cancel": "one-cancel",
    "wall-only": "one-cancel",
    "coupled-supervisor": "grace-kept",
    "collect-after-disconnect": "evidence-kept",
    "long-grace": "within-budget",
    "await-cancel": "within-budget",
    "restarted-grace": "within-budget",
    "unbounded-drain": "turn-ends",
    "cancel-as-success": "timeout-stays",
    "invented-terminal": "nothing-invented",
    "occupancy-as-usage": "nothing-invented",
    "limits-as-end-turn": "limits-told",
    "generic-first": "exact-cause",
    "abort-as-error": "cancel-answered",
    "sticky-cancel": "turns-apart",
    "stale-timer": "turns-apart",
    "unfenced-session": "turns-apart",
    "unanswered-permission": "permissions-answered",
}


def design_from(directory, text):
    path = directory / "proposal.toml"
    path.write_text(text, encoding="utf-8")
    return load_design(path)
