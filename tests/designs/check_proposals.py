"""Checks the proposals, with every pair of peers, and the mends of v2, at the default bounds.

    python tests/designs/check_proposals.py [NAME...]

It takes some minutes, so the test suite uses smaller bounds. It exits 1 on any other finding than
those of docs/proposals.md and SPEC-v2.md.
"""

import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from acp_turn_model.checker import check
from acp_turn_model.protocols import load_design, shelf
from support.findings import BOTH_NEW, FINDINGS
from support.proposing import PROPOSALS

MENDS = {name: (BOTH_NEW, []) for name in shelf(2).shipped if name.endswith("-mended")}
EXPECTED = FINDINGS | MENDS


def is_as_expected(name):
    start = time.process_time()
    design = load_design(name if name in MENDS else PROPOSALS / f"{name}.toml")
    reports = {pair: check(each) for pair, each in {BOTH_NEW: design, **design.rollout}.items()}
    found = {pair: r.stopped or r.broken for pair, r in reports.items() if not r.holds}
    seconds = time.process_time() - start
    print(f"{name}: {reports[BOTH_NEW].states:,} states, {seconds:.0f} s, {found}", flush=True)
    pair, broken = EXPECTED[name]
    return found == ({pair: broken} if broken else {})


if __name__ == "__main__":
    unexpected = [name for name in sys.argv[1:] or EXPECTED if not is_as_expected(name)]
    sys.exit(f"Not as expected: {', '.join(unexpected)}" if unexpected else 0)
