"""Plays scripts on a driver, within the features that it declares."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from acp_turn_model.timed.script import Json
from acp_turn_tools.findings import Finding
from acp_turn_tools.fuzz.blame import finding_for
from acp_turn_tools.fuzz.pipe import DriverFault, DriverHung, Pipe
from acp_turn_tools.fuzz.sides import Script, Side
from acp_turn_tools.lockstep.lockstep import Lockstep
from acp_turn_tools.lockstep.port import Breach

# The keys of an outcome that a client has only with a feature.
OUTCOME_KEYS = {"cost": ("cost", "meta"), "update_callback": ("undelivered_updates",)}


@dataclass
class Failure(BaseException):
    """It is no `Exception`, so that Hypothesis lets it through and leaves the shrinking to us."""

    script: Script  # up to the input that failed
    story: list[str]
    finding: Finding | None = None
    fault: str = ""  # if there is no finding, how the driver broke its contract
    hung: bool = False
    log: str = ""


@dataclass
class Subject:
    side: Side
    pipe: Pipe
    features: frozenset[str]
    protocol: int = 1  # of its random scripts

    def failure_on(self, script: Script) -> Failure | None:
        try:
            play = Play(self, script.options)
            for step in script.inputs:
                play.apply(step)
        except Failure as failure:
            return failure
        return None


class Play(Lockstep):
    """One script. It passes over an input that takes a feature which the driver lacks.

    Sometimes only the model's run shows that, and the rest of the script is then not judged.
    """

    def __init__(self, subject: Subject, options: Json) -> None:
        self.subject, self.side = subject, subject.side
        self.lacking = self.side.features - subject.features
        self.script = Script(self.side.options_within(options, subject.features))
        self.story = []
        self.is_judged = True
        with self._as_failure():
            subject.pipe.start(self.script.options)
            port = self.side.port(subject.pipe, self.script.options, subject.features)
        super().__init__(self.side.model(**self.script.options), port)

    def apply(self, step: Any) -> None:
        step = self.side.input_within(step, self.subject.features)
        longer = Script(self.script.options, [*self.script.inputs, step])
        if not self.is_judged or self._needs_more(longer, []):
            return
        self.script = longer
        with self._as_failure():
            differences = self.differences_after(step)
        self.is_judged = not self._needs_more(self.script, self.model.used)
        if differences and self.is_judged:
            finding = finding_for(self.side, self.script, self, self._place)
            raise Failure(self.script, self.story, finding, log=self.subject.pipe.log())

    def views(self) -> tuple[Json, Json]:
        expected, seen = super().views()
        unknown = [key for feature in self.lacking for key in OUTCOME_KEYS.get(feature, ())]
        if unknown and "outcomes" in expected:
            expected["outcomes"] = [_without(unknown, each) for each in expected["outcomes"]]
        return expected, seen

    @property
    def _place(self) -> str:
        return f"input {len(self.script.inputs)}" if self.script.inputs else "the handshake"

    def _needs_more(self, script: Script, used: list[str]) -> bool:
        return bool(self.lacking and self.lacking.intersection(self.side.needs(script, used)))

    @contextmanager
    def _as_failure(self) -> Iterator[None]:
        try:
            yield
        except (Breach, DriverFault) as error:
            failure = Failure(self.script, self.story, log=self.subject.pipe.log())
            if isinstance(error, Breach):
                details = (self.side.name, error.seen, error.allowed, self._place)
                protocol = self.script.options.get("protocol", 1)
                failure.finding = Finding.of(error.rule, *details, protocol=protocol)
            else:
                step = f" ({' '.join(self.story[-1].split())})" if self.story else ""
                failure.fault = f"At {self._place}{step}, the driver {error}."
                failure.hung = isinstance(error, DriverHung)
            raise failure from error


def _without(keys: list[str], outcome: object) -> object:
    if not isinstance(outcome, dict):
        return outcome
    return {key: value for key, value in outcome.items() if key not in keys}
