"""A client that the machine keeps from running is not blamed for it."""

import os
import subprocess
import sys

import anyio
import pytest

from acp_turn_tools.conformance.client.cases import cases
from acp_turn_tools.conformance.client.starvation import Starvation
from acp_turn_tools.conformance.client.suite import Suite
from support.planted import plant


@pytest.mark.anyio
async def test_a_process_that_shares_its_processor_is_seen_to_wait():
    spin = f"import os\nos.sched_setaffinity(0, [{min(os.sched_getaffinity(0))}])\nwhile True: pass"
    rivals = [await anyio.open_process([sys.executable, "-S", "-c", spin]) for _ in range(2)]
    try:
        starvation = Starvation(rivals[0].pid)
        with anyio.fail_after(60):
            while await starvation.seconds() < 0.1:  # noqa: ASYNC110
                await anyio.sleep(0.02)
    finally:
        for each in rivals:
            each.kill()
            await each.aclose()


def test_a_process_that_has_ended_waits_for_nothing():
    with subprocess.Popen(["true"]) as process:
        process.wait()
        assert anyio.run(Starvation(process.pid).seconds) == 0


@pytest.mark.parametrize(("waited_s", "status"), [(0, "failed"), (2, "not_exercised")])
def test_a_missing_outcome_counts_only_if_the_client_could_run(
    need, tmp_path, monkeypatch, waited_s, status
):
    async def seconds(_):
        return waited_s

    monkeypatch.setattr(Starvation, "seconds", seconds)
    monkeypatch.setattr("acp_turn_tools.conformance.client.suite.MOST_PLAYS", 1)
    monkeypatch.setattr("acp_turn_tools.conformance.client.play.PATIENCE_MS", 300)
    driver = plant(tmp_path, "turn.js", "(frame) => this.#onAnswer(frame)", "() => {}")

    async def decide(name):
        suite = Suite([need("node"), str(driver.parents[1] / "adapter.js")], timeout=60, jobs=1)
        return await suite.decide(name, cases()[name])

    assert anyio.run(decide, "long-line-is-read-whole").status == status
