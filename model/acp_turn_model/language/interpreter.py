"""Runs a model one step at a time. This is what each node means; the rest must agree with it."""

import operator
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from acp_turn_model.language import nodes as n
from acp_turn_model.language.domains import Frame, Queue, Set
from acp_turn_model.language.model import OVERFLOW, Model, Step
from acp_turn_model.language.rules import Rule

State = Mapping[str, Any]
Locals = dict[str, Any]

OPERATORS: dict[n.Operator, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "+": operator.add,
    "-": operator.sub,
}


class Firing(NamedTuple):
    """An event that a table was given, and the rule that took it."""

    table: str
    state: str
    event: str
    fields: dict[str, str]
    rule: Rule | None


class Moment(NamedTuple):
    """One step of a run, and all that a story can tell of it."""

    step: Step
    sentence: str
    frame: Frame | None  # the one that the step took from a queue
    firings: list[Firing]
    breaches: list[n.Breaks]  # by the step, and then by the state that it leads to
    added: list[tuple[str, Frame]]  # each frame that it put on a queue, with the queue's name
    scratch: State  # those variables, as the step left them
    after: State


class Impossible(Exception):
    """The step cannot be taken in this state."""


def play(model: Model, path: Iterable[str]) -> list[Moment]:
    """Take the named steps from the start."""
    moments: list[Moment] = []
    for name in path:
        moment = take(model, model.steps[name], moments[-1].after if moments else model.initial)
        if moment is None:
            raise Impossible(f"step {len(moments) + 1}, {name}, is not possible")
        moments.append(moment)
    return moments


def take(model: Model, step: Step, state: State) -> Moment | None:
    """What the step leads to, if it is possible."""
    run = _Run(model, state)
    if not run.allows(step):
        return None
    if not step.urgent and is_busy(model, state):
        return None
    procedure = model.procedures[step.procedure]
    run.perform(procedure.body, dict(zip(procedure.parameters, step.arguments, strict=True)))
    scratch = {name: run.values[name] for name in model.scratch}
    run.values |= {name: model.initial[name] for name in model.scratch}
    run.perform(model.invariants, {})
    frame = state[step.takes][0] if step.takes else None
    words = model.describe(frame, run.values["turn"]) if frame else ""
    sentence = step.says.replace("{frame}", words)
    return Moment(step, sentence, frame, run.firings, run.breaches, run.added, scratch, run.values)


def is_busy(model: Model, state: State) -> bool:
    """Whether an urgent step is possible."""
    run = _Run(model, state)
    return any(run.allows(step) for step in model.steps.values() if step.urgent)


def evaluate(model: Model, expression: n.Expr, state: State) -> Any:
    return _Run(model, state).value(expression, {})


def breaches_of(model: Model, state: State) -> list[n.Breaks]:
    """What is wrong with a state in itself."""
    run = _Run(model, state)
    run.perform(model.invariants, {})
    return run.breaches


def overflow(name: str) -> n.Breaks:
    return n.Breaks(OVERFLOW, f"`{name}` outgrows its bound.")


class _Run:
    def __init__(self, model: Model, state: State) -> None:
        self.model, self.values = model, dict(state)
        self.firings: list[Firing] = []
        self.breaches: list[n.Breaks] = []
        self.added: list[tuple[str, Frame]] = []

    def allows(self, step: Step) -> bool:
        procedure = self.model.procedures[step.procedure]
        locals = dict(zip(procedure.parameters, step.arguments, strict=True))
        return all(self.value(test, locals) for test in procedure.guard)

    def bind(self, call: n.Call | n.Do, locals: Locals) -> Locals:
        given = (self.value(each, locals) for each in call.arguments)
        return dict(zip(self.model.procedures[call.name].parameters, given, strict=True))

    def value(self, node: n.Expr, locals: Locals) -> Any:
        match node:
            case n.Const(value):
                return value
            case n.Var(name):
                return self.values[name]
            case n.Local(name):
                return locals[name]
            case n.Binary(sign, left, right):
                return OPERATORS[sign](self.value(left, locals), self.value(right, locals))
            case n.OneOf(item, values):
                return self.value(item, locals) in values
            case n.And(operands):
                return all(self.value(each, locals) for each in operands)
            case n.Or(operands):
                return any(self.value(each, locals) for each in operands)
            case n.Not(operand):
                return not self.value(operand, locals)
            case n.Choose(test, then, otherwise):
                return self.value(then if self.value(test, locals) else otherwise, locals)
            case n.Setting(name):
                return self.model.settings[name]
            case n.Call(name):
                result = self.model.procedures[name].result
                assert result is not None
                return self.value(result, self.bind(node, locals))
            case n.NewFrame(names, values):
                given = (self.value(each, locals) for each in values)
                return Frame(**dict(zip(names, given, strict=True)))
            case n.Field(frame, name):
                return getattr(self.value(frame, locals), name)
            case n.Size(name):
                return len(self.values[name])
            case n.Head(name, skip):
                return next(iter(self.values[name][skip:]), Frame())
            case n.Contains(name, item):
                return self.value(item, locals) in self._words(name)

    def perform(self, block: n.Block, locals: Locals) -> None:
        for node in block:
            match node:
                case n.If(branches, otherwise):
                    taken = (each.body for each in branches if self.value(each.test, locals))
                    self.perform(next(taken, otherwise), locals)
                case n.Assign(name, value):
                    self._assign(name, self.value(value, locals))
                case n.Do(name):
                    self.perform(self.model.procedures[name].body, self.bind(node, locals))
                case n.Let(name, value):
                    locals[name] = self.value(value, locals)
                case n.Add(name, item):
                    self._add(name, self.value(item, locals))
                case n.Remove(name, item):
                    self._remove(name, self.value(item, locals))
                case n.Pop(name):
                    self.values[name] = self.values[name][1:]
                case n.Clear(name):
                    self.values[name] = self.model.initial[name]
                case n.Breaks():
                    self.breaches.append(node)
                case n.Fires(table, event, id):
                    state, rule = self.values[f"{table}.state"], self.model.rules.get(id or "")
                    self.firings.append(Firing(table, state, event, dict(locals), rule))

    def _words(self, name: str) -> Any:
        held = self.values[name]
        return held if isinstance(held, frozenset) else [frame.kind for frame in held]

    def _assign(self, name: str, value: Any) -> None:
        domain = self.model.variables[name]
        assert not isinstance(domain, Set | Queue)
        if value in domain.values(self.model.settings):
            self.values[name] = value
        else:
            self.breaches.append(overflow(name))

    def _add(self, name: str, item: Any) -> None:
        domain = self.model.variables[name]
        if not isinstance(domain, Queue):
            self.values[name] |= {item}
        elif len(self.values[name]) < self.model.slots(name):
            self.values[name] += (item,)
            self.added.append((name, item))
        else:
            self.breaches.append(overflow(name))

    def _remove(self, name: str, word: str) -> None:
        held = self.values[name]
        if isinstance(held, frozenset):
            self.values[name] = held - {word}
        elif word in (kinds := self._words(name)):
            self.values[name] = held[: kinds.index(word)] + held[kinds.index(word) + 1 :]
