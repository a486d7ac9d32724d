"""A specification's model in TLA+, for TLC.

The state is one record. A procedure is an operator from the record `s` to the next record, which
keeps a rule's outputs in their order.
"""

from collections.abc import Iterator
from itertools import count, groupby
from textwrap import indent

from acp_turn_model.language import nodes as n
from acp_turn_model.language.composition import model_of
from acp_turn_model.language.domains import Count, Frame, Queue, Sum, Value
from acp_turn_model.language.model import Model
from acp_turn_model.language.spec import Bounds, Spec
from acp_turn_tools.export.templates import render

MODULE = "AcpTurn"
SIGNS = {"==": "=", "!=": "#"}


def tla(design: Spec, bounds: Bounds) -> dict[str, str]:
    """The module and its configuration, by file name."""
    model = model_of(design, bounds)
    printer = _Printer(model, model_of(design.intended))
    return {
        f"{MODULE}.{suffix}": render(f"turn.{suffix}.j2", design, model, to=printer, module=MODULE)
        for suffix in ("tla", "cfg")
    }


class _Printer:
    def __init__(self, model: Model, intended: Model) -> None:
        self.model = model
        self._own = model.procedures.keys() - intended.procedures.keys()

    def name(self, name: str) -> str:
        """A rule keeps its id, and a design's own name is marked. The rest are in CamelCase."""
        if name in self._own and not name[0].isupper():
            return f"Own_{name}"
        return name if name[0].isupper() else self.camel(name)

    def camel(self, name: str) -> str:
        return name.title().replace("_", "")

    def call(self, name: str, *arguments: str) -> str:
        return f"{self.name(name)}({', '.join(arguments)})"

    def constant(self, value: Value) -> str:
        match value:
            case str():
                return f'"{value}"'
            case tuple():
                return "<<>>"
            case frozenset():
                return "{}"
            case Frame():
                parts = (f"{f} |-> {self.constant(getattr(value, f))}" for f in self.model.fields)
                return f"[{', '.join(parts)}]"
        return str(value).upper()

    def blank_frame(self) -> str:
        return self.constant(Frame())

    def operand(self, node: n.Expr, s: str) -> str:
        text = self.expression(node, s)
        compound = n.And | n.Or | n.Choose | n.Binary | n.OneOf | n.Contains
        return f"({text})" if isinstance(node, compound) else text

    def expression(self, node: n.Expr, s: str = "s") -> str:
        def each(operand: n.Expr) -> str:
            return self.operand(operand, s)

        match node:
            case n.Const(value):
                return self.constant(value)
            case n.Var(name):
                return f"{s}.{name}"
            case n.Local(name):
                return f"the_{name}"
            case n.Setting(name):
                return self.camel(name)
            case n.Call(name, given):
                return self.call(name, s, *(self.expression(argument, s) for argument in given))
            case n.Not(operand):
                return f"~{each(operand)}"
            case n.And(operands):
                return " /\\ ".join(map(each, operands)) or "TRUE"
            case n.Or(operands):
                return " \\/ ".join(map(each, operands)) or "FALSE"
            case n.Choose(test, then, otherwise):
                return f"IF {each(test)} THEN {each(then)} ELSE {each(otherwise)}"
            case n.OneOf(item, (value,)):
                return f"{each(item)} = {self.constant(value)}"
            case n.OneOf(item, values):
                return f"{each(item)} \\in {{{', '.join(map(self.constant, values))}}}"
            case n.Binary(sign, left, right):
                return f"{each(left)} {SIGNS.get(sign, sign)} {each(right)}"
            case n.NewFrame(names, values):
                parts = (f"!.{name} = {each(v)}" for name, v in zip(names, values, strict=True))
                return f"[NoFrame EXCEPT {', '.join(parts)}]"
            case n.Field(frame, name):
                return f"{each(frame)}.{name}"
            case n.Size(name):
                return f"{'Len' if self._is_queue(name) else 'Cardinality'}({s}.{name})"
            case n.Head(name, skip):
                return f"At({s}.{name}, {skip + 1})"
            case n.Contains(name, item):
                held = f"Kinds({s}.{name})" if self._is_queue(name) else f"{s}.{name}"
                return f"{each(item)} \\in {held}"

    def _is_queue(self, name: str) -> bool:
        return isinstance(self.model.variables[name], Queue)

    def block(self, statements: n.Block, s: str = "s", names: Iterator[int] | None = None) -> str:
        """The record after these statements. `names` numbers the records between them."""
        names = names or count(1)
        definitions = []
        for group in _runs_of_assignments(statements):
            if isinstance(first := group[0], n.Let):
                definitions.append((f"the_{first.name}", self.expression(first.value, s)))
            else:
                text = self.statement(group, s, names)
                definitions.append((s := f"s{next(names)}", text))
        if definitions and definitions[-1][0] == s:
            s = definitions.pop()[1]
        if not definitions:
            return s
        lines = "\n".join(_hang(f"{name} == ", text) for name, text in definitions)
        return f"{_hang('LET ', lines)}\n{_hang('IN  ', s)}"

    def statement(self, group: list[n.Statement], s: str, names: Iterator[int]) -> str:
        match node := group[0]:
            case n.Do(name, given):
                return self.expression(n.Call(name, given), s)
            case n.Breaks(property):
                return f'Breaks({s}, "{property}")'
            case n.If(branches, otherwise):
                lines = [
                    f"IF {self.expression(each.test, s)}\n"
                    + _hang("THEN ", self.block(each.body, s, names))
                    for each in branches
                ]
                rest = self.block(otherwise, s, names)
                return "\nELSE ".join(lines) + "\n" + _hang("ELSE ", rest) if lines else rest
        changed = _hang(f"[{s} EXCEPT ", ",\n".join(self._change(each, s) for each in group)) + "]"
        if fits := self._fits(node, s):
            return f'IF {fits}\n{_hang("THEN ", changed)}\nELSE Breaks({s}, "overflow")'
        return changed

    def _change(self, node: n.Statement, s: str) -> str:
        match node:
            case n.Assign(name, value):
                return f"!.{name} = {self.expression(value, s)}"
            case n.Add(name, item):
                form = "Append(@, {})" if self._is_queue(name) else "@ \\cup {{{}}}"
                return f"!.{name} = {form.format(self.expression(item, s))}"
            case n.Remove(name, item):
                form = "Without(@, {})" if self._is_queue(name) else "@ \\ {{{}}}"
                return f"!.{name} = {form.format(self.expression(item, s))}"
            case n.Pop(name):
                return f"!.{name} = SubSeq(@, 2, Len(@))"
        assert isinstance(node, n.Clear)
        return f"!.{node.name} = {self.constant(self.model.initial[node.name])}"

    def _fits(self, node: n.Statement, s: str) -> str | None:
        """The test that a change stays within its variable's bound, if it might not."""
        if isinstance(node, n.Add | n.Assign) and not _is_plain(node):
            match self.model.variables[node.name], node:
                case Queue(size=size), _:
                    return f"Len({s}.{node.name}) < {self.camel(str(size))}"
                case Count(most=most) | Sum(most=most), n.Assign(value=value):
                    return f"{self.operand(value, s)} \\in 0..{self.camel(str(most))}"
        return None


def _is_plain(statement: n.Statement) -> bool:
    return isinstance(statement, n.Assign) and isinstance(statement.value, n.Const)


def _runs_of_assignments(statements: n.Block) -> Iterator[list[n.Statement]]:
    """Assignments of constants share one EXCEPT."""
    acting = (each for each in statements if not isinstance(each, n.Fires))
    for plain, group in groupby(acting, _is_plain):
        run: list[n.Statement] = list(group)
        yield from [run] if plain else ([statement] for statement in run)


def _hang(prefix: str, text: str) -> str:
    return prefix + indent(text, " " * len(prefix)).lstrip(" ")
