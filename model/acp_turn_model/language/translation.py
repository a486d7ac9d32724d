"""Translates a world from Python into nodes, and refuses whatever the nodes cannot say.

A method may use `if`, assignment, calls, comparisons, `+` and `-`, a `for` over a constant, and the
methods of its queues and sets. `typecheck.py` then checks the result's names and types.
"""

import ast
import inspect
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from acp_turn_model.language import nodes as n
from acp_turn_model.language.domains import Domain, Frame
from acp_turn_model.language.model import Procedure, Step, Type
from acp_turn_model.language.parts import Declaration, Observer, Part

TYPES: dict[object, Type] = {bool: "flag", int: "number", str: "word", Frame: "frame"}
SIGNS: dict[type, n.Operator] = {
    ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.Gt: ">", ast.Add: "+", ast.Sub: "-"
}  # fmt: skip
SIDES = ("client", "agent")


class Untranslatable(SyntaxError):
    pass


@dataclass
class Translation:
    variables: dict[str, Domain] = field(default_factory=dict)
    scratch: set[str] = field(default_factory=set)
    procedures: dict[str, Procedure] = field(default_factory=dict)
    steps: dict[str, Step] = field(default_factory=dict)


def translate(*parts: type[Part]) -> Translation:
    """The variables and methods of these parts, which share one set of names."""
    result = Translation()
    for part in parts:
        members = members_of(part)
        for name, member in members.items():
            if name in result.variables or name in result.procedures:
                raise Untranslatable(f"two parts of the world both define `{name}`")
            if isinstance(member, Declaration):
                result.variables[name] = member.domain
                result.scratch |= {name} if member.scratch else set()
            else:
                method = _Method(member, members, parts)
                result.procedures[name] = method.procedure(issubclass(part, Observer))
                result.steps |= {step.name: step for step in getattr(member, "steps", ())}
    return result


