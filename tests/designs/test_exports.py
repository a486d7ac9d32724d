"""SPIN's opinion of each proposal, and the exports of a design whose names are awkward."""

import json
import re

import jsonschema
import pytest

from acp_turn_model.checker import check
from acp_turn_model.protocols import load_design
from acp_turn_tools.export.promela import promela
from support import spin
from support.designs import SMALLEST
from support.proposing import PROPOSALS, proposal

AWKWARD = r"""
summary = "*/ init { assert(false) } /* (* ==== \\"
[variables.agent]
if = ["u", "x", "true"]
[variables.client]
seal = ["if", "do"]
[replace.C-abort]
assign = { trigger = "abort", seal = "do" }
[states.agent]
od = { says = "*/ \n#include <nothing>", like = "idle" }
[frames]
skip = { from = "agent", says = "*/ {oops} \\", fields = { len = ["do", "fi"], in = "if" } }
[timers]
timeout = { at = "agent", says = "*) \n==== */" }
[actions]
init = { at = "agent", do = ["send skip fi", "arm timeout"], assign = { if = "x" }, says = "*/" }
next = { at = "client", when = "false" }
a_1 = { at = "client", when = "false" }
a1 = { at = "client", when = "false" }
[add.A-Next]
source = "idle"
event = "timeout_expired"
dest = "od"
reason = "*/\n#include <nothing> \\"
[properties]
assert = { always = "not read(skip.x)", says = "*/ \n==== \\" }
ltl = { leads_to = ["agent.cause == 'none'", "agent.state != 'od' or 'x' == 'x'"] }
"""


def agrees(design, bounds, directory):
    report = check(design := design.with_our_peers_only(), bounds)
    unsafe = {
        id for id, r in report.results.items() if r.tell and not design.properties[id].leads_to
    }
    spin.generate(directory, promela(design, bounds))
    assert spin.safety(directory) == (report.states, unsafe)
    return unsafe


@pytest.mark.parametrize(
    ("name", "bounds", "unsafe"),
    [
        ("turn-ids", {"turns": 2}, set()),
        ("steering", {}, set()),
        ("queueing", {}, {"stops-only-the-first", "stops-both"}),
        ("subagents", {}, {"ends-first"}),
        ("reconnecting", {}, set()),
        ("request-cancellation", {}, set()),
        ("usage", {}, {"kept-on-an-error", "kept-with-no-answer"}),
    ],
)
def test_spin_counts_the_same_states_and_breaks_the_same(name, bounds, unsafe, need, tmp_path):
    need("spin")
    design = load_design(PROPOSALS / f"{name}.toml")
    assert agrees(design, SMALLEST._replace(**bounds), tmp_path) == unsafe


@pytest.mark.parametrize("name", ["reconnecting", "steering"])
def test_spin_breaks_a_proposals_own_liveness_too(name, need, tmp_path):
    need("spin")
    design = load_design(PROPOSALS / f"{name}.toml").with_our_peers_only()
    spin.generate(tmp_path, promela(design, SMALLEST), claim=1)  # A design's own come first.
    assert not spin.claim_holds(tmp_path)


def test_awkward_names_and_text_mean_the_same_to_spin(need, tmp_path):
    need("spin")
    assert agrees(proposal(tmp_path, AWKWARD), SMALLEST, tmp_path) == {"assert", "complete"}


def test_awkward_names_redefine_nothing_in_tla(acp_turn, tmp_path):
    proposal(tmp_path, AWKWARD)
    acp_turn("export", "tla", "--design", tmp_path / "proposal.toml", "--output", tmp_path)
    module = (tmp_path / "AcpTurn.tla").read_text()
    defined = re.findall(r"(?m)^(\w+)(?:\(.*\))? ==", module)
    assert {"Init", "Next", "A_Next"} <= set(defined)
    assert len(defined) == len(set(defined))
    assert module.count("\n====") == 1


def test_the_exported_tables_of_such_a_design_fit_their_schema(acp_turn, tmp_path):
    proposal(tmp_path, AWKWARD)
    tables = json.loads(acp_turn("export", "json", "--design", tmp_path / "proposal.toml").stdout)
    jsonschema.validate(tables, json.loads(acp_turn("export", "json", "--schema").stdout))
    assert "A-Next" in tables["changed_rules"]
