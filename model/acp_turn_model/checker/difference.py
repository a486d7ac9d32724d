"""Can two designs be told apart from outside?

Both take the same steps side by side, and one that cannot take a step sits it out. They differ if
anything visible then differs. The search goes no further than that, so each difference that it
finds is the first in its run.

Two whole copies of the state would be far too much to search. But designs that look alike *are*
alike in nearly every variable, so the search starts with one shared copy. Whenever it finds a
variable that can differ unseen, such as a timer that one design leaves running, it gives the
second design a copy of that variable, and starts again.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace

from acp_turn_model.checker.encoding import Cases, Cell, States
from acp_turn_model.checker.execution import Execution
from acp_turn_model.checker.moves import Effect
from acp_turn_model.checker.routes import Routes
from acp_turn_model.checker.search import DEFAULT_MEMORY, Search
from acp_turn_model.language import nodes as n
from acp_turn_model.language.composition import model_of
from acp_turn_model.language.domains import Choice, Domain, Queue
from acp_turn_model.language.interpreter import Moment, State, evaluate, is_busy, take
from acp_turn_model.language.model import OVERFLOW, Model, Procedure, Step
from acp_turn_model.language.spec import DEFAULT_BOUNDS, Bounds, Spec
from acp_turn_model.language.typecheck import typecheck

NO_RULE = "whether an event has a rule"
COPY = "#2"

Visible = Mapping[str, tuple[n.Expr, ...]]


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
        memory: int = DEFAULT_MEMORY,
        progress: Callable[[Search], None] = lambda search: None,
    ) -> None:
        # The two run on the same queues, so those need room for the frames of either.
        room = max(first.spare_slots, second.spare_slots)
        first, second = replace(first, spare_slots=room), replace(second, spare_slots=room)
        self._models = _without_observers(first, bounds), _without_observers(second, bounds)
        self._visible, self._memory, self._progress = first.visible, memory, progress
        self._kinds = [NO_RULE, *first.visible]
        self.search = _PairSearch(self._models, self._visible, frozenset(), memory)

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
        self.search = _PairSearch(self._models, self._visible, copied, self._memory)


def _without_observers(spec: Spec, bounds: Bounds) -> Model:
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


def _wider(first: Domain, second: Domain) -> Domain:
    if isinstance(first, Choice) and isinstance(second, Choice):
        return Choice(tuple(dict.fromkeys(first.choices + second.choices)))
    if isinstance(first, Queue) and isinstance(second, Queue):
        fields: dict[str, Domain] = dict(first.fields)
        for name, domain in second.fields:
            fields[name] = _wider(fields.get(name, domain), domain)
        return replace(first, fields=tuple(fields.items()))  # type: ignore[arg-type]
    return first


class _PairSearch(Search):
    """A `Breaks` here names a kind of difference, or a shared variable that needs a copy."""

    def __init__(
        self, models: tuple[Model, Model], visible: Visible, copied: frozenset[str], memory: int
    ) -> None:
        first, second = self.models = models
        both = first.variables.keys() & second.variables.keys()
        variables = {**first.variables, **second.variables}
        variables |= {name: _wider(first.variables[name], second.variables[name]) for name in both}
        self.copied = copied | {
            name for name in both if first.initial[name] != second.initial[name]
        }
        self.shared = sorted(both - self.copied - first.scratch)
        variables |= {
            name + COPY: _wider(second.variables[name], variables[name]) for name in self.copied
        }
        steps = {**first.steps, **second.steps}
        joint = replace(
            first,
            variables=variables,
            steps=steps,
            properties={},
            scratch=first.scratch | second.scratch,
        )
        self.visible = {
            kind: [part for each in shown for part in _parts(joint, each)]
            for kind, shown in visible.items()
        }
        super().__init__(joint, memory)

    def _is_fleeting(self, shown: n.Expr) -> bool:
        """What lasts is compared once neither design is busy, since urgent steps take no time."""
        return isinstance(shown, n.Var) and shown.name in self.model.scratch

    # For all states at once

    def effect_of(self, step: Step) -> Effect:
        encoding = self.encoding
        first, second = runs = [
            Execution(replace(each, variables=self.model.variables), encoding)
            for each in self.models
        ]
        twins = {
            cell._replace(variable=cell.variable.removesuffix(COPY)): cell
            for cell in encoding.now
            if cell.variable.endswith(COPY)
        }
        second.cells |= {cell: encoding.now[twin] for cell, twin in twins.items()}

        allowed = [
            run.allows(run.model.steps[step.name]) if step.name in run.model.steps else run.nothing
            for run in runs
        ]
        possible = encoding.any_of(allowed)
        if not step.urgent:
            possible &= ~(first.busy() | second.busy())
        for run, where in zip(runs, allowed, strict=True):
            if where != run.nothing:
                run.take(step, encoding.everything if allowed[0] == allowed[1] else where)

        def differ(ours: Cases, theirs: Cases) -> States:
            if ours == theirs:
                return encoding.nothing
            return encoding.any_of(w & ~theirs.get(v, encoding.nothing) for v, w in ours.items())

        at_rest = ~(first.busy() | second.busy())
        found = {NO_RULE: _stumbles(first) ^ _stumbles(second)}
        for kind, parts in self.visible.items():
            found[kind] = encoding.any_of(
                differ(first.cases(each, {}), second.cases(each, {}))
                & (encoding.everything if self._is_fleeting(each) else at_rest)
                for each in parts
            )
        seen = encoding.any_of(found.values())
        found |= dict.fromkeys(self.shared, encoding.nothing)
        for cell in encoding.bits:
            if cell.variable in self.shared:
                found[cell.variable] |= differ(first.cells[cell], second.cells[cell]) & ~seen
        found[OVERFLOW] = (first.overflowing() | second.overflowing()) & ~seen

        own = self.models[0].variables
        cells: dict[Cell, Cases] = {
            cell: (first if cell.variable in own else second).cells[cell] for cell in encoding.bits
        }
        cells |= {twin: second.cells[cell] for cell, twin in twins.items()}
        marks = {n.Breaks(name, ""): where for name, where in found.items()}
        return Effect(step, possible, cells, dict(marks.items()), encoding.any_of(found.values()))

    # For one state

    def take(self, step: Step, state: State) -> Moment | None:
        halves = self._take_both(step, state)
        if not (moment := halves[0] or halves[1]):
            return None
        ours, theirs = ends = [
            {**half.after, **half.scratch} if half else before
            for half, before in zip(halves, self._split(state), strict=True)
        ]
        at_rest = not any(map(is_busy, self.models, ends))
        found = [
            kind
            for kind, parts in self.visible.items()
            for each in parts
            if at_rest or self._is_fleeting(each)
            if evaluate(self.model, each, ours) != evaluate(self.model, each, theirs)
        ]
        breaches = [[each.property for each in half.breaches] if half else [] for half in halves]
        if ("complete" in breaches[0]) != ("complete" in breaches[1]):
            found.append(NO_RULE)
        if not found:
            found = [name for name in self.shared if ours[name] != theirs[name]]
            found += [id for each in breaches for id in each if id == OVERFLOW]
        after = {**theirs, **ours, **{name + COPY: theirs[name] for name in self.copied}}
        after |= {name: self.model.initial[name] for name in self.model.scratch}
        return moment._replace(breaches=[n.Breaks(name, "") for name in found], after=after)

    def halves(self, moments: list[Moment]) -> Iterator[tuple[Moment | None, Moment | None]]:
        state = self.model.initial
        for moment in moments:
            yield self._take_both(moment.step, state)
            state = moment.after

    def _split(self, state: State) -> tuple[State, State]:
        first, second = self.models
        return (
            {name: state[name] for name in first.variables},
            {name: state.get(name + COPY, state[name]) for name in second.variables},
        )

    def _take_both(self, step: Step, state: State) -> tuple[Moment | None, Moment | None]:
        states = self._split(state)
        if not step.urgent and any(map(is_busy, self.models, states)):
            return None, None
        ours, theirs = (
            take(model, model.steps[step.name], its) if step.name in model.steps else None
            for model, its in zip(self.models, states, strict=True)
        )
        return ours, theirs


def _parts(model: Model, shown: n.Expr) -> list[n.Expr]:
    """A queue is compared field by field."""
    if isinstance(shown, n.Var) and isinstance(queue := model.variables[shown.name], Queue):
        slots = range(model.slots(shown.name))
        return [n.Field(n.Head(shown.name, i), name) for i in slots for name, _ in queue.fields]
    return [shown]


def _stumbles(run: Execution) -> States:
    marks = run.marks.items()
    return run.encoding.any_of(w for m, w in marks if isinstance(m, n.Fires) and m.rule is None)
