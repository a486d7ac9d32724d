import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from click.testing import CliRunner

from acp_turn_model.checker import Check
from acp_turn_model.designs import InvalidDesign
from acp_turn_model.protocols import load_design
from acp_turn_model.v1.designs import SHELF
from acp_turn_tools import generate as generated
from acp_turn_tools.cli import main

ROOT = Path(__file__).parents[2]


def generate(*arguments):
    result = CliRunner().invoke(main, ["generate", *arguments])
    return result.exit_code, result.output


@pytest.fixture
def sources():
    return {"diagrams/one.svg": "digraph { a -> b }", "schemas/one.json": "{}\n"}


@pytest.fixture
def checkout(tmp_path, monkeypatch, sources, need):
    """A current checkout with two generated files and one small region."""
    need("dot")
    for package in generated.PACKAGES:
        shutil.copytree(ROOT / package, tmp_path / package, ignore=shutil.ignore_patterns("*.pyc"))
    (tmp_path / "SPEC.md").write_text("Prose.\n<!-- generated: rules -->\n<!-- end -->\nMore.\n")
    monkeypatch.setattr(generated, "GENERATORS", (lambda: sources,))
    monkeypatch.setattr(generated, "PAGES", {"SPEC.md": lambda: {"rules": "| C-submit |"}})
    monkeypatch.chdir(tmp_path)
    assert generate()[0] == 0
    return tmp_path


def test_a_current_checkout_passes_from_any_directory_and_without_dot(checkout, monkeypatch):
    monkeypatch.chdir(checkout / "model")
    monkeypatch.setenv("PATH", "")
    assert generate("--check") == generate() == (0, "All 3 generated files are current.\n")


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("SPEC.md", "C-submit", "C-edited"),
        ("schemas/one.json", "{}", "[]"),
        ("diagrams/one.svg", ">a<", ">by hand<"),
    ],
)
def test_an_edit_by_hand_fails_the_check_and_is_undone(checkout, name, old, new):
    current = (checkout / name).read_text()
    (checkout / name).write_text(current.replace(old, new))
    status, output = generate("--check")
    assert (status, output.splitlines()[0]) == (1, f"stale: {name}")
    assert new in (checkout / name).read_text()
    assert generate()[0] == 0
    assert (checkout / name).read_text() == current


def test_an_svg_is_stale_once_its_source_changes(checkout, sources):
    sources["diagrams/one.svg"] = "digraph { a -> c }"
    assert "stale: diagrams/one.svg" in generate("--check")[1]


def test_a_missing_file_fails_the_check(checkout):
    (checkout / "schemas/one.json").unlink()
    status, output = generate("--check")
    assert (status, output.splitlines()[0]) == (1, "missing: schemas/one.json")


@pytest.mark.parametrize("arguments", [[], ["--check"]])
def test_a_file_that_nothing_generates_is_reported_and_kept(checkout, arguments):
    (checkout / "diagrams/mine.svg").write_text("mine")
    status, output = generate(*arguments)
    assert (status, output.splitlines()[0]) == (1, "left over: diagrams/mine.svg")
    assert (checkout / "diagrams/mine.svg").read_text() == "mine"


def test_prose_may_change_and_an_editor_may_add_crlf_and_a_bom(checkout):
    text = (checkout / "SPEC.md").read_text().replace("Prose.", "Better prose.")
    (checkout / "SPEC.md").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert generate("--check")[0] == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("<!-- generated: rules -->\nProse.\n", "SPEC.md:1: the region rules has no <!-- end -->"),
        ("<!-- generated: rules -->\nProse.\n<!-- generated: b -->\n<!-- end -->", "has no"),
        ("\n<!-- generated: rule -->\n<!-- end -->\n", "SPEC.md:2: the region rule is unknown"),
        ("Prose.\n", "lacks the region <!-- generated: rules -->"),
    ],
)
def test_a_broken_marker_is_refused_and_costs_no_prose(checkout, text, message):
    (checkout / "SPEC.md").write_text(text)
    status, output = generate()
    assert (status, (checkout / "SPEC.md").read_text()) == (2, text)
    assert message in output


def test_rules_that_are_not_the_running_ones_cannot_pass(checkout):
    (checkout / "model/acp_turn_model/v1/client_rules.py").write_text("RULES = ()")
    status, output = generate("--check")
    assert status == 2
    assert "pip install -e" in output


def test_outside_a_checkout_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, output = generate()
    assert (status, list(tmp_path.iterdir())) == (2, [])
    assert "not in a checkout of acp-turn" in output


def test_the_counterexample_that_is_drawn_is_the_one_that_check_tells():
    told = Check(load_design("coupled-supervisor")).first_story()
    assert SHELF.counterexamples["coupled-supervisor"].path == told.path


def test_a_rejected_design_that_breaks_nothing_is_not_drawn(tmp_path):
    (tmp_path / "rejected").mkdir()
    (tmp_path / "rejected/sound.toml").write_text('breaks = "grace-kept"')
    steps = {name: SHELF.intended.steps[name] for name in ("submit:wall", "wall_expires")}
    small = replace(SHELF.intended, steps=steps)  # The whole world would take long to search.
    with pytest.raises(InvalidDesign, match="sound does not break grace-kept"):
        assert replace(SHELF, intended=small, directory=tmp_path).counterexamples
