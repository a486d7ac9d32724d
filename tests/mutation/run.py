"""The mutation score of the reference's turn logic. docs/mutation.md has the method.

The model-based tests run once, and each script is kept with what the model showed after each step.
Each mutant then takes the scripts that reach it, in a forked process, until one differs. A mutant
that outlives them takes the unit tests. No source file is changed.
"""

import gc
import logging
import mmap
import os
import resource
import signal
import sys
import time
import warnings
from collections import defaultdict
from copy import deepcopy
from functools import partial
from importlib import import_module
from itertools import count

import pytest
from mutants import mutants_of
from score import HERE, Sweep, labelled, list_survivors, options, report

from acp_turn_tools.lockstep.lockstep import Lockstep
from acp_turn_tools.lockstep.matching import fits

TARGET = 0.95
TURN_LOGIC = {
    "client": "agent callbacks deadlines evidence late open_requests outcome permissions router "
    "rpc_link session turn",
    "agent": "failures limits output run server sessions turn",
}
MODULES = [f"acp_turn.{side}.{name}" for side, all in TURN_LOGIC.items() for name in all.split()]
MODULE_OF_FILE = {import_module(module).__file__: module for module in MODULES}

# These start other processes, which have no mutant in them and make a verdict depend on the load.
OWN_PROCESSES = (
    "client/test_real_agents.py",
    "client/test_harness_page.py",
    "agent/test_stdio.py",
)
# trio runs tasks in a random order, which could pass for a kill.
LEFT_OUT = "not trio and not passes_a_sample_of_test_client"

SLOW_S = 0.1
TICK_S = 0.1
MOST_BYTES = 3 * 2**30


class Test:
    """It runs once with no mutant, to show which lines it reaches and how long it takes."""

    def __init__(self, name, run):
        self.name, self.run = name, run
        self.lines = defaultdict(set)
        cpu, wall = time.process_time(), time.monotonic()
        sys.settrace(self._on_call)
        try:
            run()
        finally:
            sys.settrace(None)
        self.cpu_s, self.wall_s = time.process_time() - cpu, time.monotonic() - wall

    def _on_call(self, frame, *_):
        return self._on_line if frame.f_code.co_filename in MODULE_OF_FILE else None

    def _on_line(self, frame, *_):
        self.lines[MODULE_OF_FILE[frame.f_code.co_filename]].add(frame.f_lineno)
        return self._on_line

    def rank(self, mutant):
        return self.cpu_s > SLOW_S

    def run_or_die(self):
        """End the process if the test spins or hangs.

        A hang is counted in ticks. Those that come while the process waits for a processor merge
        into one, so a busy machine kills no mutant.
        """
        ticks, most = count(), (2 + 2 * self.wall_s) / TICK_S
        signal.signal(signal.SIGALRM, lambda *_: next(ticks) > most and os._exit(1))
        signal.setitimer(signal.ITIMER_REAL, TICK_S, TICK_S)
        signal.setitimer(signal.ITIMER_PROF, 1 + 3 * self.cpu_s)
        self.run()


def reaching(tests, mutant):
    return [test for test in tests if not test.lines[mutant.module].isdisjoint(mutant.lines)]


def first_killer(mutant, tests):
    begun = memoryview(mmap.mmap(-1, 4)).cast("i")  # how many tests, which both processes see
    if pid := os.fork():
        has_failed = os.waitpid(pid, 0)[1]
        assert begun[0], f"{mutant.name} could not be planted"
        return tests[begun[0] - 1].name if has_failed else None
    try:
        mutant.plant()
        resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
        warnings.simplefilter("ignore")
        logging.lastResort = None
        for descriptor in (1, 2):
            os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        for test in tests:
            begun[0] += 1
            test.run_or_die()
        os._exit(0)
    finally:
        os._exit(1)


def replay(driver, arguments, steps):
    reference = driver(**arguments)
    for step, expected in steps:
        reference.apply(step)
        assert fits(expected, reference.view())
    reference.close()


def run_item(item):
    item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
    assert not item.session.testsfailed, f"{item.nodeid} fails"


def scripts_of(items):
    """Run the model-based tests, and make a test of each script that they give to a driver."""
    scripts, apply = [], Lockstep.apply

    def apply_and_keep(lockstep, step):
        if not lockstep.story:
            scripts.append((type(lockstep.reference), lockstep.reference.arguments, []))
        apply(lockstep, step)
        scripts[-1][2].append((step, deepcopy(lockstep.model.view())))

    tests = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Lockstep, "apply", apply_and_keep)
        for item in items:
            run_item(item)
            for number, script in enumerate(scripts):
                tests.append(Test(f"{item.name} {number}", partial(replay, *script)))
            scripts.clear()
    return tests


class Scorer:
    """A pytest plugin that runs the collected tests in pytest's place."""

    def __init__(self, arguments):
        self.arguments, self.score = arguments, 0
        self.mutants = [m for each in MODULES for m in mutants_of(each) if arguments.only in m.name]
        self.equivalent = labelled("equivalent.toml", "equivalent")

    def pytest_runtestloop(self, session):
        assert not session.testsfailed, "the tests cannot be collected"
        stateful = [item for item in session.items if item.path.parent.name == "stateful"]
        scripts = scripts_of(stateful)
        by_model = self.sweep("model", scripts, set())
        units = [Test(i.nodeid, partial(run_item, i)) for i in session.items if i not in stateful]
        by_both = by_model | self.sweep("unit", units, by_model)

        names = [mutant.name for mutant in self.mutants]
        list_survivors(names, by_both, self.equivalent)
        rows = {side.title(): {n for n in names if n.startswith(side)} for side in TURN_LOGIC}
        rows["Both"] = set(names)
        report("Model-based tests", rows, by_model, self.equivalent)
        self.score = report("With the unit tests", rows, by_both, self.equivalent)
        return True

    def sweep(self, name, tests, dead):
        print(f"\n{len(tests)} {name} tests", flush=True)
        gc.collect()
        gc.freeze()  # or each forked process would scan, and so copy, all the scripts
        passed_over = dead | (self.equivalent if self.arguments.resume else set())
        sweep = Sweep(f"reference-{name}", first_killer, partial(reaching, tests), self.arguments)
        return set(sweep.run(each for each in self.mutants if each.name not in passed_over))


def main():
    scorer = Scorer(options(__doc__).parse_args())
    folders = [str(HERE.parent / name) for name in ("stateful", "client", "agent")]
    ignored = [f"--ignore={HERE.parent / path}" for path in OWN_PROCESSES]
    flags = ["-q", "--assert=plain", "--tb=no", "--timeout=0", "--capture=sys"]
    flags += ["-k", LEFT_OUT]
    failed = pytest.main([*folders, *ignored, *flags], [scorer])
    sys.exit(bool(failed) or scorer.score < TARGET)


if __name__ == "__main__":
    main()
