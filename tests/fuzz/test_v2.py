"""`fuzz --protocol 2` passes the reference, and finds the bugs that are planted in it."""

import json
import shutil
import sys
from pathlib import Path

import pytest
from jsonschema import validate

import acp_turn
from acp_turn_tools.vectors import shipped

DRIVER = [sys.executable, Path(__file__).parents[2] / "examples/python/driver.py"]


def driver_with_bug(folder, file, right, wrong):
    copy = shutil.copytree(Path(acp_turn.__file__).parent, folder / "faulty/acp_turn")
    source = (copy / file).read_text()
    assert source.count(right) == 1, f"{file} does not have this once: {right}"
    (copy / file).write_text(source.replace(right, wrong))
    return ["env", f"PYTHONPATH={copy.parent}", *DRIVER]


@pytest.mark.parametrize("side", ["client", "agent"])
def test_the_reference_passes_with_every_feature(fuzz, side):
    done = fuzz(side, "--protocol", 2, "--scripts", 5, "--no-skips", "--json", "--", *DRIVER)
    assert (done.report["failure"], done.returncode, done.report["scripts"]) == (None, 0, 5)
    cases = json.loads(shipped(2)[f"{side}-v2.json"])["cases"]
    assert done.report["vectors"]["passed"] == len(cases)


def test_a_driver_that_does_not_declare_v2_is_not_tested_on_it(fuzz):
    of_v1 = ["sh", "-c", """read hello; echo '{"features": ["wall"]}'"""]
    done = fuzz("client", "--protocol", 2, "--", *of_v1)
    assert (done.returncode, done.stdout) == (2, "")
    assert "does not declare the feature `v2`" in done.stderr


def test_a_client_that_counts_a_repeats_usage_is_found_shrunk_saved_and_replayed(fuzz, tmp_path):
    ending = '            if state == "idle" and before != "idle":'
    counting = (
        '            if state == before == "idle" and self.claim:\n'
        "                self.claim._listener.on_early_usage(v2.decode_idle(update).usage)\n"
    )
    faulty = driver_with_bug(tmp_path, "client/work.py", ending, counting + ending)
    failure = fuzz("client", "--protocol", 2, "--json", "--", *faulty).report["failure"]
    assert failure["finding"]["rule"] == "C-repeated-idle"

    saved = tmp_path / failure["saved"]
    validate(json.loads(saved.read_text()), json.loads(shipped(2)["client.schema.json"]))
    again = fuzz("client", "--replay", saved, "--", *faulty)
    assert again.returncode == 1
    assert "violation: C-repeated-idle" in again.stdout


def test_an_agent_that_refuses_a_prompt_when_busy_is_found(fuzz, tmp_path):
    refusal = "self._sessions.require_free(session.id)"
    faulty = driver_with_bug(tmp_path, "agent/v2.py", "self._held.add(prompt)", refusal)
    failure = fuzz("agent", "--protocol", 2, "--json", "--", *faulty).report["failure"]
    assert failure["finding"]["rule"] == "A-hold"
    assert len(failure["inputs"]) <= 2
