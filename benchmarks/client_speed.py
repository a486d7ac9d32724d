"""Time the reference client beside BenchFlow and the official Python SDK.

    python benchmarks/client_speed.py [--python PYTHON] [--runs N] [streams|v2|latency|scale]...

Each client gets a virtual environment of its own on the same Python, which BenchFlow needs to be
3.12. They are made once, under ~/.cache/acp-turn/benchmarks. Every measurement is a fresh process
that talks to client/agent.py over pipes, and the clients take turns. Figures are medians, but for
latency, where the worst run is shown too. The bare loop only reads and parses, which shows
the limit. The exit status is 1 if a goal is missed.
"""

import json
import os
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from statistics import median

import click
from rich import box
from rich.console import Console
from rich.table import Table

HERE = Path(__file__).resolve().parent
REQUIREMENTS = {
    "acp-turn": ["--editable", str(HERE.parent)],
    "benchflow": ["benchflow==0.7.11", "agent-client-protocol==0.12.1"],
    "sdk": ["agent-client-protocol==1.2.0"],
}
OURS = ("asyncio", "trio")
RIVALS = ("benchflow", "sdk")
HEADINGS = ("ours, asyncio", "ours, trio", "BenchFlow", "Python SDK")
# BenchFlow depends on LiteLLM, which would otherwise fetch a price list when it is imported.
OFFLINE = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "OTEL_SDK_DISABLED": "true"}


class Bench:
    def __init__(self, python, home, runs):
        self.python, self.home, self.runs = python, home, runs
        self.missed = []

    def environment(self, name):
        place = self.home / name
        ready, wanted = place / "installed", " ".join(REQUIREMENTS[name])
        if not ready.exists() or ready.read_text() != wanted:
            click.echo(f"Installing {name} in {place}", err=True)
            if not shutil.which(self.python) or subprocess.call([self.python, "-m", "venv", place]):
                raise click.UsageError(f"{self.python} does not run. Name a 3.12 with --python.")
            subprocess.run([place / "bin/pip", "install", "-q", *REQUIREMENTS[name]], check=True)
            ready.write_text(wanted)
        return place / "bin/python"

    def measure(self, clients, runs=None, **job):
        """For each client, each figure's values over the runs."""
        results = {client: defaultdict(list) for client in clients}
        for _ in range(runs or self.runs):
            for client in clients:
                python = self.environment("acp-turn" if client in (*OURS, "bare") else client)
                command = [python, HERE / "client/subject.py", client, json.dumps(job)]
                done = subprocess.run(command, capture_output=True, env=os.environ | OFFLINE)
                if done.returncode:
                    raise click.ClickException(f"{client} failed on {job}:\n{done.stderr.decode()}")
                for figure, value in json.loads(done.stdout).items():
                    results[client][figure].append(value)
        return results

    def goal(self, what, is_met):
        if not is_met:
            self.missed.append(what)
        return f"{what}: {'met' if is_met else 'MISSED'}"


# An outcome keeps 32 Mi characters, and 35 large frames stay under that.
STREAMS = (  # The last figure is the goal, as a multiple of the faster rival's rate.
    ("100,000 small", "text 100000", 100_000, 8),
    ("30,000 tool updates", "tools 10000", 30_000, 4),
    ("35 of 0.9 MB", "large 35", 35, 2),
)
# The characters and the tool calls that a client must have kept, or it has not done the job.
KEPT = {"text 100000": (800_000, 0), "tools 10000": (0, 10_000), "large 35": (35 * 900_000, 0)}


def stream(bench, clients, prompt, **job):
    results = bench.measure(clients, prompt=prompt, **job)
    for client, result in results.items():
        kept = {*zip(result["characters"], result["tools"], strict=True)}
        assert kept == {KEPT[prompt]}, (client, result)
    return results


def streams(bench):
    yield "Updates a second", *HEADINGS, "Bare loop", "ours / faster rival", "Goal"
    for label, prompt, updates, wanted in STREAMS:
        results = stream(bench, (*OURS, *RIVALS, "bare"), prompt)
        for clock, row in ("seconds", label), ("cpu_seconds", "  by the client's CPU time"):
            rates = [updates / median(result[clock]) for result in results.values()]
            ours, rival, bare = min(rates[:2]), max(rates[2:4]), rates[4]
            ratio = ours / rival
            if clock == "seconds":
                goal = ""
            elif ratio < wanted and bare / rival < wanted:  # The bare loop misses it too.
                goal = bench.goal(f"{wanted}x out of reach; 90% of bare", ours >= 0.9 * bare)
            else:
                goal = bench.goal(f"{wanted}x", ratio >= wanted)
            yield row, *(f"{rate:,.0f}" for rate in rates), f"{ratio:.1f}x", goal


