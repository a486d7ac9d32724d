"""Runs `test-client` on a machine that other tests keep busy."""

import json

MOST_RUNS = 10


def verdicts(run, options, adapter):
    """Each case's result, by name. One that the machine was too busy to judge is played again."""
    level, results = [each for each in options if each == "--acp-only"], {}
    for _ in range(MOST_RUNS):
        done = run("--json", *options, "--", *adapter)
        cases = json.loads(done.stdout)["cases"]
        assert done.returncode == int(any(c["status"] not in ("passed", "skipped") for c in cases))
        results |= {case["name"]: case for case in cases}
        spoilt = [case["name"] for case in cases if case["status"] == "not_exercised"]
        if not spoilt:
            break
        options = [*level, "--jobs=2", *(f"--case={name}" for name in spoilt)]
    return results
