"""`acp-turn check` against SPIN on the same model, as whole processes.

    python benchmarks/checker.py

Needs `spin`, `gcc` and GNU `time`. Each run starts in a new directory, and the two sides take
turns. Times are medians. Our side always includes liveness and the full cause table; SPIN's
includes liveness only in the row that says so.
"""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

RUNS = 5
ACP_TURN = [sys.executable, "-m", "acp_turn_tools"]
BOUNDS = ["", "--tools 2", "--tools 3 --slots 3"]
SAFETY = "-DSAFETY -DNOCLAIM -DNOREDUCE"
SPIN = {
    "SPIN end to end, gcc -O2": f"spin -a turn.pml && gcc -O2 {SAFETY} -o pan pan.c && ./pan",
    "pan alone, -O2": "./pan",
    "SPIN end to end, gcc -O0": f"spin -a turn.pml && gcc -O0 {SAFETY} -o pan pan.c && ./pan",
    "SPIN with liveness, gcc -O2": "spin -a turn.pml && gcc -O2 -DNOREDUCE -DNFAIR=3 -o pan pan.c "
    "&& ./pan -a -f",
}


def measure(command, directory):
    """Seconds, peak MiB and output."""
    start = time.perf_counter()
    done = subprocess.run(
        ["time", "-f", "%M", *command], cwd=directory, capture_output=True, text=True, check=True
    )
    return time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024, done.stdout


def compare(bounds):
    model = subprocess.check_output([*ACP_TURN, "export", "promela", *bounds.split()], text=True)
    results = defaultdict(list)
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory() as directory:
            Path(directory, "turn.pml").write_text(model)
            *cost, output = measure([*ACP_TURN, "check", "--json", *bounds.split()], directory)
            results["acp-turn check"].append(cost)
            states = json.loads(output)["states"]
            for name, script in SPIN.items():
                if bounds and "liveness" in name:
                    continue  # it would take minutes
                *cost, output = measure(["sh", "-c", script], directory)
                results[name].append(cost)
                assert "errors: 0" in output, output
                assert "liveness" in name or re.search(rf"\b{states} states, stored", output)

    print(f"\n{bounds or 'Default bounds'}: {states:,} states\n")
    print("| | Seconds | Peak MiB | Time against ours |\n|---|---:|---:|---:|")
    ours = statistics.median(seconds for seconds, _ in results["acp-turn check"])
    for name, costs in results.items():
        seconds, memory = (statistics.median(column) for column in zip(*costs, strict=True))
        print(f"| {name} | {seconds:.2f} | {memory:.0f} | {seconds / ours:.1f}x |", flush=True)


if __name__ == "__main__":
    for each in BOUNDS:
        compare(each)
