"""The mutation scores of `fuzz` and `test-client` on the JavaScript port: see docs/mutation.md."""

import gc
import random
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial

import by_fuzz
import by_test_client
from by_fuzz import AGENT_FILES, SIDES
from port_copy import Port
from score import Sweep, labelled, list_survivors, options, report

TARGET_TOGETHER, TARGET_ALONE = 0.97, 0.90
SAMPLE, SEED = 100, 0
RECORDERS = 5  # the cases, and each side's vectors and random scripts


@dataclass
class Ranked:
    name: str
    place: int

    def rank(self, mutant):
        return self.place


def sample_of(mutants, passed_over):
    """The first of the client's mutants in a seeded order, which no label changes."""
    of_client = [each for each in mutants if each.file not in AGENT_FILES]
    of_client.sort(key=lambda each: random.Random(f"{SEED} {each.name}").random())
    return [each for each in of_client if each.name not in passed_over][:SAMPLE]


def sweep_with_fuzz(port, pool, mutants, arguments):
    """The vectors kill most mutants, while the pool is still recording the random scripts."""
    stages = [
        [pool.submit(by_fuzz.record, port, side, random=is_random) for side in SIDES]
        for is_random in (False, True)
    ]
    first_killer = partial(by_fuzz.first_killer, port, arguments.most_judged)
    sweep = Sweep("port-fuzz", first_killer, lambda m: by_fuzz.reaching(recordings, m), arguments)
    names = set()
    for sides in stages:
        recordings = [each for side in sides for each in side.result()]
        names |= {each.name for each in recordings}
        print(f"{len(recordings)} scripts", flush=True)
        gc.freeze()
        killers = sweep.run(mutants)
    return killers, names


def sweep_with_test_client(port, reaches, mutants, sample, fuzz_killers, vectors, arguments):
    def cases_for(mutant):
        def place(name):
            """First the vector that killed it in `fuzz`, and last those that it passed there."""
            if name == fuzz_killers.get(mutant.name):
                return -2
            if mutant.file == "process.js":
                return -name.startswith(("close-", "killed-", "grandchild-"))
            return name in vectors and mutant.name not in fuzz_killers

        names = [each.name for each in reaches if mutant.probe in each.probes]
        if mutant.name not in sample:  # It has passed the vectors in `fuzz`.
            names = [name for name in names if name not in vectors]
        return [Ranked(name, place(name)) for name in names]

    first_killer = partial(by_test_client.first_killer, port)
    jobs = min(2 * arguments.jobs, 6)  # A case mostly waits, but it needs a processor in time.
    sweep = Sweep(
        "port-test-client", first_killer, cases_for, arguments, arguments.most_cases, jobs
    )
    return sweep.run(mutants)


def main():
    parser = options(__doc__)
    parser.add_argument(
        "--most-judged",
        type=int,
        default=100,
        help="the same, for scripts with a new reply (default: 100)",
    )
    parser.add_argument("--most-cases", type=int, help="the same, for cases of test-client")
    arguments = parser.parse_args()
    equivalent, invisible = (labelled("port.toml", each) for each in ("equivalent", "invisible"))
    port = Port()
    mutants = [each for each in port.mutants if arguments.only in each.name]
    tried = [each for each in mutants if not (arguments.resume and each.name in equivalent)]

    with ProcessPoolExecutor(RECORDERS) as pool:
        recording_cases = pool.submit(by_test_client.record, port)
        by_scripts, vectors = sweep_with_fuzz(port, pool, tried, arguments)
        reaches = recording_cases.result()
    print(f"{len(reaches)} cases", flush=True)
    sample = {each.name for each in sample_of(mutants, equivalent | invisible)}
    left = {each.name for each in tried if each.file not in AGENT_FILES} - by_scripts.keys()
    left -= equivalent | invisible
    chosen = [each for each in mutants if each.name in sample | left]
    by_cases = set(
        sweep_with_test_client(port, reaches, chosen, sample, by_scripts, vectors, arguments)
    )

    names, killed = [each.name for each in mutants], by_cases | by_scripts.keys()
    list_survivors(names, killed, equivalent)
    rows = {file: {each.name for each in mutants if each.file == file} for file in port.probed}
    together = report("Both commands", rows | {"All": set(names)}, killed, equivalent)
    print()
    list_survivors(sorted(sample), by_cases, set())
    alone = report("test-client alone", {"The sample": sample}, by_cases, set())
    sys.exit(together < TARGET_TOGETHER or alone < TARGET_ALONE)


if __name__ == "__main__":
    main()
