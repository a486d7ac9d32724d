"""Mutation testing of the reference's turn logic: `python tests/mutation/run.py [PART-OF-NAME]`.

The model-based tests run once, and each script is kept with what the model showed after each step.
Each mutant then takes those scripts in a forked process, until one differs. No file is changed.
"""

import gc
import logging
import os
import signal
import sys
import tomllib
import warnings
from collections import defaultdict
from copy import deepcopy
from pathlib import Path

import pytest
from mutants import mutants_of

from acp_turn_tools.lockstep.agent_driver import AgentDriver
from acp_turn_tools.lockstep.client_driver import ClientDriver
from acp_turn_tools.lockstep.lockstep import Lockstep
from acp_turn_tools.vectors.matching import fits

HERE = Path(__file__).parent
TARGET = 0.95
CPU_SECONDS_FOR_A_SCRIPT = 2  # A script takes milliseconds, so a mutant that needs this spins.

TURN_LOGIC = {
    ClientDriver: {
        "acp_turn.client.turn": ["*"],
        "acp_turn.client.router": ["*"],
        "acp_turn.client.open_requests": ["*"],
        "acp_turn.client.deadlines": ["*"],
        "acp_turn.client.evidence": ["*"],
        "acp_turn.client.callbacks": ["*.announce", "*.ask", "*.abandon", "*._start"],
    },
    AgentDriver: {
        "acp_turn.agent.turn": ["Turn.*"],
        "acp_turn.agent.output": ["*.__init__", "*.update", "*.request", "*.close*", "*.flush"],
        "acp_turn.agent.server": ["Agent.stop", "Agent._on_notification", "Agent._prompt"],
        "acp_turn.agent.limits": ["Ledger.*", "reached"],
        "acp_turn.agent.run": [
            "Run.begin_*",
            "Run.spend",
            "Run.output_*",
            "Run._spent_*",
            "Run.delegate",
            "drive",
        ],
    },
}


class Recorder:
    """A pytest plugin that keeps every script which the tests give to a driver."""

    def __init__(self):
        self.scripts = defaultdict(list)

    @pytest.fixture(autouse=True)
    def record(self, monkeypatch):
        apply = Lockstep.apply

        def apply_and_keep(lockstep, step):
            reference = lockstep.reference
            if not lockstep.story:
                self.scripts[type(reference)].append((reference.arguments, []))
            apply(lockstep, step)
            self.scripts[type(reference)][-1][1].append((step, deepcopy(lockstep.model.view())))

        monkeypatch.setattr(Lockstep, "apply", apply_and_keep)


def survives(mutant, driver, scripts):
    if pid := os.fork():
        return os.waitpid(pid, 0)[1] == 0
    try:
        if mutant:
            mutant.plant()
    except BaseException:  # Our own fault must not count as a kill.
        logging.exception("%s could not be planted", mutant.name)
        os._exit(0)
    try:
        warnings.simplefilter("ignore")
        logging.lastResort = None
        for arguments, steps in scripts:
            signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS_FOR_A_SCRIPT)
            reference = driver(**arguments)
            for step, expected in steps:
                reference.apply(step)
                assert fits(expected, reference.view())
            reference.close()
        os._exit(0)
    finally:
        os._exit(1)


def main(part_of_name=""):
    mutants = {
        driver: [mutant for each in scope.items() for mutant in mutants_of(*each)]
        for driver, scope in TURN_LOGIC.items()
    }
    recorder = Recorder()
    if pytest.main([str(HERE.parent / "stateful"), "-qx", "--assert=plain"], [recorder]):
        sys.exit("The tests fail with no mutant.")
    gc.freeze()  # or each forked process would scan, and so copy, all the scripts
    groups = tomllib.loads((HERE / "equivalent.toml").read_text())["equivalent"]
    equivalent = {name for group in groups for name in group["mutants"]}
    rows, survivors = [], set()
    for driver, scripts in recorder.scripts.items():
        if not survives(None, driver, scripts):
            sys.exit("The recorded scripts fail with no mutant.")
        chosen = [mutant for mutant in mutants[driver] if part_of_name in mutant.name]
        for mutant in chosen:
            if survives(mutant, driver, scripts):
                survivors.add(mutant.name)
                print(
                    "equivalent" if mutant.name in equivalent else "SURVIVED",
                    mutant.name,
                    flush=True,
                )
            elif mutant.name in equivalent:
                print("KILLED, though listed as equivalent:", mutant.name, flush=True)
        rows.append((driver.__name__.removesuffix("Driver"), {mutant.name for mutant in chosen}))
    rows.append(("Both", set().union(*(names for _, names in rows))))

    print("\n| Side | Mutants | Equivalent | Killed | Survived | Score |\n" + "| --- " * 6 + "|")
    for side, names in rows:
        killed, missed = len(names - survivors), len(names & survivors - equivalent)
        score = killed / max(1, killed + missed)
        cells = (side, len(names), len(names) - killed - missed, killed, missed, f"{score:.1%}")
        print("| " + " | ".join(map(str, cells)) + " |")
    sys.exit(score < TARGET)


if __name__ == "__main__":
    main(*sys.argv[1:])
