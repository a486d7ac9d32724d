"""The JavaScript port's mutants, and copies of the port that hold a mutant or probes."""

import json
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from score import HERE

PORT = HERE.parents[1] / "examples/javascript"
HARNESS = ("adapter.js",)  # and all of driver/


@dataclass
class Mutant:
    name: str
    file: str
    line: int
    probe: str | None  # None if every test reaches it
    source: str


class Port:
    def __init__(self):
        paths = [*PORT.rglob("*.js"), PORT / "package.json"]
        self._files = {str(path.relative_to(PORT)): path.read_text() for path in paths}
        self.mutants, self.probed = [], {}
        for path in sorted(PORT.glob("*.js")):
            if path.name not in HARNESS:
                command = ["node", HERE / "javascript/mutants.mjs", path]
                made = json.loads(subprocess.check_output(command))
                self.mutants += [Mutant(**each) for each in made["mutants"]]
                self.probed[path.name] = made["probed"]

    @contextmanager
    def copy(self, changed):
        with tempfile.TemporaryDirectory() as name:
            (Path(name) / "driver").mkdir()
            for file, source in (self._files | changed).items():
                (Path(name) / file).write_text(source)
            yield Path(name)


def node(program, probes=""):
    """The command that runs a program. A mutant that spins dies after 2 s of CPU time."""
    shell = f'ulimit -c 0; ulimit -t {"unlimited" if probes else 2}; PROBES="$0" exec "$@"'
    preload = HERE / "javascript/preload.cjs"
    return ["sh", "-c", shell, str(probes), "node", "--require", str(preload), str(program)]


def take_probes(path):
    """Those that were set off since the last call."""
    probes = set(map(sys.intern, path.read_text().split()))
    path.write_text("")
    return probes | {None}
