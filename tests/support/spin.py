"""Run SPIN on an exported model."""

import re
import subprocess

SAFETY = ("-DSAFETY", "-DNOCLAIM", "-DNOREDUCE")
LIVENESS = ("-DNOREDUCE", "-DNFAIR=12")


def run(directory, *command):
    return subprocess.run(command, cwd=directory, capture_output=True, text=True, check=True).stdout


def generate(directory, model, claim=1):
    (directory / "turn.pml").write_text(model, encoding="utf-8")
    run(directory, "spin", f"-DCLAIM={claim}", "-o2", "-a", "turn.pml")


def safety(directory):
    """The number of states, and the properties whose assertions fail."""
    run(directory, "gcc", "-O0", *SAFETY, "-o", "pan", "pan.c")
    output = run(directory, "./pan", "-b", "-c0", "-w21")
    assert "too small" not in output
    assert "not completed" not in output
    failed = set(re.findall(r"assertion violated property_(\w+)", output))
    assert bool(failed) == ("errors: 0" not in output)
    states = int(re.search(r"(\d+) states, stored", output)[1])
    return states, {name.replace("_", "-") for name in failed}


def claim_holds(directory):
    """Whether the liveness claim that the model was generated for holds."""
    run(directory, "gcc", "-O0", *LIVENESS, "-o", "pan", "pan.c")
    output = run(directory, "./pan", "-b", "-a", "-f", "-A", "-w21")
    assert "too small" not in output
    assert ("acceptance cycle (at depth" in output) == ("errors: 0" not in output)
    return "errors: 0" in output
