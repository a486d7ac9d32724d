"""The world and a design's tables in Promela, for SPIN.

Symbols are Capitalised, settings and queries UPPER_CASE, procedures begin with do_ and their
parameters with the_, so that no two kinds of name can clash. A frame is four scalars.
"""

from textwrap import indent
from typing import Any

from acp_turn_model.common.world.bounds import Bounds
from acp_turn_model.common.world.parts import Frame
from acp_turn_model.language.design import Design
from acp_turn_model.v1.client import TIMERS
from acp_turn_tools.export.program import Function, Node, Program
from acp_turn_tools.export.templates import render

TYPES = {bool: "bool", int: "byte", str: "mtype", frozenset: "byte"}
OPERATORS = {"and": "&&", "or": "||", "union": "|", "minus": "& ~"}


def promela(design: Design, bounds: Bounds) -> str:
    program = Program(design, bounds)
    printer = _Printer(program)
    render("turn.pml.j2", program, to=printer, timers=TIMERS)  # to meet every symbol first
    return render("turn.pml.j2", program, to=printer, timers=TIMERS)


class _Printer:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.symbols: set[str] = set()

    def constant(self, value: Any) -> str:
        if isinstance(value, str):
            self.symbols.add(value.capitalize())
            return value.capitalize()
        return str(value).lower()

    def declaration(self, name: str, initial: Any) -> str:
        name = name.replace(".", "_")
        if isinstance(initial, tuple):
            return f"chan {name} = [LONGEST_QUEUE] of {{ mtype, byte, mtype, mtype }}"
        kind = "int" if name.endswith("_ms") else TYPES[type(initial)]
        return f"{kind} {name} = {self.constant(0 if initial == frozenset() else initial)}"

    def parameters(self, function: Function) -> str:
        return ", ".join(
            part
            for name, kind in function.parameters.items()
            for part in (self.fields(["local", name]) if kind == "Frame" else [f"the_{name}"])
        )

    def arguments(self, function: str, given: list[Node]) -> str:
        kinds = self.program.functions[function].parameters.values()
        return ", ".join(
            part
            for node, kind in zip(given, kinds, strict=True)
            for part in (self.fields(node) if kind == "Frame" else [self.operand(node)])
        )

    def fields(self, frame: Node) -> list[str]:
        if frame[0] == "frame":
            return [self.operand(field) for field in frame[1:]]
        return [f"{frame[1]}_{field}" for field in Frame._fields]

    def conjunction(self, tests: list[Node]) -> str:
        return " && ".join(map(self.operand, tests)) or "true"

    def operand(self, node: Node) -> str:
        text = self.expression(node)
        return f"({text})" if node[0] in ("one_of", "and", "or", "+", "-", "==", "!=") else text

    def expression(self, node: Node) -> str:
        each = self.operand
        match node:
            case ["const", value]:
                return self.constant(value)
            case ["var", name]:
                return str(name.replace(".", "_"))
            case ["local", name]:
                return f"the_{name}"
            case ["setting", name]:
                return str(name.upper())
            case ["call", name, *given]:
                return f"{name.upper()}({self.arguments(name, given)})"
            case ["field", frame, name]:
                return self.fields(frame)[Frame._fields.index(name)]
            case ["len", queue]:
                return f"len({each(queue)})"
            case ["starts_with", queue, kind]:
                return f"({each(queue)}?[{each(kind)}, _, _, _])"
            case ["holds", queue, frame]:
                return f"({each(queue)}??[{self.pattern(frame)}])"
            case ["timers", *timers]:
                return " | ".join(f"BIT({each(timer)})" for timer in timers) or "0"
            case ["member", timers, timer]:
                return f"HAS({each(timers)}, {each(timer)})"
            case ["not", operand]:
                return f"!{each(operand)}"
            case ["choose", test, then, otherwise]:
                return f"({self.expression(test)} -> {each(then)} : {each(otherwise)})"
            case ["one_of", item, values]:
                return " || ".join(f"{each(item)} == {self.constant(value)}" for value in values)
        return f" {OPERATORS.get(node[0], node[0])} ".join(map(each, node[1:]))

    def pattern(self, frame: Node) -> str:
        return ", ".join(f"eval({field})" for field in self.fields(frame))

    def block(self, statements: list[Node]) -> str:
        return ";\n".join(map(self.statement, statements)) or "skip"

    def statement(self, node: Node) -> str:
        match node:
            case ["let", name, ["head", ["var", queue]]]:
                return f"{queue}?<{', '.join(self.fields(['local', name]))}>"
            case ["set", queue, ["tail", _]]:
                return f"{queue}?_, _, _, _"
            case ["set", queue, ["append", _, frame]]:
                return f"{queue}!{', '.join(self.fields(frame))}"
            case ["set", queue, ["without", _, frame]]:
                return f"{queue}??{self.pattern(frame)}"
            case ["set", queue, ["empty"]]:
                return f"clear({queue})"
            case ["set", name, value]:
                return f"{name.replace('.', '_')} = {self.expression(value)}"
            case ["do", name, *given]:
                return f"do_{name}({self.arguments(name, given)})"
            case ["fire", table, event, given]:
                return f"on_{table}_{event}({', '.join(map(self.operand, given.values()))})"
            case ["breaks", property, how]:
                return f"assert(property_{property.replace('-', '_')}) /* {how} */"
            case ["if", test, then, otherwise]:
                return (
                    f"if\n:: {self.expression(test)} ->{self.branch(then)}\n"
                    f":: else{' ->' + self.branch(otherwise) if otherwise else ''}\nfi"
                )
        raise SyntaxError(f"cannot print {node} in Promela")

    def branch(self, statements: list[Node]) -> str:
        text = self.block(statements)
        return "\n" + indent(text, "   ") if "\n" in text or len(text) > 40 else f" {text}"
