"""`acp-turn check` against SPIN on the same model, as whole processes.

    python benchmarks/checker.py [SIZE...]

Needs `spin`, `gcc`, GNU `time` and 8 GiB of memory. Each run starts in a new directory. Our time
is the median of several runs, and includes liveness. SPIN's is of one run, and of safety alone.
"""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

ACP_TURN = [sys.executable, "-m", "acp_turn_tools"]
COMPILE = "spin -o2 -a turn.pml && gcc -O2 -DSAFETY -DNOCLAIM -DNOREDUCE -o pan pan.c"


class Size(NamedTuple):
    bounds: str
    runs: int
    goal: int | None  # how many times as fast as SPIN; without one, SPIN cannot hold the states


SIZES = {
    "small": Size("--turns 1 --tools 0 --permissions 0 --slots 1", 5, 2),
    "medium": Size("--slots 1", 5, 4),
    "default": Size("", 5, 4),
    "billion": Size("--turns 3 --tools 2 --permissions 2 --slots 3", 1, None),
    "v2-small": Size("--protocol 2 --turns 1 --tools 0 --permissions 0 --slots 1", 5, 2),
    "v2-medium": Size("--protocol 2 --tools 0 --permissions 0 --slots 1", 3, 4),
    "v2-default": Size("--protocol 2", 1, None),
}


def measure(command, directory):
    """Seconds, peak MiB and output."""
    start = time.perf_counter()
    done = subprocess.run(
        ["time", "-f", "%M", *command], cwd=directory, capture_output=True, text=True, check=True
    )
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024, done.stdout


def compare(size, directory):
    """Print a row, and say whether it meets its goal."""
    bounds = size.bounds.split()
    runs = [measure([*ACP_TURN, "check", "--json", *bounds], directory) for _ in range(size.runs)]
    seconds, memory = (statistics.median(run[column] for run in runs) for column in (0, 1))
    states = json.loads(runs[0][2])["states"]
    row = f"| {size.bounds or 'Default'} | {states:,} | {seconds:.2f} s, {memory:,.0f} MiB |"
    if size.goal is None:
        print(row, "| | |", flush=True)
        return True

    model = subprocess.check_output([*ACP_TURN, "export", "promela", *bounds], text=True)
    Path(directory, "turn.pml").write_text(model)
    compiling, _, _ = measure(["sh", "-c", COMPILE], directory)
    # A hash table that fits the states is SPIN's best case.
    searching, its_memory, output = measure(["./pan", f"-w{states.bit_length() + 1}"], directory)
    assert "errors: 0" in output, output
    assert int(re.search(r"(\d+) states, stored", output)[1]) == states, output
    ratio = (compiling + searching) / seconds
    spin = f"{compiling + searching:.1f} s, {its_memory:,.0f} MiB"
    print(row, f"{spin} | {searching:.1f} s | {ratio:.1f}x |", flush=True)
    return ratio >= size.goal


if __name__ == "__main__":
    print("| Bounds | States | `check` | SPIN end to end | `pan` alone | Ratio |")
    print("|---|---:|---:|---:|---:|---:|")
    met = []
    for name in sys.argv[1:] or SIZES:
        with tempfile.TemporaryDirectory() as directory:
            met.append(compare(SIZES[name], directory))
    sys.exit(not all(met))
