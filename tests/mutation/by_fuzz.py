"""What a default run of `acp-turn fuzz` finds in a mutant, without making the scripts anew.

The scripts depend on the seed and the model alone. One run records them with the replies of the
sound port. A mutant that gives those very replies passes, and any other is judged by the command's
own code.
"""

import subprocess
from collections import deque
from dataclasses import dataclass
from itertools import chain, islice
from tempfile import TemporaryFile

from port_copy import node, take_probes

from acp_turn_tools.cli.fuzz import DEFAULT_SCRIPTS
from acp_turn_tools.fuzz import saved
from acp_turn_tools.fuzz.pipe import Pipe
from acp_turn_tools.fuzz.search import Search
from acp_turn_tools.fuzz.sides import SIDES, Script
from acp_turn_tools.fuzz.subject import Subject
from acp_turn_tools.vectors import COMMITTED

TIMEOUT_S = 60  # Only a busy machine comes near it, since `node` ends a mutant that spins.
FIRST_BATCH, LARGEST_BATCH = 25, 200  # The largest takes about half of a mutant's CPU time.
AGENT_FILES = ("agent.js", "session.js", "run.js")
SHARED_FILES = ("connection.js", "evidence.js")


@dataclass
class Recording:
    name: str
    side: str
    features: frozenset[str]
    script: Script
    commands: bytes
    replies: bytes
    probes: set[str | None]

    def rank(self, mutant):
        return 0


class Tape(Pipe):
    """It keeps the lines of the latest script."""

    def __init__(self, argv, side):
        super().__init__(argv, side, SIDES[side].view, TIMEOUT_S)
        self.commands, self.replies = [], []

    def start(self, options):
        self.commands, self.replies = [], []
        super().start(options)

    def _exchange(self, unsent):
        reply = super()._exchange(unsent)
        self.commands.append(unsent)
        self.replies.append(reply)
        return reply

    def kill(self):
        self._end_process(0)
        self.quit()


def record(port, side_name, *, random):
    """The random scripts, or else the vectors."""
    side, recordings = SIDES[side_name], []

    def keep(name, script):
        lines = b"".join(pipe.commands), b"".join(pipe.replies)
        heard = take_probes(folder / "probes")
        recordings.append(Recording(name, side_name, subject.features, script, *lines, heard))

    class RecordingSearch(Search):
        def _count(self, play):
            before = len(self._passed)
            super()._count(play)
            if len(self._passed) > before:
                keep(f"{side_name} script {len(self._passed)}", play.script)
            else:  # It repeats an earlier one.
                take_probes(folder / "probes")

    with port.copy(port.probed) as folder:
        pipe = Tape(node(folder / "driver/main.js", folder / "probes"), side_name)
        subject = Subject(side, pipe, frozenset(pipe.launch()))
        for case in [] if random else saved.load(side, COMMITTED / f"{side_name}.json"):
            if subject.features.issuperset(case.features):
                assert not subject.failure_on(side.script_of(case)), f"{case.name} fails"
                keep(case.name, side.script_of(case))
        if random:
            RecordingSearch(subject, lambda _: None).run(0, DEFAULT_SCRIPTS, None)
        pipe.quit()
    return recordings


def reaching(recordings, mutant):
    own_side = "agent" if mutant.file in AGENT_FILES else "client"
    sides = SIDES if mutant.file in SHARED_FILES else [own_side]
    return [each for each in recordings if mutant.probe in each.probes and each.side in sides]


def first_killer(port, most_judged, mutant, recordings):
    """The likeliest killer is judged at once, and each of the others if its replies change."""
    with port.copy({mutant.file: mutant.source}) as folder:
        driver = node(folder / "driver/main.js")
        pipes = {side: Tape(driver, side) for side in SIDES}
        try:
            judged = islice(chain(recordings[:1], _changed(driver, recordings[1:])), most_judged)
            return next((each.name for each in judged if _fails(each, pipes[each.side])), None)
        finally:
            for pipe in pipes.values():
                pipe.kill()


def _changed(driver, recordings):
    """Scripts are played in batches, since on a busy machine each round trip costs a wait."""
    waiting, size = deque(recordings), FIRST_BATCH
    while waiting:
        batch = list(islice(waiting, size))
        size = min(4 * size, LARGEST_BATCH)
        with TemporaryFile() as commands, TemporaryFile() as replies:
            for each in batch:
                commands.write(
                    b'{"do": "hello", "side": "%s"}\n' % each.side.encode() + each.commands
                )
            commands.seek(0)
            subprocess.run(driver, stdin=commands, stdout=replies, stderr=subprocess.DEVNULL)
            replies.seek(0)
            for each in batch:
                waiting.popleft()
                _, *lines = (replies.readline() for _ in range(1 + each.commands.count(b"\n")))
                if b"".join(lines) != each.replies:
                    yield each
                if not lines[-1]:  # The driver died here.
                    break


def _fails(recording, pipe):
    subject = Subject(SIDES[recording.side], pipe, recording.features)
    failure = subject.failure_on(recording.script)
    if failure and "signal" in failure.fault:  # Earlier scripts may have used up its CPU time.
        failure = subject.failure_on(recording.script)
    return failure is not None
