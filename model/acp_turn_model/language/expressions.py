"""Reads a condition that a person wrote, such as `client.state == 'grace' and not connected`.

The syntax is Python's, so that nobody has to learn one. The text is only parsed, and never run.
"""

import ast
from collections.abc import Callable

from acp_turn_model.language import nodes as n
from acp_turn_model.language.rules import InvalidRule
from acp_turn_model.language.translation import SIGNS

LONGEST = 2000  # characters
DEEPEST = 30
NEGATIONS: dict[type, n.Operator] = {ast.LtE: ">", ast.GtE: "<"}
FLAGS = {"true": n.Const(True), "false": n.Const(False)}

# Gives a meaning to `name(argument)`, where the argument is a dotted name or a string.
Functions = Callable[[str, str], n.Expr]


def parse(text: str, functions: Functions | None = None) -> n.Expr:
    if len(text) > LONGEST:
        raise InvalidRule(f"a condition holds at most {LONGEST:,} characters")
    try:
        tree = ast.parse(f"({text}\n)", mode="eval").body
    except (SyntaxError, ValueError) as error:
        cause = error.msg if isinstance(error, SyntaxError) else error
        raise InvalidRule(f"cannot read the condition {text!r}: {cause}") from None
    except (RecursionError, MemoryError):
        raise InvalidRule(f"a condition is nested at most {DEEPEST} deep") from None
    return _expression(tree, functions, 0)


def _expression(node: ast.expr, functions: Functions | None, depth: int) -> n.Expr:
    if depth > DEEPEST:
        raise InvalidRule(f"a condition is nested at most {DEEPEST} deep")

    def each(operand: ast.expr) -> n.Expr:
        return _expression(operand, functions, depth + 1)

    match node:
        case ast.Constant(bool() | int() | str() as value):
            return n.Const(value)
        case ast.Attribute(ast.Name("bounds"), name):
            return n.Setting(name)
        case ast.Name(name):
            return FLAGS.get(name, n.Var(name))
        case ast.Attribute(ast.Name(side), name):
            return n.Var(f"{side}.{name}")
        case ast.BoolOp(operator, operands):
            return (n.And if isinstance(operator, ast.And) else n.Or)(tuple(map(each, operands)))
        case ast.UnaryOp(ast.Not(), operand):
            return n.Not(each(operand))
        case ast.Compare(item, [ast.NotIn()], [collection]):
            return n.Not(each(ast.Compare(item, [ast.In()], [collection])))
        case ast.Compare(item, [ast.In()], [ast.Name(name)]):
            return n.Contains(name, each(item))
        case ast.Compare(item, [ast.In()], [ast.Tuple(items) | ast.List(items)]):
            values = [value.value for value in map(each, items) if isinstance(value, n.Const)]
            if len(values) == len(items):
                return n.OneOf(each(item), tuple(values))
        case ast.Compare(left, [sign], [right]) | ast.BinOp(left, sign, right):
            if type(sign) in SIGNS:
                return n.Binary(SIGNS[type(sign)], each(left), each(right))
            if type(sign) in NEGATIONS:
                return n.Not(n.Binary(NEGATIONS[type(sign)], each(left), each(right)))
        case ast.Call(ast.Name("len"), [ast.Name(name)], []):
            return n.Size(name)
        case ast.Call(ast.Name(name), [], []):
            return n.Call(name)
        case ast.Call(ast.Name(name), [ast.Constant(str() as argument)], []) if functions:
            return functions(name, argument)
        case ast.Call(ast.Name(name), [ast.Name() | ast.Attribute() as dotted], []) if functions:
            return functions(name, ast.unparse(dotted))
    raise InvalidRule(f"a condition cannot hold `{ast.unparse(node)}`")
