"""Runs a step on every state at once.

The interpreter knows that `turn` is 1. Here `turn` has *cases*: it is 0 in this set of states, 1 in
that one, and so on. Both arms of an `if` are run, each `where` its test sends a state, and an
assignment changes a cell's cases only there. So `if turn < 2: turn += 1` ends with

    turn: 1 where it was 0,   2 where it was 1 or 2

and the cases of the cells that changed are the step's effect on all states.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from acp_turn_model.checker.encoding import Cases, Cell, Encoding, States
from acp_turn_model.language import nodes as n
from acp_turn_model.language.domains import NONE, Frame, Queue, Set
from acp_turn_model.language.interpreter import OPERATORS, overflow
from acp_turn_model.language.model import OVERFLOW, Model, Step

Locals = dict[str, Any]  # cases, or for a frame the cases of each field
Fields = Mapping[str, Cases]


class Execution:
    def __init__(self, model: Model, encoding: Encoding) -> None:
        self.model, self.encoding = model, encoding
        self.everything, self.nothing = encoding.everything, encoding.nothing
        self._any = encoding.any_of
        self.cells = dict(encoding.now)
        self.marks: dict[n.Breaks | n.Fires, States] = {}  # each with the states that reach it

    def _bind_step(self, step: Step) -> Locals:
        parameters = self.model.procedures[step.procedure].parameters
        return dict(zip(parameters, map(self.constant, step.arguments), strict=True))

    def allows(self, step: Step) -> States:
        """The states in which a step is possible."""
        guard = self._guard(step)
        return guard if step.urgent or guard == self.nothing else guard & ~self.busy()

    def busy(self) -> States:
        return self._any(self._guard(each) for each in self.model.steps.values() if each.urgent)

    def _guard(self, step: Step) -> States:
        return self.test(n.And(self.model.procedures[step.procedure].guard), self._bind_step(step))

    def take(self, step: Step, where: States) -> None:
        self.perform(self.model.procedures[step.procedure].body, self._bind_step(step), where)

    def overflowing(self) -> States:
        """The states in which the step outgrows a bound. The search does not go on from there."""
        marks = self.marks.items()
        return self._any(w for m, w in marks if isinstance(m, n.Breaks) and m.property == OVERFLOW)

    def constant(self, value: n.Scalar) -> Cases:
        return {value: self.everything}

    # Expressions

    def test(self, node: n.Expr, locals: Locals) -> States:
        """The states in which a flag is true."""
        match node:
            case n.OneOf(item, values):
                cases = self.cases(item, locals)
                return self._any(cases[value] for value in values if value in cases)
            case n.Binary("==" | "!=" as sign, left, right):
                ours, theirs = self.cases(left, locals), self.cases(right, locals)
                equal = self._any(ours[key] & theirs[key] for key in theirs if key in ours)
                return equal if sign == "==" else ~equal
            case n.And(operands):
                result = self.everything
                for operand in operands:
                    result &= self.test(operand, locals)
                    if result == self.nothing:
                        break
                return result
            case n.Or(operands):
                return self._any(self.test(operand, locals) for operand in operands)
            case n.Not(operand):
                return ~self.test(operand, locals)
            case n.Contains(name, item):
                words = self.cases(item, locals).items()
                return self._any(where & self._holds(name, word) for word, where in words)
        return self.cases(node, locals).get(True, self.nothing)

    def cases(self, node: n.Expr, locals: Locals) -> Cases:
        match node:
            case n.Const(value):
                return {value: self.everything}
            case n.Var(name):
                return self.cells[Cell(name)]
            case n.Local(name):
                return locals[name]  # type: ignore[no-any-return]
            case n.Field(frame, name):
                return self._fields(frame, locals).get(name) or self.constant(NONE)
            case n.Setting(name):
                return self.constant(self.model.settings[name])
            case n.Binary("<" | ">" | "+" | "-" as sign, left, right):
                ours, theirs = self.cases(left, locals), self.cases(right, locals)
                operator = OPERATORS[sign]
                return self._merge(
                    (operator(a, b), ours[a] & theirs[b]) for a in ours for b in theirs
                )
            case n.Choose(test, then, otherwise):
                where = self.test(test, locals)
                return self._choose(where, self.cases(then, locals), self.cases(otherwise, locals))
            case n.Call(name):
                result = self.model.procedures[name].result
                assert result is not None
                return self.cases(result, self._bind(node, locals))
            case n.Size(name):
                return self._size(name)
            case n.NewFrame() | n.Head():
                return self._fields(node, locals)  # type: ignore[return-value]
        true = self.test(node, locals)
        return self._merge([(True, true), (False, ~true)])

    def _fields(self, node: n.Expr, locals: Locals) -> Fields:
        match node:
            case n.NewFrame(names, values):
                return {name: self.cases(v, locals) for name, v in zip(names, values, strict=True)}
            case n.Head(name, skip):
                return {
                    field: self.cells[Cell(name, field, skip)] for field in self._shape(name)[0]
                }
        return self.cases(node, locals)  # type: ignore[return-value]

    def _bind(self, call: n.Call | n.Do, locals: Locals) -> Locals:
        given = [self.cases(each, locals) for each in call.arguments]
        return dict(zip(self.model.procedures[call.name].parameters, given, strict=True))

    def _merge(self, pairs: Iterable[tuple[n.Scalar, States]]) -> Cases:
        cases: dict[n.Scalar, States] = {}
        for value, where in pairs:
            if where != self.nothing:
                cases[value] = cases[value] | where if value in cases else where
        return cases

    def _choose(self, where: States, then: Cases, otherwise: Cases) -> Cases:
        nothing = self.nothing
        return {
            value: states
            for value in {**otherwise, **then}
            if (states := where.ite(then.get(value, nothing), otherwise.get(value, nothing)))
            != nothing
        }

    # Statements

    def perform(self, block: n.Block, locals: Locals, where: States) -> None:
        for node in block:
            match node:
                case n.If(branches, otherwise):
                    # Each branch changes only its own states, so the later tests are undisturbed.
                    rest = where
                    for branch in branches:
                        taken = rest & self.test(branch.test, locals)
                        if taken != self.nothing:
                            self.perform(branch.body, locals, taken)
                            rest ^= taken
                    if otherwise and rest != self.nothing:
                        self.perform(otherwise, locals, rest)
                case n.Assign(name, value):
                    self._store(Cell(name), self.cases(value, locals), where)
                case n.Do(name):
                    self.perform(self.model.procedures[name].body, self._bind(node, locals), where)
                case n.Breaks() | n.Fires():
                    self._mark(node, where)
                case n.Let(name, value):
                    locals[name] = self.cases(value, locals)
                case n.Add(name, item) if isinstance(self.model.variables[name], Queue):
                    self._append(name, self._fields(item, locals), where)
                case n.Add(name, item):
                    for word, chosen in self.cases(item, locals).items():
                        self._store(Cell(name, str(word)), self.constant(True), where & chosen)
                case n.Remove(name, item):
                    for word, chosen in self.cases(item, locals).items():
                        self._remove(name, str(word), where & chosen)
                case n.Pop(name):
                    self._close_up(name, [where] * self._shape(name)[1])
                case n.Clear(name):
                    for cell, values in self.encoding.values.items():
                        if cell.variable == name:
                            self._store(cell, self.constant(values[0]), where)

    def _mark(self, node: n.Breaks | n.Fires, where: States) -> None:
        if where != self.nothing:
            self.marks[node] = self.marks.get(node, self.nothing) | where

    def _store(self, cell: Cell, cases: Cases, where: States) -> None:
        for value in cases.keys() - self.encoding.values[cell]:
            self._mark(overflow(cell.variable), where & cases[value])
            where &= ~cases[value]
        self.cells[cell] = self._choose(where, cases, self.cells[cell])

    # Sets and queues. A queue's frames fill its first slots, and the others are of kind "none".

    def _shape(self, name: str) -> tuple[list[str], int]:
        queue = self.model.variables[name]
        assert isinstance(queue, Queue)
        return [field for field, _ in queue.fields], self.model.slots(name)

    def _kinds(self, name: str, kind: n.Scalar) -> list[States]:
        """For each slot, the states in which it is of this kind."""
        slots = range(self._shape(name)[1])
        return [self.cells[Cell(name, "kind", slot)].get(kind, self.nothing) for slot in slots]

    def _holds(self, name: str, word: n.Scalar) -> States:
        if isinstance(self.model.variables[name], Queue):
            return self._any(self._kinds(name, word))
        return self.cells.get(Cell(name, str(word)), {}).get(True, self.nothing)

    def _size(self, name: str) -> Cases:
        domain = self.model.variables[name]
        sizes = self.constant(0)
        if isinstance(domain, Set):
            for word in domain.members:
                larger: Cases = {int(size) + 1: where for size, where in sizes.items()}
                sizes = self._choose(self._holds(name, word), larger, sizes)
            return sizes
        empty = self._kinds(name, NONE)
        sizes = self.constant(len(empty))
        for slot in reversed(range(len(empty))):
            sizes = self._choose(empty[slot], self.constant(slot), sizes)
        return sizes

    def _append(self, name: str, frame: Fields, where: States) -> None:
        fields, slots = self._shape(name)
        for size, states in self._size(name).items():
            if size == slots:
                self._mark(overflow(name), where & states)
                continue
            for field in frame.keys() & fields:
                self._store(Cell(name, field, int(size)), frame[field], where & states)

    def _remove(self, name: str, word: str, where: States) -> None:
        if isinstance(self.model.variables[name], Set):
            self._store(Cell(name, word), self.constant(False), where)
            return
        moving, found = [], self.nothing
        for states in self._kinds(name, word):
            found |= where & states
            moving.append(found)
        self._close_up(name, moving)

    def _close_up(self, name: str, moving: list[States]) -> None:
        """In its `moving` states, each slot takes the frame behind it."""
        for field in self._shape(name)[0]:
            blank = self.constant(getattr(Frame(), field))
            for slot, where in enumerate(moving):
                behind = self.cells.get(Cell(name, field, slot + 1), blank)
                self._store(Cell(name, field, slot), behind, where)
