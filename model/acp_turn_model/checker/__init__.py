"""Checks a specification against its properties, over every interleaving within some bounds.

`search.py` explains the method, and is the place to start.
"""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import cached_property, partial

from acp_turn_model.checker import limits, structure
from acp_turn_model.checker.encoding import States
from acp_turn_model.checker.liveness import endless_run, trap_of
from acp_turn_model.checker.report import Counterexample, Report, Result
from acp_turn_model.checker.routes import Routes
from acp_turn_model.checker.search import Search
from acp_turn_model.language.composition import model_of
from acp_turn_model.language.interpreter import Moment, breaches_of
from acp_turn_model.language.model import OVERFLOW, Model
from acp_turn_model.language.spec import DEFAULT_BOUNDS, Bounds, Spec
from acp_turn_model.language.typecheck import typecheck

__all__ = ["Check", "Counterexample", "Report", "Result", "check"]

LARGE_BEHIND_A_FAULT = 250_000  # nodes


def check(spec: Spec, bounds: Bounds = DEFAULT_BOUNDS) -> Report:
    return Check(spec, bounds).report()


class Check:
    """One search, which goes only as far as each question needs."""

    def __init__(
        self,
        spec: Spec,
        bounds: Bounds = DEFAULT_BOUNDS,
        *,
        max_states: int | None = None,
        memory: int | None = None,
        progress: Callable[[Search], None] = lambda search: None,
    ) -> None:
        self.spec, self.bounds = spec, bounds
        self.stopped: str | None = None  # why the search did not finish
        self.interrupted = False
        self._max_states, self._progress = max_states, progress
        self._memory = memory or limits.default_memory()
        self._states = 1
        # Only a whole search fills these in. They are each broken `leads_to` with its trap, the
        # `possible` claims that no run meets, and the rules that some run fires.
        self._traps: dict[str, States] = {}
        self._missing: dict[str, list[str]] = {}
        self._fired: set[str] | None = None

    @cached_property
    def model(self) -> Model:
        typecheck(model := model_of(self.spec, self.bounds))
        return model

    @cached_property
    def search(self) -> Search:
        return Search(self.model, self._memory)

    @property
    def _has_begun(self) -> bool:
        """False if the search was stopped while it was being set up. Asking would try again."""
        return "search" in vars(self)

    @cached_property
    def routes(self) -> Routes:
        return Routes(self.search, self.model.initial)

    def first_broken(self, ids: Collection[str]) -> list[str]:
        """Those of these properties that some run is seen to break, as soon as there is one."""
        with self._stopping():
            while self.search.broken.isdisjoint(ids) and self._advance():
                if self.search.is_worth_a_look:
                    self.search.look_for_breaches()
            if self.search.broken.isdisjoint(ids):
                self._conclude()
            return [id for id in ids if id in self.search.broken or id in self._traps]
        return []

    def first_story(self, wanted: str | None = None) -> Counterexample | None:
        """The shortest story that breaks this property, or any, as soon as there is one."""
        ids = list(self.model.properties) if wanted is None else [wanted]
        broken = self.first_broken(ids)
        with self._stopping():
            if broken and self.search.broken.intersection(ids):
                return self._tell(ids)
            if broken:
                return self._tell_endless(broken[0])
            if wanted is None and self._has_begun and OVERFLOW in self.search.broken:
                return self._tell([OVERFLOW])
        return None

    def give_up_if_large(self, why: str) -> None:
        """Go on with the search, but stop it once its diagram is large.

        Behind its first fault a design can reach a great many states that make no sense.
        """
        with self._stopping():
            while not self.search.finished and not self.stopped:
                if self.search.reached.node_count() > LARGE_BEHIND_A_FAULT:
                    self.stopped = why
                self._advance()

    def report(self) -> Report:
        with self._stopping():
            while self._advance():
                pass
        with self._stopping():  # Whatever stopped the search, what it has found still counts.
            self._conclude()
        broken = self.search.broken if self._has_begun else set()
        tables, intended = self.spec.machines.values(), self.spec.intended.machines
        faults = self._missing | {
            "no-overlap": [fault for table in tables for fault in structure.overlaps(table)],
            "complete": [f for t in tables for f in structure.gaps(t, intended[t.name])],
        }
        ids, warnings = list(self.model.properties), []
        if self.bounds.are_narrow:
            ids.remove("reachable")
        elif self._fired is not None:
            faults["reachable"] = [f for t in tables for f in structure.unreached(t, self._fired)]
        if self.spec.base and "reachable" in ids:  # A proposal may keep a rule just in case.
            ids.remove("reachable")
            warnings = faults.get("reachable", [])

        def result(id: str) -> Result:
            tell = partial(self.first_story, id) if id in broken or id in self._traps else None
            if tell or faults.get(id):
                return Result(id, False, faults.get(id, []), tell)
            needs_search = id != "no-overlap"
            return Result(id, None if self.stopped and needs_search else True, [])

        results = {id: result(id) for id in ids}
        return Report(self.spec, self.bounds, self._states, self.stopped, results, warnings)

    @contextmanager
    def _stopping(self) -> Iterator[None]:
        try:
            yield
        except limits.STOPS as stop:
            self.stopped = limits.why_stopped(stop, self._memory)
            self.interrupted |= isinstance(stop, KeyboardInterrupt)

    def _advance(self) -> bool:
        """Take a round, unless the search is over."""
        if self.stopped or self.search.finished:
            return False
        self.search.advance()
        self._states = self.search.states
        if self._max_states and self._states > self._max_states:
            self.stopped = f"it passed the limit of {self._max_states:,} states"
        self._progress(self.search)
        return True

    def _conclude(self) -> None:
        """Decide what only the whole search can."""
        if self._fired is not None or not self._has_begun:
            return
        search = self.search
        search.look_for_breaches()
        if OVERFLOW in search.broken and not self.stopped:
            self.stopped = limits.OVERFLOWED
        if self.stopped:
            return
        for id, each in self.model.properties.items():
            claims = each.possible
            self._missing[id] = [
                c.failure for c in claims if not search.reaches(search.where(c.test))
            ]
            claim = None if id in search.broken else each.leads_to
            if claim and (trap := trap_of(search, claim)) is not None:
                self._traps[id] = trap
        self._fired = search.rules_fired()

    def _tell(self, ids: Collection[str]) -> Counterexample:
        id, moments = self.routes.to_breach(ids)
        last = moments[-1].breaches if moments else breaches_of(self.model, self.model.initial)
        if breach := next((each for each in last if each.property == id), None):
            return Counterexample(self.spec, self.bounds, id, moments, breach.how)
        return self._endless(id, moments, [])

    def _tell_endless(self, id: str) -> Counterexample:
        claim = self.model.properties[id].leads_to
        assert claim
        return self._endless(id, *endless_run(self.routes, claim, self._traps[id]))

    def _endless(self, id: str, path: list[Moment], loop: list[Moment]) -> Counterexample:
        claim = self.model.properties[id].leads_to
        assert claim
        if loop:
            how = f"From step {len(path) + 1} this can repeat for ever, and {claim.failure}."
            return Counterexample(self.spec, self.bounds, id, path + loop, how, len(path))
        how = f"Nothing more has to happen, so it can wait here for ever, and {claim.failure}."
        return Counterexample(self.spec, self.bounds, id, path, how)
