"""`fuzz` passes the ports that we ship, and finds the bugs that are planted in one."""

import json
import sys
from xml.etree import ElementTree

import pytest
from jsonschema import validate

from acp_turn_model.protocols import register
from acp_turn_tools.fuzz.pipe import Pipe
from acp_turn_tools.fuzz.search import Search
from acp_turn_tools.fuzz.sides import SIDES
from acp_turn_tools.fuzz.subject import Subject
from acp_turn_tools.vectors import shipped
from support.planted import DRIVER, PORT, plant

BOTH_SIDES = pytest.mark.parametrize("side", ["client", "agent"])


@BOTH_SIDES
@pytest.mark.parametrize("language", ["javascript", "python"])
def test_a_shipped_port_passes_with_every_feature(fuzz, need, tmp_path, side, language):
    python = [sys.executable, PORT.parent / "python/driver.py"]
    driver = python if language == "python" else [need("node"), DRIVER]
    done = fuzz(side, "--scripts", 10, "--no-skips", "--json", "--", *driver)
    assert (done.report["failure"], done.returncode, done.report["scripts"]) == (None, 0, 10)
    assert done.report["vectors"]["passed"] == len(json.loads(shipped()[f"{side}.json"])["cases"])
    assert list(tmp_path.iterdir()) == []


@BOTH_SIDES
def test_a_driver_gets_nothing_that_needs_a_feature_which_it_lacks(fuzz, need, tmp_path, side):
    basics = ["start", "submit", "read", "wait", "writes", "end_output", "emit", "spend", "stop"]
    refusal = f"if (command.wall || command.stalled || !{basics}.includes(command.do)) throw 1;"
    hello = "side.features }));\n    continue;\n  }"
    driver = plant(tmp_path, "driver/main.js", hello, f"[] }})); continue; }} {refusal}")
    done = fuzz(side, "--scripts", 10, "--no-skips", "--json", "--", need("node"), driver)
    assert (done.report["failure"], done.report["verdict"]) == (None, "inconclusive")
    assert done.returncode == 1
    assert done.report["vectors"]["skipped"] > 0


@pytest.mark.parametrize(
    ("side", "bug", "rules", "most_inputs"),
    [
        pytest.param(
            "client",
            ("turn.js", "this.#cleanup / 2", "Math.floor(this.#cleanup / 2)"),
            ["P-budget", "P-budget-split", "C-grace-expired"],
            4,
            id="half of the budget is rounded down",
        ),
        pytest.param(
            "agent",
            ("session.js", "filter(([, n]) => n != null)", "filter(([, n]) => n)"),
            ["P-agent-usage", "P-agent-token-usage", "P-agent-total", "P-agent-optional-counts"],
            4,
            id="a count of zero is dropped",
        ),
    ],
)
def test_a_planted_bug_is_found_shrunk_saved_and_replayed(
    fuzz, need, tmp_path, side, bug, rules, most_inputs
):
    faulty = [need("node"), plant(tmp_path, *bug)]
    done = fuzz(side, "--json", "--junit", "report.xml", "--", *faulty)
    failure = done.report["failure"]
    assert done.returncode == 1
    assert len(failure["inputs"]) <= most_inputs
    assert (rule := failure["finding"]["rule"]) in rules
    assert rule in ElementTree.parse(tmp_path / "report.xml").find(".//failure").get("message")

    saved = tmp_path / failure["saved"]
    validate(json.loads(saved.read_text()), json.loads(shipped()[f"{side}.schema.json"]))
    saved.write_text(saved.read_text(), encoding="utf-8-sig", newline="\r\n")
    again = fuzz(side, "--replay", saved, "--", *faulty)
    assert (again.returncode, register(1)[rule].sentence in again.stdout) == (1, True)
    assert fuzz(side, "--replay", saved, "--", need("node"), DRIVER).returncode == 0


def test_a_seed_decides_the_scripts(need):
    side = SIDES["client"]
    pipe = Pipe([need("node"), DRIVER], side.name, side.view, timeout=60)
    subject = Subject(side, pipe, frozenset(pipe.launch()))

    def lengths(seed):
        found = []
        Search(subject, found.append).run(seed, scripts=8, seconds=None)
        return found

    try:
        assert lengths(1) == lengths(1) != lengths(2)
    finally:
        pipe.quit()
