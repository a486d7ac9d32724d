"""Checks a model's names and types, so that no part that runs it has to.

A word's type is the set of words that it can be. So a misspelt word is an error, whether it is
compared with a variable or stored in one.
"""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from acp_turn_model.language import nodes as n
from acp_turn_model.language.domains import NONE, Choice, Domain, Queue, Set
from acp_turn_model.language.model import Model, Procedure, Type
from acp_turn_model.language.rules import InvalidRule, require


class Typed(NamedTuple):
    type: Type
    words: frozenset[str] | None = None  # all that it can be, where that is known


Scope = Mapping[str, Typed]
FLAG, NUMBER, WORD, FRAME = Typed("flag"), Typed("number"), Typed("word"), Typed("frame")


class InvalidModel(InvalidRule):
    pass


def typecheck(model: Model) -> None:
    types = Types(model)
    for name in callees_first(model.procedures):
        try:
            types.procedure(model.procedures[name])
        except InvalidRule as error:
            raise InvalidModel(f"{name}: {error}") from error
    for step in model.steps.values():
        types.arguments(step.procedure, tuple(map(n.Const, step.arguments)), {})
    types.block(model.invariants, {})
    for each in model.properties.values():
        claims = [each.leads_to.start, each.leads_to.goal] if each.leads_to else []
        for test in (*claims, *(claim.test for claim in each.possible)):
            types.expect(FLAG, test, {})


def callees_first(procedures: Mapping[str, Procedure], roots: Iterable[str] = ()) -> list[str]:
    """All names, or those that the roots need, each behind its callees. None may call itself."""
    done: dict[str, None] = {}

    def visit(name: str, callers: tuple[str, ...]) -> None:
        if name in callers:
            raise InvalidModel(f"{' calls '.join((*callers[callers.index(name) :], name))}")
        if name not in done and name in procedures:
            for callee in procedures[name].callees:
                visit(callee, (*callers, name))
            done[name] = None

    for name in roots or procedures:
        visit(name, ())
    return list(done)


def _of_values(values: Iterable[n.Scalar]) -> Typed:
    words = frozenset(values)
    if all(isinstance(each, str) for each in words):
        return Typed("word", frozenset(map(str, words)))
    return FLAG if all(isinstance(each, bool) for each in words) else NUMBER


