"""What the scores of the reference and of the JavaScript port share: order, verdicts and tables."""

import argparse
import json
import random
import tomllib
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

HERE = Path(__file__).parent
JOURNALS = HERE.parents[1] / "build/mutation"

_sweeping = None  # The workers inherit it, which spares them a copy of every test.


def options(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("only", nargs="?", default="", help="a part of the mutants' names")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--most", type=int, help="call a mutant a survivor after this many tests")
    parser.add_argument(
        "--resume", action="store_true", help="keep the last run's kills, and skip equivalents"
    )
    return parser


def labelled(file, label):
    """The names of the mutants to which the file gives this label."""
    groups = tomllib.loads((HERE / file).read_text()).get(label, ())
    return {name for group in groups for name in group["mutants"]}


class Sweep:
    """Tries mutants on one set of tests, and writes each verdict to a journal as it comes.

    `first_killer(mutant, tests)` gives the name of the first of these tests that fails, or None.
    """

    def __init__(self, name, first_killer, tests_for, arguments, most=None, jobs=None):
        self._first_killer, self._tests_for = first_killer, tests_for
        self._jobs, self._most = jobs or arguments.jobs, most or arguments.most
        self._journal = JOURNALS / f"{name}.jsonl"
        JOURNALS.mkdir(parents=True, exist_ok=True)
        self._last_killers = self.killers() if self._journal.exists() else {}
        self._journal.open("a" if arguments.resume else "w").close()

    def killers(self):
        """For each mutant that was killed, the test that did it."""
        verdicts = map(json.loads, self._journal.read_text().splitlines())
        return {each["mutant"]: each["killer"] for each in verdicts if each["killer"]}

    def run(self, mutants):
        global _sweeping
        killers, self._groups = self.killers(), defaultdict(list)
        for mutant in mutants:
            if mutant.name not in killers:
                self._groups[_function_of(mutant.name)].append(mutant)
        _sweeping = self
        with ProcessPoolExecutor(self._jobs, get_context("fork")) as pool:
            list(pool.map(_try_group, self._groups))
        return self.killers()

    def try_group(self, function):
        """The likeliest killer is the last run's, then those of the function's other mutants."""
        killers = self.killers()
        anywhere = Counter(killers.values())
        here = Counter(test for name, test in killers.items() if _function_of(name) == function)
        for mutant in self._groups[function]:
            tests = self._tests_for(mutant)
            random.Random(mutant.name).shuffle(tests)
            last = self._last_killers.get(mutant.name)
            tests.sort(
                key=lambda t: (t.name != last, t.rank(mutant), -here[t.name], -anywhere[t.name])
            )
            killer = self._first_killer(mutant, tests[: self._most]) if tests else None
            here[killer] += 1
            with self._journal.open("a") as journal:
                verdict = {"mutant": mutant.name, "killer": killer, "reached_by": len(tests)}
                print(json.dumps(verdict), file=journal)


def _try_group(function):
    _sweeping.try_group(function)


def _function_of(name):
    return name.partition(": ")[0]


def report(title, rows, killed, equivalent):
    """Print a table with a line for each set of names, and return the score of the last."""
    print(f"\n| {title} | Mutants | Equivalent | Killed | Survived | Score |")
    print("| --- " * 6 + "|")
    for label, names in rows.items():
        kills, missed = len(names & killed), len(names - killed - equivalent)
        score = kills / max(1, kills + missed)
        cells = (label, len(names), len(names) - kills - missed, kills, missed, f"{score:.1%}")
        print("| " + " | ".join(map(str, cells)) + " |")
    return score


def list_survivors(names, killed, equivalent):
    for name in names:
        if name in killed and name in equivalent:
            print("KILLED, though listed as equivalent:", name)
        elif name not in killed and name not in equivalent:
            print("SURVIVED", name)
