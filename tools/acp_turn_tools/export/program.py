"""The world's source as plain data, from which Promela and TLA+ are printed and the explorer runs.

An expression or statement is a list: its operator, then its operands.

    ["const", value]   ["var", name]   ["local", name]   ["setting", name]   ["call", name, *e]
    ["not", e]   ["and", *e]   ["or", *e]   ["choose", condition, e, e]   ["one_of", e, [values]]
    ["==", e, e], and likewise != < > + -
    frames   ["frame", kind, turn, answer, cause]   ["field", frame, name]
    queues   ["empty"]   ["len", q]   ["head", q]   ["tail", q]   ["starts_with", q, kind]
             ["append", q, frame]   ["holds", q, frame]   ["without", q, frame]
    timers   ["timers", *e]   ["member", set, e]   ["union", set, set]   ["minus", set, set]

    ["set", variable, e]   ["let", local, e]   ["if", e, [statements], [statements]]
    ["do", name, *e]   ["fire", table, event, {field: e}]   ["breaks", property, how]
"""

import ast
import inspect
import textwrap
from dataclasses import dataclass
from typing import Any

from acp_turn_model.common.world import STEPS, World
from acp_turn_model.common.world.bounds import Bounds
from acp_turn_model.common.world.parts import Frame
from acp_turn_model.language.design import Design
from acp_turn_model.language.rules import FIELD, Rule, Table, each_output

Node = list[Any]

COMPARISONS = {ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.Gt: ">"}
UPDATES = {
    (int, ast.Add): "+",
    (int, ast.Sub): "-",
    (frozenset, ast.BitOr): "union",
    (frozenset, ast.Sub): "minus",
}


@dataclass(frozen=True)
class Function:
    """A query has a `result`. A procedure has a `body`, and a step a `guard` as well."""

    comment: str
    parameters: dict[str, str]  # each with the name of its type
    guard: list[Node]
    body: list[Node]
    result: Node | None


class Program:
    def __init__(self, design: Design, bounds: Bounds) -> None:
        self.design = design
        self.tables = design.client, design.agent
        self._world = World(design, bounds)
        self.variables = self._world.initial
        self.settings = {
            **bounds._asdict(),
            "longest_queue": bounds.longest_queue,
            **design.durations._asdict(),
        }
        # Each function comes after those that it calls. The rules call only these first ones.
        self.functions: dict[str, Function] = {}
        for table in self.tables:
            for output in table.outputs:
                self._translate(self._world, f"{table.name}_{output}")
        self.used_by_rules = list(self.functions)
        for step in STEPS.values():
            self._translate(self._world, step.method)

    def _translate(self, part: object, name: str) -> str:
        if name not in self.functions:
            self.functions[name] = _Translator(self, part, getattr(part, name)).function()
        return name


def rule_guard(table: Table, rule: Rule) -> list[Node]:
    tests = {"state": rule.source, **rule.guard}
    return [["one_of", _operand(table, name), list(values)] for name, values in tests.items()]


def rule_body(table: Table, rule: Rule) -> list[Node]:
    assignments = {**rule.assign, **({"state": rule.dest} if rule.dest else {})}
    return [
        *(
            ["set", f"{table.name}.{name}", _operand(table, v) if FIELD in v else ["const", v]]
            for name, v in assignments.items()
        ),
        *(
            ["do", f"{table.name}_{name}", *(["const", each] for each in arguments)]
            for name, arguments in each_output(rule)
        ),
    ]


def _operand(table: Table, name: str) -> Node:
    if name.startswith(FIELD):
        return ["local", name.removeprefix(FIELD)]
    return ["var", f"{table.name}.{name}"]


