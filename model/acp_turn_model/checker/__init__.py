"""Check a design against every property, over every interleaving within some bounds."""

from collections.abc import Callable
from dataclasses import dataclass

from acp_turn_model.checker import structure
from acp_turn_model.checker.liveness import endless_run
from acp_turn_model.checker.search import Search
from acp_turn_model.common.world import Moment, play
from acp_turn_model.common.world.bounds import ALL_FRAMES, DEFAULT_BOUNDS, FULL_TABLES, Bounds
from acp_turn_model.common.world.parts import OVERFLOW
from acp_turn_model.language.design import Design
from acp_turn_model.v1.properties import PROPERTIES

MAX_STATES = 20_000_000


@dataclass(frozen=True)
class Counterexample:
    design: Design
    bounds: Bounds
    property: str
    path: list[str]  # names of `world.STEPS`
    loop: list[str]  # for a turn that never ends, the steps that then repeat

    def moments(self) -> list[Moment]:
        return play(self.design, self.bounds, self.path + self.loop)

    def how(self) -> str:
        """What is wrong at the end of the story."""
        if self.loop:
            return (
                f"From step {len(self.path) + 1} this can repeat for ever, and the turn never ends."
            )
        if self.property == "turn-ends":
            return "No timer is left to end the turn, so it can wait here for ever."
        return next(b.how for b in self.moments()[-1].breaches if b.property == self.property)


@dataclass(frozen=True)
class Result:
    id: str
    holds: bool | None  # None if the search stopped before it could tell
    counterexample: Counterexample | None
    faults: list[str]  # of the tables themselves, which need no story


@dataclass(frozen=True)
class Report:
    design: Design
    bounds: Bounds
    states: int
    further_states: int  # in the searches of what `bounds` leaves out
    stopped: str | None  # why the search did not finish
    overflow: Counterexample | None  # how a queue outgrew its bound, if that is why
    results: dict[str, Result]

    @property
    def holds(self) -> bool:
        return self.stopped is None and all(result.holds for result in self.results.values())


def check(
    design: Design,
    bounds: Bounds = DEFAULT_BOUNDS,
    *,
    max_states: int = MAX_STATES,
    progress: Callable[[Search], None] = lambda search: None,
) -> Report:
    """Search the interleavings within `bounds`, and then every cause and every frame apart."""
    searches = [Search(design, each) for each in (bounds, FULL_TABLES, ALL_FRAMES)]
    for search, limit in zip(searches, (max_states, MAX_STATES, MAX_STATES), strict=True):
        search.run(limit, progress)
        if stopped := search.stopped:
            break

    tables = design.client, design.agent
    fired = {id for search in searches for id in search.fired}
    faults = {
        "reachable": [f for t in tables for f in structure.unreached(t, fired) if not stopped],
        "no-overlap": [fault for table in tables for fault in structure.overlaps(table)],
        "complete": [fault for table in tables for fault in structure.gaps(table)],
    }

    def shortest(id: str) -> Counterexample | None:
        found = filter(None, (_counterexample(design, search, id) for search in searches))
        return next(found, None)

    def result(id: str) -> Result:
        counterexample, its_faults = shortest(id), faults.get(id, [])
        broken = counterexample is not None or bool(its_faults)
        undecided = stopped is not None and id != "no-overlap"  # which needs no search
        holds = False if broken else None if undecided else True
        return Result(id, holds, counterexample, its_faults)

    # Smaller bounds leave rules unused through no fault of the design.
    roomy = all(given >= default for given, default in zip(bounds, DEFAULT_BOUNDS, strict=True))
    results = {id: result(id) for id in PROPERTIES if roomy or id != "reachable"}
    states, *further = (search.states for search in searches)
    return Report(design, bounds, states, sum(further), stopped, shortest(OVERFLOW), results)


def _counterexample(design: Design, search: Search, id: str) -> Counterexample | None:
    if id in search.broken:
        return Counterexample(design, search.bounds, id, search.path_that_breaks(id), [])
    if id == "turn-ends" and search.stopped is None and (run := endless_run(search)):
        return Counterexample(design, search.bounds, id, *run)
    return None