def members_of(part: type[Part]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for base in reversed(part.__mro__):
        for name, member in vars(base).items():
            if name[0] != "_" and (isinstance(member, Declaration) or inspect.isfunction(member)):
                if inspect.isfunction(member) and hasattr(member, "overrides"):
                    if "super" in member.__code__.co_names:
                        members[_inherited(name)] = members[name]
                elif name in members:
                    raise Untranslatable(f"two parts of the world both define `{name}`")
                members[name] = member
    return members


def _inherited(method: str) -> str:
    return f"common_{method}"


def event_procedure(table: str, event: str) -> str:
    return f"on_{table}_{event}"


def routing_procedure(table: str) -> str:
    return f"{table}_is_given"


@cache
def _definitions(path: str) -> dict[int, ast.FunctionDef]:
    """A file's methods by first line. `inspect.getsource` would read the file again for each."""
    found, todo = {}, list(ast.parse(Path(path).read_bytes()).body)
    while todo:
        node = todo.pop()
        if isinstance(node, ast.FunctionDef):
            found[min([node.lineno, *(each.lineno for each in node.decorator_list)])] = node
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            todo += node.body
    return found


class _Method:
    def __init__(
        self, function: Any, members: Mapping[str, Any], parts: tuple[type[Part], ...]
    ) -> None:
        self.function, self.members = function, members
        self.observers = [part for part in parts if issubclass(part, Observer)]
        code = function.__code__
        self.definition = _definitions(code.co_filename)[code.co_firstlineno]
        self.locals = set(code.co_varnames)
        self.loop_values: dict[str, n.Scalar] = {}

    def procedure(self, observes: bool) -> Procedure:
        names = [each.arg for each in self.definition.args.args[1:]]
        parameters = {name: TYPES[self.function.__annotations__[name]] for name in names}
        comment = ast.get_docstring(self.definition) or ""
        statements = self.definition.body[bool(comment) :]
        guard: list[n.Expr] = []
        for statement in statements[:]:
            match statement:
                case ast.Return(ast.expr() as result) if len(statements) == 1 and not guard:
                    return Procedure(parameters, result=self.expression(result), comment=comment)
                case ast.Expr(ast.Call(ast.Name("only_if"), [condition], [])):
                    test = self.expression(condition)
                    guard += test.operands if isinstance(test, n.And) else [test]
                    statements.remove(statement)
                case _:
                    break
        return Procedure(parameters, self.block(statements), tuple(guard), None, comment, observes)

    def block(self, statements: list[ast.stmt]) -> n.Block:
        return tuple(each for statement in statements for each in self.statement(statement))

    def statement(self, node: ast.stmt) -> Iterator[n.Statement]:
        each = self.expression
        match node:
            case ast.Expr(ast.Call(ast.Attribute(owner, method), given, named)):
                yield self.call(node, owner, method, given, named)
            case ast.Assign([ast.Attribute(ast.Name("self"), name)], value):
                yield n.Assign(self.own(node, name), each(value))
            case ast.If(test, then, otherwise):
                first, rest = n.Branch(each(test), self.block(then)), self.block(otherwise)
                if len(rest) == 1 and isinstance(rest[0], n.If):
                    yield n.If((first, *rest[0].branches), rest[0].otherwise)
                else:
                    yield n.If((first,), rest)
            case ast.AugAssign(ast.Attribute(ast.Name("self"), name), ast.Add() | ast.Sub(), by):
                change = n.Binary(SIGNS[type(node.op)], n.Var(self.own(node, name)), each(by))
                yield n.Assign(name, change)
            case ast.Assign(
                [ast.Name(local)],
                ast.Call(
                    ast.Attribute(ast.Attribute(ast.Name("self"), name), "pop"), [ast.Constant(0)]
                ),
            ):
                yield from (n.Let(local, n.Head(self.own(node, name))), n.Pop(name))
            case ast.Assign([ast.Name(local)], value):
                yield n.Let(local, each(value))
            case ast.For(ast.Name(local), values, body, []):
                for value in self.constant(values):
                    self.loop_values[local] = value
                    yield from self.block(body)
                self.loop_values.pop(local, None)
            case _:
                raise self.refusal(node)

    def call(
        self,
        node: ast.stmt,
        owner: ast.expr,
        method: str,
        given: list[ast.expr],
        named: list[ast.keyword],
    ) -> n.Statement:
        match owner, method, given, named:
            case ast.Name("self"), "breaks", [property, how], []:
                return n.Breaks(self.constant(property), self.constant(how))
            case ast.Name("self"), _, _, []:
                return n.Do(self.own(node, method), self.expressions(given))
            case ast.Call(ast.Name("super"), [], []), _, _, []:
                return n.Do(self.own(node, _inherited(method)), self.expressions(given))
            case ast.Attribute(ast.Name("self"), side), "fire", [event], _ if side in SIDES:
                # An event's procedure takes the fields in the order of their names.
                fields = [each.value for each in sorted(named, key=lambda each: str(each.arg))]
                return n.Do(event_procedure(side, self.constant(event)), self.expressions(fields))
            case ast.Attribute(ast.Name("self"), side), "read", _, [] if side in SIDES:
                return n.Do(routing_procedure(side), self.expressions(given))
            case ast.Attribute(ast.Name("self"), name), _, _, [] if name not in self.members:
                if any(hasattr(observer, method) for observer in self.observers):
                    return n.Do(method, self.expressions(given))
            case ast.Attribute(ast.Name("self"), name), "add" | "append", [item], []:
                return n.Add(name, self.expression(item))
            case ast.Attribute(ast.Name("self"), name), "discard", [item], []:
                return n.Remove(name, self.expression(item))
            case ast.Attribute(ast.Name("self"), name), "clear", [], []:
                return n.Clear(name)
        raise self.refusal(node)

    def expressions(self, nodes: list[ast.expr]) -> tuple[n.Expr, ...]:
        return tuple(map(self.expression, nodes))

    def expression(self, node: ast.expr) -> n.Expr:
        each = self.expression
        match node:
            case ast.Attribute(ast.Name("self"), name):
                return n.Var(self.own(node, name))
            case ast.Name(name) if name in self.locals and name not in self.loop_values:
                return n.Local(name)
            case ast.Constant() | ast.Name() if type(value := self.constant(node)) in TYPES:
                return n.Const(value)
            case ast.Compare(item, [ast.In()], [collection]):
                return self.membership(item, collection)
            case ast.Compare(item, [ast.NotIn()], [collection]):
                return n.Not(self.membership(item, collection))
            case ast.Compare(left, [sign], [right]) | ast.BinOp(left, sign, right):
                if type(sign) in SIGNS:
                    return n.Binary(SIGNS[type(sign)], each(left), each(right))
            case ast.BoolOp(ast.And(), operands):
                return n.And(self.expressions(operands))
            case ast.BoolOp(ast.Or(), operands):
                return n.Or(self.expressions(operands))
            case ast.UnaryOp(ast.Not(), operand):
                return n.Not(each(operand))
            case ast.IfExp(test, then, otherwise):
                return n.Choose(each(test), each(then), each(otherwise))
            case ast.Attribute(ast.Attribute(ast.Name("self"), "settings"), name):
                return n.Setting(name)
            case ast.Attribute(ast.Attribute(ast.Name("self"), name), "head"):
                return n.Head(self.own(node, name))
            case ast.Attribute(frame, name):
                return n.Field(each(frame), name)
            case ast.Subscript(ast.Attribute(ast.Name("self"), side), name) if side in SIDES:
                return n.Var(f"{side}.{self.constant(name)}")
            case ast.Call(ast.Name("len"), [ast.Attribute(ast.Name("self"), name)], []):
                return n.Size(self.own(node, name))
            case ast.Call(ast.Name("Frame"), [kind, turn], named):
                names = ("kind", "turn", *(str(keyword.arg) for keyword in named))
                return n.NewFrame(names, self.expressions([kind, turn, *(k.value for k in named)]))
            case ast.Call(ast.Attribute(ast.Name("self"), name), given, []):
                return n.Call(self.own(node, name), self.expressions(given))
        raise self.refusal(node)

    def membership(self, item: ast.expr, collection: ast.expr) -> n.Expr:
        match collection:
            case ast.Attribute(ast.Name("self"), name):
                return n.Contains(self.own(collection, name), self.expression(item))
            case _ if isinstance(values := self.constant(collection), tuple):
                return n.OneOf(self.expression(item), values)
        raise self.refusal(collection)

    def own(self, node: ast.AST, name: str) -> str:
        """A part uses only its own members, so the world cannot lean on an observer's notes."""
        if name not in self.members:
            raise self.refusal(node)
        return name

    def constant(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Tuple(items):
                return tuple(map(self.constant, items))
            case ast.Name(name) if name in self.loop_values:
                return self.loop_values[name]
            case ast.Name(name) if name not in self.locals and name in self.function.__globals__:
                return self.function.__globals__[name]
        raise self.refusal(node)

    def refusal(self, node: ast.AST) -> Untranslatable:
        return Untranslatable(f"{self.function.__name__}: cannot translate `{ast.unparse(node)}`")
