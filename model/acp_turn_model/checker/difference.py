"""Can two designs be told apart from outside?

Both take the same steps side by side, and one that cannot take a step sits it out. They differ if
anything visible then differs. The search goes no further than that, so each difference that it
finds is the first in its run.

Two whole copies of the state would be far too much to search. But designs that look alike *are*
alike in nearly every variable, so the search starts with one shared copy. Whenever it finds a
variable that can differ unseen, such as a timer that one design leaves running, it gives the
second design a copy of that variable, and starts again.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

from acp_turn_model.checker.limits import default_memory
from acp_turn_model.checker.pair_search import NO_RULE, PairSearch
from acp_turn_model.checker.routes import Routes
from acp_turn_model.checker.search import Search
from acp_turn_model.language import nodes as n
from acp_turn_model.language.composition import model_of
from acp_turn_model.language.interpreter import Moment
from acp_turn_model.language.model import OVERFLOW, Model, Procedure
from acp_turn_model.language.spec import DEFAULT_BOUNDS, Bounds, Spec
from acp_turn_model.language.typecheck import typecheck


@dataclass(frozen=True)
class Difference:
    kind: str
    # Each step as the two designs take it. It is None for one that sits the step out.
    steps: list[tuple[Moment | None, Moment | None]]

    @property
    def path(self) -> list[str]:
        return [next(filter(None, both)).step.name for both in self.steps]


class Comparison:
    def __init__(
        self,
        first: Spec,
        second: Spec,
        bounds: Bounds = DEFAULT_BOUNDS,
        *,
        memory: int | None = None,
        progress: Callable[[Search], None] = lambda search: None,
    ) -> None:
        # The two run on the same queues, so those need room for the frames of either.
        room = max(first.spare_slots, second.spare_slots)
        first, second = replace(first, spare_slots=room), replace(second, spare_slots=room)
        self._models = _without_observers(first, bounds), _without_observers(second, bounds)
        self._visible, self._progress = first.visible, progress
        self._memory = memory or default_memory()
        self._kinds = [NO_RULE, *first.visible]
        self.search = PairSearch(self._models, self._visible, frozenset(), self._memory)

    def differs(self) -> bool:
        """Searches only until it knows."""
        return self._search_until(lambda: not self.search.broken.isdisjoint(self._kinds))

    def shortest(self) -> Difference | None:
        """The shortest run that shows a difference, as soon as there is one."""
        while self.differs():
            routes = Routes(self.search, self.search.model.initial)
            found, moments = routes.to_breach([*self.search.shared, *self._kinds])
            if found in self._kinds:
                return Difference(found, list(self.search.halves(moments)))
            self._copy({found})  # Runs were cut short here, so a nearer difference may be missed.
        return None

    def kinds(self) -> list[str]:
        """Every kind of difference that can be the first in a run."""
        self._search_until(lambda: False)
        return [kind for kind in self._kinds if kind in self.search.broken]

    @property
    def overflows(self) -> bool:
        """If so, the search has not seen everything."""
        return OVERFLOW in self.search.broken

    def _search_until(self, enough: Callable[[], bool]) -> bool:
        while not enough():
            if unseen := self.search.broken.intersection(self.search.shared):
                self._copy(unseen)
            if self.search.finished:
                return False
            self.search.advance()
            self.search.look_for_breaches()
            self._progress(self.search)
        return True

    def _copy(self, names: set[str]) -> None:
        copied = self.search.copied | names
        self.search = PairSearch(self._models, self._visible, copied, self._memory)


def _without_observers(spec: Spec, bounds: Bounds) -> Model:
    """No run depends on an observer's notes, so leaving them out only makes the search smaller."""
    typecheck(model := model_of(spec, bounds))
    procedures = {
        name: Procedure(each.parameters) if each.observes else each
        for name, each in model.procedures.items()
    }
    nodes = n.walk(*(node for each in procedures.values() for node in each.body))
    written = {e.name for e in nodes if isinstance(e, n.Assign | n.Add)}
    notes = {name for name in spec.variables if name not in written}
    variables = {name: domain for name, domain in model.variables.items() if name not in notes}
    scratch = model.scratch - notes
    return replace(
        model, variables=variables, procedures=procedures, invariants=(), scratch=scratch
    )
