"""Makes small faults in a function, one at a time, and puts one into the running process."""

import ast
import inspect
from collections import Counter
from copy import copy
from dataclasses import dataclass
from functools import reduce
from importlib import import_module
from types import CodeType

SWAPS = {
    ast.Eq: [ast.NotEq], ast.NotEq: [ast.Eq], ast.Is: [ast.IsNot], ast.IsNot: [ast.Is],
    ast.In: [ast.NotIn], ast.NotIn: [ast.In], ast.And: [ast.Or], ast.Or: [ast.And],
    ast.Lt: [ast.LtE, ast.GtE], ast.LtE: [ast.Lt, ast.Gt],
    ast.Gt: [ast.GtE, ast.LtE], ast.GtE: [ast.Gt, ast.Lt],
    ast.Add: [ast.Sub], ast.Sub: [ast.Add], ast.Mult: [ast.Div], ast.Div: [ast.Mult],
}  # fmt: skip
OPPOSITES = {"min": "max", "max": "min", "reversed": "iter"}


@dataclass
class Mutant:
    module: str
    function: str
    name: str  # it has no line number, so that it outlasts edits elsewhere
    lines: range  # A test that runs none of them cannot notice it.
    source: str  # of the function, within its class

    def plant(self):
        codes = _nested(compile(self.source, self.module, "exec"))
        target = reduce(
            inspect.getattr_static, self.function.split("."), import_module(self.module)
        )
        function = inspect.unwrap(getattr(target, "fget", target))
        function.__code__ = next(code for code in codes if code.co_qualname == self.function)


def mutants_of(module):
    """Every mutant of every function in the module."""
    for function, node, holder in _functions(ast.parse(inspect.getsource(import_module(module)))):
        seen = Counter()
        # A mutant must have the free variables of its function, even if it drops a `super()`.
        tail = "\n        __class__" if "super()" in ast.unparse(node) else ""
        for change, lines in _changes(node, node):
            seen[change] += 1
            name = f"{module.removeprefix('acp_turn.')}.{function}: {change}"
            name += f" ({seen[change]})" if seen[change] > 1 else ""
            yield Mutant(module, function, name, lines, ast.unparse(holder) + tail)


def _functions(parent):
    for node in parent.body:
        if isinstance(node, ast.ClassDef):
            for name, method, holder in _functions(node):
                yield f"{node.name}.{name}", method, _with(node, body=[holder])
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield node.name, node, node


def _changes(node, statement):
    """Change the tree in place, yield a description and its lines, and put it back."""
    for field, value in ast.iter_fields(node):
        if field in ("annotation", "returns", "decorator_list", "pattern"):
            continue
        children = value if isinstance(value, list) else [value]
        for index, child in enumerate(children):
            if not isinstance(child, ast.AST) or isinstance(child, ast.arguments | ast.JoinedStr):
                continue

            def put(new, children=children, index=index, field=field, value=value):
                children[index] = new
                setattr(node, field, children if isinstance(value, list) else new)

            within = child if isinstance(child, ast.stmt) else statement
            line = ast.unparse(within).splitlines()[0]
            for variant in _variants(child, is_condition=field == "test"):
                before = ast.unparse(child)
                lines = range(within.lineno, child.end_lineno + 1)
                put(variant)
                if isinstance(variant, ast.Pass):
                    yield f"drop `{line}`", lines
                else:
                    yield f"`{before}` to `{ast.unparse(variant)}`", lines
                put(child)
            yield from _changes(child, within)


def _variants(node, is_condition):
    if is_condition:
        yield from (ast.Constant(True), ast.Constant(False))
    match node:
        case ast.Expr(ast.Constant()) | ast.Return(ast.Constant(None)):
            pass
        case (
            ast.Expr() | ast.Assign() | ast.AnnAssign() | ast.Return() | ast.Raise() | ast.Delete()
        ):
            yield ast.Pass()
        case ast.AugAssign(op=op):
            yield ast.Pass()
            yield from (_with(node, op=other()) for other in SWAPS.get(type(op), ()))
        case ast.BinOp(op=op):
            yield from (_with(node, op=other()) for other in SWAPS.get(type(op), ()))
        case ast.BoolOp(op=op, values=values):
            yield _with(node, op=SWAPS[type(op)][0]())
            yield from (_with(node, values=[v for v in values if v is not gone]) for gone in values)
        case ast.Compare(ops=[op]):
            yield from (_with(node, ops=[other()]) for other in SWAPS[type(op)])
        case ast.UnaryOp(ast.Not(), operand):
            yield operand
        case ast.Name(id=name) if name in OPPOSITES:
            yield _with(node, id=OPPOSITES[name])
        case ast.Constant(bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(int(value) | float(value)):
            yield ast.Constant(value + 1)
        case ast.Constant(str(value)) if value and " " not in value:  # a name, and not a sentence
            yield ast.Constant(f"not_{value}")


def _with(node, **fields):
    changed = copy(node)
    vars(changed).update(fields)
    return changed


def _nested(code):
    for each in code.co_consts:
        if isinstance(each, CodeType):
            yield each
            yield from _nested(each)