def v2(bench):
    """BenchFlow has no client of v2. For large frames, `streams` shows that 4x is out of reach."""
    ratios = "ours, v2 / v1", "Goal", "ours / SDK", "Goal"
    yield "ACP v2, updates a CPU second", *HEADINGS[:2], "Python SDK", *ratios
    for label, prompt, updates, wanted in STREAMS:
        results = (
            *stream(bench, (*OURS, "sdk"), prompt, protocol=2).values(),
            *stream(bench, OURS, prompt).values(),
        )
        rates = [updates / median(result["cpu_seconds"]) for result in results]
        of_v1, of_sdk = min(rates[0] / rates[3], rates[1] / rates[4]), min(rates[:2]) / rates[2]
        yield (
            label,
            *(f"{rate:,.0f}" for rate in rates[:3]),
            f"{of_v1:.0%}",
            bench.goal("80%", of_v1 >= 0.8),
            f"{of_sdk:.1f}x",
            bench.goal("4x", of_sdk >= 4) if wanted >= 4 else "",
        )


def latency(bench):
    yield "Milliseconds, median (worst)", *HEADINGS, "Goal"
    for label, figure, due, job in (
        ("wall deadline to cancel", "until_noted", 1, {"prompt": "hang 0", "wall": 1}),
        ("idle deadline to cancel", "until_noted", 1, {"prompt": "trail-off 100", "idle": 1}),
        ("answer to return", "after_noted", 0, {"prompt": "pause 100"}),
        ("the same, 120 s idle limit", "after_noted", 0, {"prompt": "pause 100", "idle": 120}),
    ):
        results = bench.measure(OURS, **job)
        results |= bench.measure(["benchflow"], runs=1 if job.get("idle") == 120 else None, **job)
        if job.keys() == {"prompt"}:  # The SDK has no deadlines.
            results |= bench.measure(["sdk"], **job)
        late = [[1000 * (each - due) for each in result[figure]] for result in results.values()]
        cells = [f"{median(values):,.1f} ({max(values):,.1f})" for values in late]
        yield label, *[*cells, "none"][:4], bench.goal("20 ms", max(late[0] + late[1]) <= 20)


def scale(bench):
    yield "Scale", *HEADINGS[:2], "Goal"
    results = bench.measure(OURS, sessions=1000).values()
    kept = [min(result["kept"]) for result in results]
    slowest = [max(result["slowest_cleanup"]) for result in results]
    yield (
        "1,000 sessions time out: usage kept",
        *map(str, kept),
        bench.goal("all", min(kept) == 1000),
    )
    cells = (f"{seconds:.2f} s" for seconds in slowest)
    yield "  slowest, from deadline to return", *cells, bench.goal("5 s", max(slowest) <= 5)

    for workload, noun, size in ("text", "updates", 100_000), ("open", "open tool calls", 1000):
        costs = []
        for count in size, 10 * size:
            results = bench.measure(OURS, prompt=f"{workload} {count}", idle=120).values()
            costs.append([(median(each["seconds"]), median(each["mib"])) for each in results])
            # Peak memory moves in steps, so the smaller run counts as at least 1 MiB.
            linear = all(
                large[0] <= 15 * small[0] and large[1] <= 15 * max(small[1], 1)
                for small, large in zip(costs[0], costs[-1], strict=True)
            )
            cells = (f"{seconds:.3f} s, {mib:.1f} MiB" for seconds, mib in costs[-1])
            goal = bench.goal("10x costs under 15x", linear) if count > size else ""
            yield f"{count:,} {noun}", *cells, goal

    results = bench.measure(OURS, runs=1, turns=10_000).values()
    leaked = [result["leaked_blocks"][0] for result in results]
    goal = bench.goal("under 1 in 10 turns", max(leaked) < 1000)
    yield "10,000 turns: memory blocks gained", *map(str, leaked), goal


PARTS = {"streams": streams, "v2": v2, "latency": latency, "scale": scale}


@click.command(help=__doc__)
@click.option("--python", default="python3.12", show_default=True)
@click.option("--runs", default=5, show_default=True, type=click.IntRange(min=1))
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(python, runs, parts):
    bench = Bench(python, Path.home() / ".cache/acp-turn/benchmarks", runs)
    for part in parts or PARTS:
        headings, *rows = PARTS[part](bench)
        table = Table(*headings, box=box.MARKDOWN)
        for row in rows:
            table.add_row(*row)
        Console(width=170).print(table)
    sys.exit(1 if bench.missed else 0)


if __name__ == "__main__":
    main()
