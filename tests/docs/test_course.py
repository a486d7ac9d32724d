"""The course's exercises and solutions. test_docs.py runs the commands that its pages show."""

from dataclasses import replace
from pathlib import Path

import pytest

from acp_turn_model.checker import Check, check
from acp_turn_model.language.spec import DEFAULT_BOUNDS
from acp_turn_model.protocols import load_design

COURSE = Path(__file__).parents[2] / "docs/course"


@pytest.mark.parametrize("file", sorted(COURSE.glob("solutions/*")), ids=lambda file: file.stem)
def test_each_solution_passes(file):
    design = load_design(str(file))
    parts = ("machines", "frames", "steps", "procedures", "properties", "durations")
    # One that comes back to the intended design needs no search, since that design has its own.
    is_intended = all(getattr(design, part) == getattr(design.intended, part) for part in parts)
    assert is_intended or check(design).holds


@pytest.mark.parametrize("bug", ["C-repeated-idle", "C-ack-ended", "C-rejected"])
def test_the_checker_finds_each_bug_of_the_exercise_on_v2_when_it_is_the_last_one_left(bug):
    design = load_design(str(COURSE / "exercises/5.toml"))
    right = design.intended.rules
    rules = tuple(rule if rule.id == bug else right[rule.id] for rule in design.client.rules)
    machines = {**design.machines, "client": replace(design.client, rules=rules)}
    bounds = DEFAULT_BOUNDS._replace(turns=1, tools=0, permissions=0)  # as in the lesson
    assert Check(replace(design, machines=machines), bounds).first_story("own-ending")
