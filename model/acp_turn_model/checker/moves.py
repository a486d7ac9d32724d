"""A model's steps as relations between a state and the next."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from oxidd.bcdd import BCDDFunction, BCDDSubstitution
from oxidd.util import BooleanOperator

from acp_turn_model.checker.encoding import Cases, Cell, Encoding, States
from acp_turn_model.checker.execution import Execution
from acp_turn_model.language import nodes as n
from acp_turn_model.language.model import Model, Step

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


class Effect(NamedTuple):
    """What one step does to all states."""

    step: Step
    possible: States
    cells: Mapping[Cell, Cases]  # after it
    marks: Marks
    dead_ends: States  # From these it leads to no state that the search should go on from.


def effect_of(model: Model, encoding: Encoding, step: Step) -> Effect:
    run = Execution(model, encoding)
    possible = run.allows(step)
    # The body is run for all states, since a guard in each case would only make it larger.
    run.take(step, encoding.everything)
    return Effect(step, possible, run.cells, run.marks, run.overflowing())


class Move(Relation):
    """All the steps of one procedure."""

    def __init__(self, encoding: Encoding, effects: Sequence[Effect]) -> None:
        self.steps = [effect.step for effect in effects]
        self.fair, self.urgent = self.steps[0].fair, self.steps[0].urgent
        self.possible = encoding.any_of(effect.possible for effect in effects)
        self.marks: Marks = {}
        changed = [c for c in encoding.bits if any(e.cells[c] != encoding.now[c] for e in effects)]
        pairs = encoding.nothing
        for effect in effects:
            for mark, where in effect.marks.items():
                self.marks[mark] = self.marks.get(mark, encoding.nothing) | effect.possible & where
            its_pairs = effect.possible & ~effect.dead_ends
            for cell in reversed(changed):
                cases, after = effect.cells[cell].items(), encoding.next[cell]
                its_pairs &= encoding.any_of(where & after[value] for value, where in cases)
            pairs |= its_pairs
        super().__init__(encoding, pairs, changed)


def combined(moves: Sequence[Move]) -> Relation:
    """One relation for several moves. It leaves out whatever changes nothing."""
    encoding = moves[0].encoding
    changed = frozenset[Cell]().union(*(move.changed for move in moves))
    pairs = encoding.any_of(m.pairs & encoding.unchanged(changed - m.changed) for m in moves)
    return Relation(encoding, pairs & ~encoding.unchanged(changed), changed)


def moves_of(encoding: Encoding, effects: Iterable[Effect]) -> list[Move]:
    groups = groupby(effects, lambda effect: effect.step.procedure)
    return [Move(encoding, list(group)) for _, group in groups]