class Types:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.fields: dict[str, Typed] = {}
        for queue in model.variables.values():
            for name, domain in queue.fields if isinstance(queue, Queue) else ():
                known = self.fields.get(name, WORD).words or frozenset()
                words = (*known, *domain.choices) if isinstance(domain, Choice) else [0]
                self.fields[name] = _of_values(words)

    def procedure(self, procedure: Procedure) -> None:
        scope = {name: Typed(type) for name, type in procedure.parameters.items()}
        for test in procedure.guard:
            self.expect(FLAG, test, scope)
        if procedure.result:
            self.of(procedure.result, scope)
        self.block(procedure.body, scope)

    def block(self, block: n.Block, outer: Scope) -> None:
        scope = dict(outer)
        for node in block:
            match node:
                case n.If(branches, otherwise):
                    for branch in branches:
                        self.expect(FLAG, branch.test, scope)
                        self.block(branch.body, scope)
                    self.block(otherwise, scope)
                case n.Assign(name, value):
                    self.expect(self.of(n.Var(name), scope), value, scope)
                case n.Do(name, arguments):
                    called = self.arguments(name, arguments, scope)
                    if called.result or called.guard:
                        raise InvalidModel(f"{name} is a query or a step, not a plain procedure")
                case n.Let(name, value):
                    if name in scope:
                        raise InvalidModel(f"`{name}` is bound twice")
                    scope[name] = self.of(value, scope)
                case n.Add(name, item) if isinstance(self.collection(name), Queue):
                    self.expect(FRAME, item, scope)
                case n.Add(name, item) | n.Remove(name, item):
                    self.of(n.Contains(name, item), scope)
                case n.Pop(name):
                    self.of(n.Head(name), scope)
                case n.Clear(name):
                    self.collection(name)
                case n.Breaks(property):
                    require("property", property, self.model.properties)

    def of(self, node: n.Expr, scope: Scope) -> Typed:
        match node:
            case n.Const(value):
                return _of_values([value])
            case n.Var(name):
                domain = self.domain(name)
                if isinstance(domain, Set | Queue):
                    raise InvalidModel(f"`{name}` is a queue or a set, which is not a value")
                return _of_values(domain.choices) if isinstance(domain, Choice) else NUMBER
            case n.Local(name):
                require("name", name, scope)
                return scope[name]
            case n.Binary("==" | "!=", left, right):
                if isinstance(left, n.Const):
                    left, right = right, left
                if self.expect(self.of(left, scope), right, scope) == FRAME:
                    raise InvalidModel("frames are compared by their fields")
            case n.Binary(sign, left, right):
                self.expect(NUMBER, left, scope)
                self.expect(NUMBER, right, scope)
                return NUMBER if sign in "+-" else FLAG
            case n.OneOf(item, values):
                wanted = self.of(item, scope)
                for value in values:
                    self.expect(wanted, n.Const(value), scope)
            case n.And(operands) | n.Or(operands):
                for operand in operands:
                    self.expect(FLAG, operand, scope)
            case n.Not(operand):
                self.expect(FLAG, operand, scope)
            case n.Choose(test, then, otherwise):
                self.expect(FLAG, test, scope)
                result = self.expect(Typed(self.of(then, scope).type), otherwise, scope)
                if result == FRAME:
                    raise InvalidModel("a choice is between fields, not frames")
                return result
            case n.Setting(name):
                require("setting", name, self.model.settings)
                return NUMBER
            case n.Call(name, arguments):
                called = self.arguments(name, arguments, scope)
                if called.result is None:
                    raise InvalidModel(f"{name} has no result")
                return self.of(called.result, {k: Typed(v) for k, v in called.parameters.items()})
            case n.NewFrame(names):
                for name, given in zip(names, node.values, strict=True):
                    require("field", name, self.fields)
                    self.expect(self.fields[name], given, scope)
                return FRAME
            case n.Field(frame, name):
                self.expect(FRAME, frame, scope)
                require("field", name, self.fields)
                return self.fields[name]
            case n.Size(name):
                self.collection(name)
                return NUMBER
            case n.Head(name):
                if not isinstance(self.collection(name), Queue):
                    raise InvalidModel(f"`{name}` is not a queue")
                return FRAME
            case n.Contains(name, item):
                held = self.collection(name)
                words = self.fields["kind"].words if isinstance(held, Queue) else held.members
                self.expect(Typed("word", frozenset(words or ()) - {NONE}), item, scope)
        return FLAG

    def expect(self, wanted: Typed, node: n.Expr, scope: Scope) -> Typed:
        found = self.of(node, scope)
        if found.type != wanted.type:
            raise InvalidModel(f"expected a {wanted.type}, but found a {found.type}")
        if isinstance(node, n.Const) and wanted.words is not None:
            require("value", str(node.value), sorted(wanted.words))
        return wanted

    def arguments(self, name: str, given: tuple[n.Expr, ...], scope: Scope) -> Procedure:
        require("procedure", name, self.model.procedures)
        called = self.model.procedures[name]
        if len(given) != len(called.parameters):
            raise InvalidModel(f"{name} takes: {', '.join(called.parameters) or 'nothing'}")
        for type, node in zip(called.parameters.values(), given, strict=True):
            self.expect(Typed(type), node, scope)
        return called

    def domain(self, name: str) -> Domain:
        require("variable", name, self.model.variables)
        return self.model.variables[name]

    def collection(self, name: str) -> Set | Queue:
        domain = self.domain(name)
        if not isinstance(domain, Set | Queue):
            raise InvalidModel(f"`{name}` is not a queue or a set")
        return domain
