"""A search of two models that take the same steps side by side, for `difference.py`.

The pair has one set of variables. A *shared* one serves both models. For one that is *copied*, the
second model has its own, under the name with "#2" behind it. A step is marked as a breach wherever
it makes the two differ, in something visible or in a shared variable.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from acp_turn_model.checker.encoding import Cases, Cell, States
from acp_turn_model.checker.execution import Execution
from acp_turn_model.checker.moves import Effect
from acp_turn_model.checker.search import Search
from acp_turn_model.language import nodes as n
from acp_turn_model.language.domains import Choice, Domain, Queue
from acp_turn_model.language.interpreter import Moment, State, is_busy, take
from acp_turn_model.language.model import OVERFLOW, Model, Step

NO_RULE = "whether an event has a rule"
COPY = "#2"

Visible = Mapping[str, tuple[n.Expr, ...]]


def _wider(first: Domain, second: Domain) -> Domain:
    """A domain with the values of both, since a design can add words and fields."""
    if isinstance(first, Choice) and isinstance(second, Choice):
        return Choice(tuple(dict.fromkeys(first.choices + second.choices)))
    if isinstance(first, Queue) and isinstance(second, Queue):
        fields: dict[str, Domain] = dict(first.fields)
        for name, domain in second.fields:
            fields[name] = _wider(fields.get(name, domain), domain)
        return replace(first, fields=tuple(fields.items()))  # type: ignore[arg-type]
    return first


class PairSearch(Search):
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
        self._marks: dict[str, dict[n.Breaks, States]] = {}  # by step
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

        found = self._differences(first, second)
        marks = {n.Breaks(name, ""): where for name, where in found.items() if where.satisfiable()}
        self._marks[step.name] = marks
        own = self.models[0].variables
        cells: dict[Cell, Cases] = {
            cell: (first if cell.variable in own else second).cells[cell] for cell in encoding.bits
        }
        cells |= {twin: second.cells[cell] for cell, twin in twins.items()}
        return Effect(step, possible, cells, dict(marks.items()), encoding.any_of(found.values()))

    def _differences(self, first: Execution, second: Execution) -> dict[str, States]:
        """For each kind of difference and each shared variable, where this step brings one."""
        encoding = self.encoding

        def differ(ours: Cases, theirs: Cases) -> States:
            if ours == theirs:
                return encoding.nothing
            return encoding.any_of(w & ~theirs.get(v, encoding.nothing) for v, w in ours.items())

        at_rest = ~(first.busy() | second.busy())
        found: dict[str, States] = {}
        for kind, parts in self.visible.items():
            found[kind] = encoding.any_of(
                differ(first.cases(each, {}), second.cases(each, {}))
                & (encoding.everything if self._is_fleeting(each) else at_rest)
                for each in parts
            )
        found[NO_RULE] = _lacks_a_rule(first) ^ _lacks_a_rule(second)
        seen = encoding.any_of(found.values())
        found |= dict.fromkeys(self.shared, encoding.nothing)
        for cell in encoding.bits:
            if cell.variable in self.shared:
                found[cell.variable] |= differ(first.cells[cell], second.cells[cell]) & ~seen
        found[OVERFLOW] = (first.overflowing() | second.overflowing()) & ~seen
        return found

    # For one state

    def take(self, step: Step, state: State) -> Moment | None:
        """The interpreter takes the step in both models, and the marks say how they then differ."""
        halves = self._take_both(step, state)
        if not (moment := halves[0] or halves[1]):
            return None
        ours, theirs = [
            {**half.after, **half.scratch} if half else before
            for half, before in zip(halves, self._split(state), strict=True)
        ]
        after = {**theirs, **ours, **{name + COPY: theirs[name] for name in self.copied}}
        after |= {name: self.model.initial[name] for name in self.model.scratch}
        here, marks = self.encoding.only(state), self._marks[step.name].items()
        breaches = [mark for mark, where in marks if self.encoding.meet(here, where)]
        return moment._replace(breaches=breaches, after=after)

    def halves(self, moments: list[Moment]) -> Iterator[tuple[Moment | None, Moment | None]]:
        """Each step of a run of the pair, as the two models take it."""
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


def _lacks_a_rule(run: Execution) -> States:
    marks = run.marks.items()
    return run.encoding.any_of(w for m, w in marks if isinstance(m, n.Fires) and m.rule is None)
