"""Telling two designs apart from outside."""

import random

import pytest

from acp_turn_model.checker.difference import Comparison
from acp_turn_model.protocols import load_design
from acp_turn_model.v1.spec import INTENDED
from mutation.tables import judge, mutants
from support.designs import SMALLEST, design_from


def compare(tmp_path, text):
    return Comparison(INTENDED, design_from(tmp_path, text), SMALLEST)


def test_a_cancel_that_is_not_sent_shows_at_once():
    difference = Comparison(INTENDED, load_design("hard-cancel"), SMALLEST).shortest()
    assert (difference.kind, len(difference.steps)) == ("the client's frames", 3)


def test_a_verdict_shows_only_once_the_caller_has_it(tmp_path):
    comparison = compare(tmp_path, '[replace.M-user]\nassign = { verdict = "failed" }')
    assert comparison.shortest().path[-1] == "map"
    assert comparison.kinds() == ["the outcome"]


def test_a_timer_that_is_not_armed_shows_when_it_would_have_expired(tmp_path):
    text = '[replace.C-submit]\noutputs = ["queue_prompt", "arm wall"]'
    difference = compare(tmp_path, text).shortest()
    assert difference.path[-1] == "idle_expires"
    assert difference.steps[-1][1] is None


@pytest.mark.parametrize(
    ("text", "copied"),
    [
        ('[replace.C-cancel-written]\ndest = "stay"', {"client.state"}),
        ('[replace.C-drained]\noutputs = ["disarm drain"]', {"running"}),
    ],
)
def test_what_differs_only_inside_is_no_difference(text, copied, tmp_path):
    comparison = compare(tmp_path, text)
    assert (comparison.shortest(), comparison.kinds(), comparison.overflows) == (None, [], False)
    assert comparison.search.copied == copied


def test_one_more_mapping_step_takes_no_time(tmp_path):
    text = """
    [variables.client]
    lap = ["first", "second"]
    [add.M-again]
    source = "map_trigger"
    event = "map"
    guard = { trigger = "user", lap = "first" }
    assign = { lap = "second" }
    instead_of = "M-user"
    """
    assert compare(tmp_path, text).shortest() is None


@pytest.mark.parametrize("name", random.Random(0).sample(sorted(mutants()), 10))
def test_a_mutant_of_the_tables_is_refuted_or_cannot_be_told_apart(name):
    fate, reason = judge(name)
    assert fate != "survived", reason