class _Translator:
    """Translates one method. It refuses whatever is outside the world's part of Python."""

    def __init__(self, program: Program, part: object, method: Any) -> None:
        self.program, self.part, self.method = program, part, method

    def function(self) -> Function:
        (definition,) = ast.parse(textwrap.dedent(inspect.getsource(self.method))).body
        assert isinstance(definition, ast.FunctionDef)
        guard: list[Node] = []
        body: list[Node] = []
        result = None
        for statement in definition.body:
            match statement:
                case ast.Expr(ast.Constant()):
                    pass
                case ast.Expr(ast.Call(ast.Name("only_if"), [condition])) if not body:
                    test = self.expression(condition)
                    guard += test[1:] if test[0] == "and" else [test]
                case ast.Return(ast.expr() as value) if not body:
                    result = self.expression(value)
                case _:
                    body.append(self.statement(statement))
        parameters = inspect.signature(self.method).parameters.values()
        types = {each.name: each.annotation.__name__ for each in parameters}
        return Function(inspect.getdoc(self.method) or "", types, guard, body, result)

    def statement(self, node: ast.stmt) -> Node:
        match node:
            case ast.If(test, then, otherwise):
                blocks = ([self.statement(each) for each in block] for block in (then, otherwise))
                return ["if", self.expression(test), *blocks]
            case ast.Assign([ast.Name(name)], value):
                return ["let", name, self.expression(value)]
            case ast.Assign([ast.Attribute(ast.Name("self"), name)], value):
                return ["set", name, self.expression(value)]
            case ast.AugAssign(ast.Attribute(ast.Name("self"), name), ast.Add(), ast.Tuple([item])):
                return ["set", name, ["append", ["var", name], self.expression(item)]]
            case ast.AugAssign(ast.Attribute(ast.Name("self"), name), operator, value):
                update = UPDATES[type(self.program.variables[name]), type(operator)]
                return ["set", name, [update, ["var", name], self.expression(value)]]
            case ast.Expr(ast.Call(ast.Attribute(_, "breaks"), arguments)):
                return ["breaks", *map(self.constant, arguments)]
            case ast.Expr(ast.Call(ast.Attribute(ast.Attribute(_, table), "fire"), [event], named)):
                name, given = self.constant(event), {each.arg: each.value for each in named}
                fields = getattr(self.program.design, table).events[name].fields
                return ["fire", table, name, {f: self.expression(given[f]) for f in fields}]
            case ast.Expr(ast.Call() as call):
                return ["do", *self.expression(call)[1:]]
        raise self.refusal(node)

    def expression(self, node: ast.expr) -> Node:
        each = self.expression
        match node:
            case ast.Constant(value):
                return ["const", value]
            case ast.Name(name):
                return ["local", name]
            case ast.Attribute(ast.Name("self"), name):
                return ["var", name]
            case ast.Attribute(ast.Attribute(_, "bounds" | "durations"), name):
                return ["setting", name]
            case ast.Attribute(frame, name) if name in Frame._fields:
                return ["field", each(frame), name]
            case ast.Subscript(ast.Attribute(_, "client" | "agent" as table), name):
                return ["var", f"{table}.{self.constant(name)}"]
            case ast.Subscript(queue, ast.Constant(0)):
                return ["head", each(queue)]
            case ast.Subscript(queue, ast.Slice(ast.Constant(1), None, None)):
                return ["tail", each(queue)]
            case ast.Tuple([]):
                return ["empty"]
            case ast.Set(items):
                return ["timers", *map(each, items)]
            case ast.UnaryOp(ast.Not(), operand):
                return ["not", each(operand)]
            case ast.BoolOp(operator, operands):
                return ["and" if isinstance(operator, ast.And) else "or", *map(each, operands)]
            case ast.BinOp(left, ast.Sub(), right):
                return ["-", each(left), each(right)]
            case ast.IfExp(test, then, otherwise):
                return ["choose", each(test), each(then), each(otherwise)]
            case ast.Compare(item, [ast.In()], [collection]):
                return self.membership(item, collection)
            case ast.Compare(item, [ast.NotIn()], [collection]):
                return ["not", self.membership(item, collection)]
            case ast.Compare(left, [comparison], [right]) if type(comparison) in COMPARISONS:
                return [COMPARISONS[type(comparison)], each(left), each(right)]
            case ast.Call(ast.Name("frozenset"), [], []):
                return ["timers"]
            case ast.Call(ast.Name("Frame"), given, []):
                defaults = [["const", value] for value in Frame._field_defaults.values()]
                return ["frame", *map(each, given), *defaults[len(given) - 2 :]]
            case ast.Call(ast.Name("len" | "starts_with" | "without" as name), given, []):
                return [name, *map(each, given)]
            case ast.Call(ast.Attribute(owner, name), given, []):
                part = self.part if isinstance(owner, ast.Name) else self.program._world.observer
                return ["call", self.program._translate(part, name), *map(each, given)]
        raise self.refusal(node)

    def membership(self, item: ast.expr, collection: ast.expr) -> Node:
        if not isinstance(collection, ast.Attribute):
            return ["one_of", self.expression(item), list(self.constant(collection))]
        is_queue = isinstance(self.program.variables[collection.attr], tuple)
        return ["holds" if is_queue else "member", *map(self.expression, (collection, item))]

    def constant(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Name):
            return self.method.__globals__[node.id]
        return ast.literal_eval(node)

    def refusal(self, node: ast.AST) -> SyntaxError:
        return SyntaxError(f"{self.method.__name__}: cannot export `{ast.unparse(node)}`")
