"""Run `test-agent --scripted-model` on five widely used agents, and print the table.

    python benchmarks/agents.py [--runs 3] [--into DIR] [AGENT...] [-- TEST-AGENT OPTIONS...]

It needs Linux, `unshare`, `ip`, npm and Node 22 or later, and installs about 2 GB. Only npm uses
the network. Each agent runs with an empty environment, in a namespace that has only loopback.
"""

import argparse
import json
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

RECIPES = Path(__file__).resolve().parent / "agents"


class Agent(NamedTuple):
    title: str
    package: str
    options: tuple[str, ...] = ()
    programs: str = ".bin"  # within node_modules


ASKING = ("--mode", "default")  # the mode in which it asks for permission

AGENTS = {
    "claude": Agent("Claude", "@agentclientprotocol/claude-agent-acp@0.117.1", ASKING),
    "codex": Agent("Codex", "@agentclientprotocol/codex-acp@2.14.1"),
    "gemini": Agent("Gemini CLI", "@google/gemini-cli@0.72.0"),
    # Its install script would link this program, and no install script is run.
    "opencode": Agent("OpenCode", "opencode-ai@1.19.5", programs="opencode-linux-*/bin"),
    "qwen": Agent("Qwen Code", "@qwen-code/qwen-code@0.24.4", ASKING),
}
# These share their agent's installation and recipe.
AGENTS |= {
    f"{name}-v2": agent._replace(
        title=f"{agent.title}, v2", options=(*agent.options, "--protocol", "2")
    )
    for name, agent in AGENTS.items()
    if name in ("claude", "codex")
}

# These agents take seconds of CPU to start, so few run at once, and each gets time.
OPTIONS = ("--scripted-model", "--jobs", "3", "--timeout", "120", "--cancel-timeout", "40")

# A process namespace too, so that nothing that an agent leaves running outlives its run.
UNSHARE = ("unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child")
INSIDE = "--inside-namespace"

CELLS = {"passed": "ok", "not_exercised": "not reached", "skipped": "not offered"}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("agents", nargs="*", metavar="AGENT", help=", ".join(AGENTS))
    parser.add_argument("--runs", type=int, default=1, help="Fail unless this many runs agree.")
    parser.add_argument("--into", type=Path, default=Path("build/agents"),
                        help="Where the agents, the reports and the traces go.")  # fmt: skip
    split = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    arguments, extra = parser.parse_args(sys.argv[1:split]), sys.argv[split + 1 :]
    names, into = arguments.agents or list(AGENTS), arguments.into.resolve()
    if unknown := set(names) - set(AGENTS):
        parser.error(f"unknown agent: {', '.join(sorted(unknown))}")

    require_tools()
    for name in names:
        install(name, into)
    reports = {name: [] for name in names}
    for number in range(1, arguments.runs + 1):
        for name in names:
            reports[name].append(run(name, into, number, extra))
    print(table(reports))
    if problems := list(problems_in(reports)):
        sys.exit("\n".join(problems))


def require_tools():
    if missing := [each for each in ("unshare", "ip", "node", "npm") if not shutil.which(each)]:
        sys.exit(f"This needs {', '.join(missing)}.")
    version = subprocess.check_output(["node", "--version"], text=True).strip()
    if int(version.lstrip("v").split(".")[0]) < 22:
        sys.exit(f"Claude and Qwen Code need Node 22 or later, and this is {version}.")
    if subprocess.run(isolated(["true"])).returncode:
        sys.exit("No agent is run without a network namespace that has only loopback.")


def product(name):
    return name.removesuffix("-v2")


def install(name, into):
    package, _, version = AGENTS[name].package.rpartition("@")
    manifest = into / product(name) / "node_modules" / package / "package.json"
    if manifest.exists() and json.loads(manifest.read_bytes())["version"] == version:
        return
    npm = ["npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", "--save-exact"]
    command = [*npm, "--prefix", into / product(name), AGENTS[name].package]
    if subprocess.run(command, stdout=sys.stderr).returncode:
        sys.exit(f"npm could not install {AGENTS[name].package}.")


def isolated(command):
    unshare, *flags = UNSHARE
    return [shutil.which(unshare), *flags, sys.executable, __file__, INSIDE, shutil.which("ip"),
            *command]  # fmt: skip


def inside_namespace(ip, *command):
    """This is the namespace's first process, so all others end with it."""
    if (interfaces := [name for _, name in socket.if_nameindex()]) != ["lo"]:
        sys.exit(f"The namespace has more than loopback: {', '.join(interfaces)}.")
    subprocess.run([ip, "link", "set", "lo", "up"], check=True)
    sys.exit(subprocess.run(command).returncode)


def run(name, into, number, extra):
    agent, results = AGENTS[name], into / "results" / f"{name}-{number}"
    shutil.rmtree(results, ignore_errors=True)
    results.mkdir(parents=True)
    installed = into / product(name) / "node_modules"
    programs = min(installed.glob(agent.programs), key=lambda path: len(str(path)))
    path = f"{programs}:{Path(shutil.which('node')).parent}:/usr/bin:/bin"
    command = [sys.executable, "-m", "acp_turn_tools", "test-agent", *OPTIONS, *agent.options,
               "--known-failures", RECIPES / f"{name}.known-failures",
               "--json", "--keep-content", "--traces", results, *extra,
               "--", "sh", RECIPES / f"{product(name)}.sh"]  # fmt: skip
    print(f"\n{agent.title}, run {number}", file=sys.stderr)
    started = time.monotonic()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        environment = {"PATH": path, "HOME": scratch, "TMPDIR": scratch}
        done = subprocess.run(isolated(command), env=environment, stdout=subprocess.PIPE)
    if not done.stdout:
        sys.exit(f"test-agent gave no report on {agent.title}.")
    (results / "report.json").write_bytes(done.stdout)
    report = json.loads(done.stdout)
    print(f"{report['summary']} ({time.monotonic() - started:.0f} s)", file=sys.stderr)
    return report


def cell(case):
    """The verdict, and the rules behind it."""
    rules = sorted({each["rule"] for each in case["findings"] if each["level"] != "unclear"})
    if case["status"] in ("failed", "known_failure"):
        return f"**fails** {', '.join(rules)}"
    return f"warns {', '.join(rules)}" if rules else CELLS.get(case["status"], "ok")


def table(reports):
    """A cell is empty if that version of ACP has no such case."""
    columns = [{case["name"]: cell(case) for case in runs[0]["cases"]} for runs in reports.values()]
    cases = dict.fromkeys(case for column in columns for case in column)
    rows = [["Case", *(AGENTS[name].title for name in reports)], ["---"] * (1 + len(reports))]
    rows += [[f"`{case}`", *(column.get(case, "") for column in columns)] for case in cases]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def problems_in(reports):
    for name, runs in reports.items():
        for number, report in enumerate(runs, start=1):
            if report["verdict"] != "passed":
                yield f"{name}, run {number}, with its known failures: {report['summary']}"
        for same in zip(*(report["cases"] for report in runs), strict=True):
            if len(set(cells := [cell(case) for case in same])) > 1:
                yield f"{name}, {same[0]['name']}: the runs differ: {'; '.join(cells)}"


if __name__ == "__main__":
    inside_namespace(*sys.argv[2:]) if sys.argv[1:2] == [INSIDE] else main()
