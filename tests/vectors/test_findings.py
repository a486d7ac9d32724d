"""A wrong value is shown where it differs, and put down to the rule that the model used for it."""

import pytest

from acp_turn_tools.vectors.difference import Difference, contrast, differences
from acp_turn_tools.vectors.provenance import Provenance
from support.vectors import CASES

STATUS = ("tool_calls", 0, "status")
TOTAL = ("usage", "total_tokens")


def test_long_values_that_differ_at_the_end_do_not_print_alike():
    expected, seen = contrast("é" * 9000 + "right", "é" * 9000 + "wrong")
    assert (expected[-6:], seen[-6:]) == ('right"', 'wrong"')
    assert len(seen) < 100


def test_the_first_difference_names_its_place():
    [found] = differences({"calls": [{"id": "a"}, {"id": "b"}]}, {"calls": [{"id": "a"}, {}]})
    assert (found.place, found.expected, found.seen) == ("calls[1].id", "b", None)


def test_a_list_that_only_has_a_null_more_still_differs():
    assert list(differences([], [None])) == [Difference((), [], [None])]


@pytest.mark.parametrize(
    ("name", "turn", "difference", "rule"),
    [
        ("token-usage-updates-are-summed", 1, (TOTAL, 126, 252), "C-spend"),
        ("answer-usage-replaces-the-updates", 1, (TOTAL, 120, 126), "P-usage"),
        ("missing-total-is-not-computed", 1, (TOTAL, None, 100), "P-usage-absent"),
        ("occupancy-is-not-spend", 1, (("usage",), None, {"total_tokens": 53000}), "C-occupancy"),
        ("token-usage-spares-the-next-turn", 2, (("usage",), None, {"n": 120}), "P-evidence"),
        ("update-behind-the-answer-is-late", 1, (("text",), "", "Late."), "C-late-update"),
        ("refutes-invented-terminal", 1, (STATUS, "in_progress", "cancelled"), "P-tool-patch"),
        ("cause-token-budget", 1, (("verdict",), "truncated", "completed"), "M-token-budget"),
    ],
)
def test_the_rule_comes_from_the_run(name, turn, difference, rule):
    run = Provenance(CASES[f"client/{name}"].inputs)
    assert run.blame(turn, Difference(*difference)) == rule


@pytest.mark.parametrize(
    ("name", "due", "seen", "rule"),
    [
        ("activity-restarts-idle", 3500, 1500, "P-idle"),
        ("housekeeping-is-not-activity", 1500, None, "P-idle-housekeeping"),
        ("chatter-does-not-renew-a-tool", 3500, 1000, "P-idle-tool"),
        ("idle-waits-for-the-user", 3500, 1000, "P-idle-permission"),
        ("idle-waits-for-the-user", 3500, 4200, "P-idle-decision"),
        ("activity-does-not-move-the-wall", None, 123, "P-wall"),
        ("deaf-agent-costs-the-default-budget", 5750, 6500, "P-budget"),
    ],
)
def test_the_rule_behind_a_wrong_time_comes_from_the_run(name, due, seen, rule):
    run = Provenance(CASES[f"client/{name}"].inputs)
    assert run.timeline.behind(due, seen) == rule
