"""The world and a design's tables in TLA+, for TLC.

The state is one record. A procedure is an operator from the record `s` to the next record, which
keeps a rule's outputs in their order.
"""

from collections.abc import Iterator
from itertools import count, groupby
from textwrap import indent
from typing import Any

from acp_turn_model.common.world.bounds import Bounds
from acp_turn_model.common.world.parts import Frame
from acp_turn_model.language.design import Design
from acp_turn_tools.export.program import Node, Program
from acp_turn_tools.export.templates import render

MODULE = "AcpTurn"
OPERATORS = {"and": "/\\", "or": "\\/", "==": "=", "!=": "#", "union": "\\cup", "minus": "\\"}


def tla(design: Design, bounds: Bounds) -> dict[str, str]:
    """The module and its configuration, by file name."""
    program = Program(design, bounds)
    return {
        f"{MODULE}.{suffix}": render(f"turn.{suffix}.j2", program, to=_Printer(), module=MODULE)
        for suffix in ("tla", "cfg")
    }


class _Printer:
    def name(self, name: str) -> str:
        return name.title().replace("_", "").replace("-", "")

    def call(self, name: str, *arguments: str) -> str:
        return f"{self.name(name)}({', '.join(arguments)})"

    def constant(self, value: Any) -> str:
        match value:
            case str():
                return f'"{value}"'
            case tuple():
                return "<<>>"
            case frozenset():
                return "{}"
        return str(value).upper()

    def operand(self, node: Node, s: str) -> str:
        text = self.expression(node, s)
        return f"({text})" if node[0] in ("and", "or", "choose") else text

    def expression(self, node: Node, s: str = "s") -> str:
        def each(operand: Node) -> str:
            return self.operand(operand, s)

        match node:
            case ["const", value]:
                return self.constant(value)
            case ["var", name]:
                return f"{s}.{name}"
            case ["local", name]:
                return str(name)
            case ["setting", name]:
                return self.name(name)
            case ["call", name, *given]:
                return self.call(name, s, *map(each, given))
            case ["frame", *fields]:
                return self.call(Frame.__name__, *map(each, fields))
            case ["field", frame, name]:
                return f"{each(frame)}.{name}"
            case ["empty"]:
                return "<<>>"
            case ["len" | "head" | "tail" | "append" | "starts_with" | "holds" | "without", *given]:
                return self.call(node[0], *map(each, given))
            case ["timers", *timers]:
                return f"{{{', '.join(map(each, timers))}}}"
            case ["member", timers, timer]:
                return f"{each(timer)} \\in {each(timers)}"
            case ["not", ["member", timers, timer]]:
                return f"{each(timer)} \\notin {each(timers)}"
            case ["not", operand]:
                return f"~{each(operand)}"
            case ["choose", test, then, otherwise]:
                return f"IF {each(test)} THEN {each(then)} ELSE {each(otherwise)}"
            case ["one_of", item, [value]]:
                return f"{each(item)} = {self.constant(value)}"
            case ["one_of", item, values]:
                return f"{each(item)} \\in {{{', '.join(map(self.constant, values))}}}"
        return f" {OPERATORS.get(node[0], node[0])} ".join(map(each, node[1:]))

    def block(
        self, statements: list[Node], s: str = "s", names: Iterator[int] | None = None
    ) -> str:
        """The record after these statements. `names` numbers the records between them."""
        names = names or count(1)
        definitions = []
        for group in _runs_of_assignments(statements):
            if group[0][0] == "let":
                definitions.append((group[0][1], self.expression(group[0][2], s)))
            else:
                text = self.statement(group, s, names)
                definitions.append((s := f"s{next(names)}", text))
        *earlier, (_, result) = definitions or [("", s)]
        if not earlier:
            return result
        lines = "\n".join(_hang(f"{name} == ", text) for name, text in earlier)
        return f"{_hang('LET ', lines)}\n{_hang('IN  ', result)}"

    def statement(self, group: list[Node], s: str, names: Iterator[int]) -> str:
        match group[0]:
            case ["set", *_]:
                changes = [f"!.{name} = {self.expression(value, s)}" for _, name, value in group]
                return _hang(f"[{s} EXCEPT ", ",\n".join(changes)) + "]"
            case ["do", name, *given]:
                return self.expression(["call", name, *given], s)
            case ["fire", table, event, given]:
                return self.expression(["call", f"on_{table}_{event}", *given.values()], s)
            case ["breaks", property, _]:
                return f'Breaks({s}, "{property}")'
        _, test, then, otherwise = group[0]
        return "\n".join(
            (
                f"IF {self.expression(test, s)}",
                _hang("THEN ", self.block(then, s, names)),
                _hang("ELSE ", self.block(otherwise, s, names)),
            )
        )


def _runs_of_assignments(statements: list[Node]) -> Iterator[list[Node]]:
    """Assignments of values that the record cannot affect share one EXCEPT."""

    def is_plain(statement: Node) -> bool:
        return statement[0] == "set" and statement[2][0] in ("const", "local", "empty")

    for plain, group in groupby(statements, is_plain):
        run = list(group)
        yield from [run] if plain else ([statement] for statement in run)


def _hang(prefix: str, text: str) -> str:
    return prefix + indent(text, " " * len(prefix)).lstrip(" ")
