"""A second opinion: SPIN must count the same states and find the same properties broken."""

from dataclasses import replace

import pytest

from acp_turn_model.checker import check
from acp_turn_model.language import nodes as n
from acp_turn_model.language.model import Procedure
from acp_turn_model.protocols import load_design
from acp_turn_model.v1.spec import INTENDED
from acp_turn_tools.export.promela import promela
from support import spin
from support.designs import REJECTED, SMALLEST, design_from

# The least that each design needs in order to break.
NEEDS = {
    "intended": {"tools": 1, "permissions": 1},
    "invented-terminal": {"tools": 1},
    "unanswered-permission": {"permissions": 1},
    "stale-timer": {"turns": 2},
    "sticky-cancel": {"turns": 2},
    "unfenced-session": {"turns": 2},
}


@pytest.fixture(autouse=True)
def _programs(need):
    need("spin")
    need("gcc")


def unsafe(report):
    properties = report.design.properties
    return {id for id, r in report.results.items() if r.tell and not properties[id].leads_to}


@pytest.mark.parametrize("name", ["intended", *REJECTED])
def test_spin_counts_the_same_states_and_breaks_the_same_properties(name, tmp_path):
    design = INTENDED if name == "intended" else load_design(name).with_our_peers_only()
    report = check(design, SMALLEST._replace(**NEEDS.get(name, {})))
    spin.generate(tmp_path, promela(design, report.bounds))
    assert spin.safety(tmp_path) == (report.states, unsafe(report))
    assert REJECTED[name] in report.broken if name in REJECTED else report.holds


def test_it_does_so_on_v2(tmp_path):
    """`benchmarks/checker.py` has the intended design, with the other makes of peer."""
    report = check(load_design("idle-after-cancel").with_our_peers_only(), SMALLEST)
    spin.generate(tmp_path, promela(report.design, SMALLEST))
    assert spin.safety(tmp_path) == (report.states, unsafe(report))
    assert "own-ending" in report.broken


@pytest.mark.parametrize(
    ("text", "claim", "holds"),
    [
        ("", "turn-ends", True),
        ("", "cancel-bounded", True),
        ('[replace.C-occupancy]\noutputs = ["deliver", "arm wall"]', "turn-ends", False),
        ('[replace.A-cancel]\ndest = "stay"', "cancel-bounded", False),
    ],
)
def test_spin_agrees_on_liveness(text, claim, holds, tmp_path):
    design = design_from(tmp_path, text).with_our_peers_only()
    claims = [id for id, each in design.properties.items() if each.leads_to]
    spin.generate(tmp_path, promela(design, SMALLEST), claims.index(claim) + 1)
    assert spin.claim_holds(tmp_path) == check(design, SMALLEST).results[claim].holds == holds


def test_an_argument_is_passed_by_value_though_an_inline_is_a_macro(tmp_path):
    keeps = n.Assign("backlog", n.Not(n.Var("backlog"))), n.Assign("backlog", n.Local("old"))
    idle = INTENDED.procedures["idle_expires"]
    procedures = {
        "flips_and_restores": Procedure({"old": "flag"}, keeps),
        "idle_expires": replace(idle, body=(n.Do("flips_and_restores", (n.Var("backlog"),)),)),
    }
    design = replace(INTENDED, procedures=INTENDED.procedures | procedures).with_our_peers_only()
    spin.generate(tmp_path, promela(design, SMALLEST))
    assert spin.safety(tmp_path)[0] == check(design, SMALLEST).states
