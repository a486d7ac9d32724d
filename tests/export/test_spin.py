"""A second opinion: SPIN must count the same states and find the same properties broken."""

import json

import pytest

from acp_turn_model.checker import check
from acp_turn_tools.export.promela import promela
from support import spin
from support.designs import ONE_TURN, REJECTED, design_from, report_on


@pytest.fixture(autouse=True)
def _programs(need):
    need("spin")
    need("gcc")


def refuted(report):
    """The properties that the search within the report's own bounds breaks."""
    stories = (result.counterexample for result in report.results.values())
    return {each.property for each in stories if each and each.bounds == report.bounds}


ENDLESS = ("unbounded-drain", "await-cancel", "restarted-grace")


@pytest.mark.parametrize("name", ["intended", *REJECTED])
def test_spin_counts_the_same_states_and_breaks_the_same_properties(name, tmp_path):
    report = report_on(name)
    spin.generate(tmp_path, promela(report.design, report.bounds))
    states, broken = spin.safety(tmp_path)
    # Liveness costs SPIN ten times as much, so it is left out where safety has already failed.
    if name in ("intended", *ENDLESS) and not spin.every_turn_ends(tmp_path):
        broken.add("turn-ends")
    assert (states, broken) == (report.states, refuted(report))
    assert REJECTED[name] in broken if name in REJECTED else report.holds


def test_spin_agrees_with_every_cause_and_frame(acp_turn, tmp_path):
    bounds = "--everything", "--turns=1", "--slots=1", "--tools=0"
    spin.generate(tmp_path, acp_turn("export", "promela", *bounds).stdout)
    report = json.loads(acp_turn("check", "--json", *bounds).stdout)
    assert report["bounds"]["all_causes"]
    assert spin.safety(tmp_path) == (report["states"], set())


def test_a_design_with_awkward_text_and_names_still_exports(tmp_path):
    design = design_from(
        tmp_path,
        """
        summary = "*/ init { assert(false) } /* \\\\"
        [variables.client]
        seal = ["if", "do"]
        [replace.C-abort]
        assign = { trigger = "abort", seal = "do" }
        reason = "*/\\n#include <nothing> \\\\"
        """,
    )
    spin.generate(tmp_path, promela(design, ONE_TURN))
    assert spin.safety(tmp_path) == (check(design, ONE_TURN).states, set())
