"""A model's steps as relations between a state and the next."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import groupby

from oxidd.bcdd import BCDDFunction, BCDDSubstitution
from oxidd.util import BooleanOperator

from acp_turn_model.checker.encoding import Cell, Encoding, States
from acp_turn_model.checker.execution import Execution
from acp_turn_model.language import nodes as n
from acp_turn_model.language.model import OVERFLOW, Model, Step

AND = BooleanOperator.AND
Marks = dict[n.Breaks | n.Fires, States]


class Relation:
    """Pairs of a state and a next state, which differ at most in the `changed` cells."""

    def __init__(self, encoding: Encoding, pairs: States, changed: Iterable[Cell]) -> None:
        self.encoding, self.pairs, self.changed = encoding, pairs, frozenset(changed)
        self._bits = encoding.bits_of(self.changed)

    def after(self, states: States) -> States:
        """Pair the states up, forget what the changed bits were, and take their twins for them."""
        return states.apply_exists(AND, self.pairs, self._old).substitute(self._new_to_old)

    def before(self, states: States) -> States:
        return states.substitute(self._old_to_new).apply_exists(AND, self.pairs, self._new)

    @cached_property
    def _old(self) -> States:
        return self.encoding.cube(self._bits)

    @cached_property
    def _new(self) -> States:
        return self.encoding.cube(bit + 1 for bit in self._bits)

    @cached_property
    def _new_to_old(self) -> BCDDSubstitution:
        var = self.encoding.manager.var
        return BCDDFunction.make_substitution([(bit + 1, var(bit)) for bit in self._bits])

    @cached_property
    def _old_to_new(self) -> BCDDSubstitution:
        var = self.encoding.manager.var
        return BCDDFunction.make_substitution([(bit, var(bit + 1)) for bit in self._bits])


class Move(Relation):
    """All the steps of one procedure."""

    def __init__(self, model: Model, encoding: Encoding, steps: list[Step], busy: States) -> None:
        self.steps, self.fair, self.urgent = steps, steps[0].fair, steps[0].urgent
        self.possible = encoding.nothing
        self.marks: Marks = {}
        effects = []
        for step in steps:
            run = Execution(model, encoding)
            procedure = model.procedures[step.procedure]
            locals = dict(zip(procedure.parameters, map(run.constant, step.arguments), strict=True))
            guard = run.test(n.And(procedure.guard), locals)
            # The body is run for all states, since a guard in each case would only make it larger.
            run.perform(procedure.body, locals, encoding.everything)
            guard &= encoding.everything if step.urgent else ~busy
            self.possible |= guard
            real = guard
            for mark, where in run.marks.items():
                self.marks[mark] = self.marks.get(mark, encoding.nothing) | guard & where
                if isinstance(mark, n.Breaks) and mark.property == OVERFLOW:
                    real &= ~where  # What would follow an overflow is not part of the design.
            effects.append((real, run.cells))

        changed = [c for c in encoding.bits if any(e[c] != encoding.now[c] for _, e in effects)]
        pairs = encoding.nothing
        for real, cells in effects:
            for cell in reversed(changed):
                takes = encoding.nothing
                for value, where in cells[cell].items():
                    takes |= where & encoding.next[cell][value]
                real &= takes
            pairs |= real
        super().__init__(encoding, pairs, changed)


def combined(moves: Sequence[Move]) -> Relation:
    """One relation for several moves. It leaves out whatever changes nothing."""
    encoding = moves[0].encoding
    changed = frozenset[Cell]().union(*(move.changed for move in moves))
    pairs = encoding.any_of(m.pairs & encoding.unchanged(changed - m.changed) for m in moves)
    return Relation(encoding, pairs & ~encoding.unchanged(changed), changed)


def moves_of(model: Model, encoding: Encoding) -> list[Move]:
    """The urgent moves come first, because the others are possible only where those are not."""
    moves, busy = [], encoding.nothing
    steps = sorted(model.steps.values(), key=lambda step: not step.urgent)
    for _, group in groupby(steps, lambda step: step.procedure):
        moves.append(move := Move(model, encoding, list(group), busy))
        if move.urgent:
            busy |= move.possible
    return moves
