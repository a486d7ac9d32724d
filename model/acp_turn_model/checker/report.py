"""What a check found."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from acp_turn_model.language.interpreter import Moment
from acp_turn_model.language.spec import Bounds, Spec


@dataclass(frozen=True)
class Counterexample:
    design: Spec
    bounds: Bounds
    property: str
    moments: list[Moment]
    how: str  # what is wrong at the end of the story
    loop_from: int | None = None  # in a run that never ends, the first step that repeats

    @cached_property
    def path(self) -> list[str]:
        return [moment.step.name for moment in self.moments]


@dataclass(frozen=True)
class Result:
    id: str
    holds: bool | None  # None if the search stopped before it could tell
    faults: list[str]  # those that have no story: a gap in a table, or a run that is missing
    tell: Callable[[], Counterexample | None] | None = field(default=None, repr=False)

    @cached_property
    def counterexample(self) -> Counterexample | None:
        """A story costs a search of its own, so it is found only when it is asked for."""
        return self.tell() if self.tell else None


@dataclass(frozen=True)
class Report:
    design: Spec
    bounds: Bounds
    states: int
    stopped: str | None  # why the search did not finish
    results: dict[str, Result]
    warnings: list[str]

    @property
    def holds(self) -> bool:
        return self.stopped is None and all(result.holds for result in self.results.values())

    @property
    def broken(self) -> list[str]:
        return [id for id, result in self.results.items() if result.holds is False]
