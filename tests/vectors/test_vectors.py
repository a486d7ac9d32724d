"""What the vectors cover, and that they can fail. `generate --check` keeps them fresh."""

import json
from itertools import combinations
from pathlib import Path
from typing import get_args

import jsonschema
import pytest

from acp_turn_model.protocols import PROTOCOLS, intended, register, shelf
from acp_turn_model.v2.agent import OTHER_AGENTS
from acp_turn_tools import vectors
from acp_turn_tools.lockstep.matching import fits
from acp_turn_tools.vectors import shown
from acp_turn_tools.vectors.schema import ClientFeature
from support.vectors import CASES, CASES_OF, passes, timed_for

DIRECTORY = Path(__file__).parents[2] / "vectors"
BOTH_VERSIONS = pytest.mark.parametrize("protocol", PROTOCOLS)


@BOTH_VERSIONS
@pytest.mark.parametrize("side", vectors.SIDES)
def test_a_file_fits_its_schema_and_a_damaged_one_does_not(side, protocol):
    schema = json.loads((DIRECTORY / f"{side}.schema.json").read_text())
    document = json.loads((DIRECTORY / vectors.file_name(side, protocol)).read_text())
    jsonschema.validate(document, schema)
    document["cases"] = document["cases"][:1]
    document["cases"][0]["inputs"][0]["at"] = 0.5
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document, schema)


@BOTH_VERSIONS
def test_every_rule_has_a_vector(protocol):
    cases = [case for case in CASES_OF[protocol].values() if not case.falls_back]
    covered = {id for case in cases for id in case.covers}
    ours = intended(protocol).rules.keys() - {each.id for each in OTHER_AGENTS}
    assert ours <= covered <= register(protocol).keys()


def test_each_pair_of_a_clients_features_meets_in_some_vector():
    cases = vectors.client_vectors().cases
    crossed = {pair for case in cases for pair in combinations(case.features, 2)}
    assert set(combinations(get_args(ClientFeature), 2)) - crossed == set()


@BOTH_VERSIONS
def test_a_sentence_is_shown_only_by_a_vector_that_exists(protocol):
    names = [f"client/{name}" for name in shown.CLIENT[protocol]]
    names += [f"agent/{name}" for name in shown.AGENT[protocol]]
    assert set(names) <= CASES_OF[protocol].keys()


@BOTH_VERSIONS
def test_every_expectation_rests_on_something_that_its_case_covers(protocol):
    for case in CASES_OF[protocol].values():
        for allowed in case.allowed:
            grounds = [frame.rests_on for frame in allowed.frames]
            grounds += [ids for t in getattr(allowed, "turns", ()) for ids in t.rests_on.values()]
            for ids in (*grounds, allowed.no_more_frames_rests_on):
                assert ids, case.name
                assert set(ids) <= set(case.covers), case.name


@pytest.mark.parametrize(
    "design", [*shelf(1).rejected(), *shelf(2).rejected()], ids=lambda design: design.name
)
def test_a_rejected_design_fails_its_vector(design):
    [case] = [case for case in CASES_OF[design.protocol].values() if design.name in case.refutes]
    model = timed_for(case, design)
    for step in case.inputs:
        model.apply(step)
    assert not passes(case, model.view())


@pytest.mark.parametrize(
    ("name", "cancel_at"),
    [
        ("silent-agent-goes-idle", 1000),
        ("activity-restarts-idle", 2000 + 1500),
        ("housekeeping-is-not-activity", 1500),
        ("chatter-does-not-renew-a-tool", 500 + 3 * 1000),
        ("tool-update-renews-its-tool", 2000 + 3 * 1000),
        ("closing-a-tool-brings-idle-forward", 1000 + 1000),
        ("idle-waits-for-the-user", 2500 + 1000),
    ],
)
def test_the_idle_formula_gives_the_times_that_the_specification_does(name, cancel_at):
    [allowed] = CASES[f"client/{name}"].allowed
    assert (allowed.frames[-1].at, allowed.frames[-1].frame["method"]) == (
        cancel_at,
        "session/cancel",
    )


def test_a_tie_allows_either_result_and_needs_a_virtual_clock():
    case = CASES["client/answer-ties-with-the-deadline"]
    assert {each.turns[0].outcome["verdict"] for each in case.allowed} == {"timed_out", "completed"}
    assert case.exact_timing


def test_matching_allows_more_members_and_nothing_else():
    assert fits({"a": [1], "b": None}, {"a": [1], "c": 2})
    assert not fits({"b": None}, {"b": 0})
    assert not fits([1], [1, 2])
    assert not fits(False, 0)
