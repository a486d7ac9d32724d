"""A specification's model in Promela, for SPIN.

Words are Capitalised, settings and queries UPPER_CASE, procedures begin with do_ and their
parameters with the_, so that no two kinds of name can clash. A frame is one scalar for each field,
and a queue is one array for each.
"""

from collections.abc import Iterator
from textwrap import indent

from acp_turn_model.language import nodes as n
from acp_turn_model.language.composition import model_of
from acp_turn_model.language.domains import Choice, Count, Frame, Queue, Set, Single, Sum
from acp_turn_model.language.model import Model
from acp_turn_model.language.spec import Bounds, Spec
from acp_turn_tools.export.templates import comment, render


def promela(design: Spec, bounds: Bounds) -> str:
    model = model_of(design, bounds)
    printer = _Printer(model)
    # The declarations come first in the file, but only the code shows what they must hold.
    code = render("code.pml.j2", design, model, to=printer)
    return render("turn.pml.j2", design, model, to=printer, code=code)


class _Printer:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.words: set[str] = set()
        self.temporaries: set[str] = set()
        self._procedure = ""
        self.variables = list(self._declarations())

    def name(self, name: str) -> str:
        return name.replace(".", "__").replace("-", "_")

    def constant(self, value: n.Scalar) -> str:
        if isinstance(value, str):
            word = value.capitalize() + "_" * (len(value) == 1)  # U, V, W and X are LTL's.
            self.words.add(word)
            return word
        return str(value).lower()

    def _declarations(self) -> Iterator[str]:
        for name, domain in self.model.variables.items():
            hidden, name = "hidden " * (name in self.model.scratch), self.name(name)
            if isinstance(domain, Set):
                yield from (f"bool {name}_{word}" for word in domain.members)
            elif isinstance(domain, Queue):
                yield f"byte {name}_size"
                for field, single in domain.fields:
                    yield self._declare(f"{name}_{field}[{str(domain.size).upper()}]", single)
            else:
                yield hidden + self._declare(name, domain, is_hidden=bool(hidden))

    def _declare(self, name: str, domain: Single, *, is_hidden: bool = False) -> str:
        first = domain.values(self.model.settings)[0]
        kind = {str: "mtype", bool: "byte" if is_hidden else "bool", int: "byte"}[type(first)]
        return f"{'int' if isinstance(domain, Sum) else kind} {name} = {self.constant(first)}"

    # Procedures

    def parameters(self, name: str) -> str:
        """Also makes this the procedure whose locals are being printed."""
        self._procedure = name
        parameters = self.model.procedures[name].parameters.items()
        return ", ".join(
            part for each in parameters for part in self._spread(f"the_{each[0]}", each[1])
        )

    def _spread(self, name: str, type: str) -> list[str]:
        return [f"{name}_{field}" for field in self.model.fields] if type == "frame" else [name]

    def _arguments(self, call: n.Call | n.Do) -> Iterator[tuple[str, n.Expr]]:
        parameters = self.model.procedures[call.name].parameters.items()
        for (name, type), given in zip(parameters, call.arguments, strict=True):
            parts = [n.Field(given, f) for f in self.model.fields] if type == "frame" else [given]
            yield from zip(self._spread(name, type), parts, strict=True)

    def _local(self, name: str) -> str:
        if name in self.model.procedures[self._procedure].parameters:
            return f"the_{name}"
        return f"{self._procedure}__{name}"

    def _bind(self, name: str, value: n.Expr) -> str:
        self.temporaries.add(name)
        return f"{name} = {self.expression(value)}"

    # Expressions

    def operand(self, node: n.Expr) -> str:
        text = self.expression(node)
        return f"({text})" if isinstance(node, n.OneOf | n.And | n.Or | n.Binary) else text

    def expression(self, node: n.Expr) -> str:
        each = self.operand
        match node:
            case n.Const(value):
                return self.constant(value)
            case n.Var(name):
                return self.name(name)
            case n.Local(name):
                return self._local(name)
            case n.Setting(name):
                return name.upper()
            case n.Call(name):
                return f"{name.upper()}({', '.join(each(v) for _, v in self._arguments(node))})"
            case n.Not(operand):
                return f"(!{each(operand)})"
            case n.And(operands):
                return " && ".join(map(each, operands)) or "true"
            case n.Or(operands):
                return " || ".join(map(each, operands)) or "false"
            case n.Choose(test, then, otherwise):
                return f"({self.expression(test)} -> {each(then)} : {each(otherwise)})"
            case n.OneOf(item, values):
                return " || ".join(f"{each(item)} == {self.constant(v)}" for v in values) or "false"
            case n.Binary(sign, left, right):
                return f"{each(left)} {sign} {each(right)}"
            case n.Field(n.Local(frame), field):
                return f"{self._local(frame)}_{field}"
            case n.Field(n.NewFrame(names, values), field) if field in names:
                return each(values[names.index(field)])
            case n.Field(n.Head(name, skip), field) if field in dict(self._queue(name).fields):
                return f"{name}_{field}[{skip}]"
            case n.Field(_, field):
                return self.constant(getattr(Frame(), field))
            case n.Size(name) if isinstance(held := self.model.variables[name], Set):
                return f"({' + '.join(f'{name}_{word}' for word in held.members)})"
            case n.Size(name):
                return f"{name}_size"
            case n.Contains(name, item):
                return f"({' || '.join(self._matches(name, item)) or 'false'})"
        raise AssertionError(f"a frame is printed by its fields: {node}")

    def _queue(self, name: str) -> Queue:
        queue = self.model.variables[name]
        assert isinstance(queue, Queue)
        return queue

    def _matches(self, name: str, item: n.Expr) -> list[str]:
        held, word = self.model.variables[name], self.operand(item)
        if not isinstance(held, Set):
            return [f"{name}_kind[{slot}] == {word}" for slot in range(self.model.slots(name))]
        if isinstance(item, n.Const):
            return [f"{name}_{item.value}"]
        return [f"({word} == {self.constant(each)} && {name}_{each})" for each in held.members]

    # Statements

    def block(self, statements: n.Block) -> str:
        return ";\n".join(line for each in statements for line in self.statement(each)) or "skip"

    def statement(self, node: n.Statement) -> Iterator[str]:
        match node:
            case n.If(branches, otherwise):
                # In a d_step SPIN takes the first option that is open, as the model does.
                options = [(self.expression(each.test), self.block(each.body)) for each in branches]
                yield _select(*options, ("else", self.block(otherwise)))
            case n.Assign(name, value):
                yield self._assign(name, value)
            case n.Let(name, n.Head() | n.NewFrame() as frame):
                for field in self.model.fields:
                    yield self._bind(f"{self._local(name)}_{field}", n.Field(frame, field))
            case n.Let(name, value):
                yield self._bind(self._local(name), value)
            case n.Do(name):
                # An inline is a macro, so an argument that the procedure could change is copied.
                given = []
                for parameter, value in self._arguments(node):
                    if (text := self.expression(value)).isidentifier() and not _reads_state(value):
                        given.append(text)
                    else:
                        given.append(f"{name}__{parameter}")
                        yield self._bind(given[-1], value)
                yield f"do_{name}({', '.join(given)})"
            case n.Breaks(property, how):
                yield f"assert(property_{self.name(property)}) /* {comment(how)} */"
            case n.Add() | n.Remove() | n.Pop() | n.Clear():
                held = self.model.variables[node.name]
                yield from _set(self, node, held) if isinstance(held, Set) else self._frames(node)

    def _assign(self, name: str, value: n.Expr) -> str:
        domain, text = self.model.variables[name], self.operand(value)
        assign = f"{self.name(name)} = {self.expression(value)}"
        if isinstance(domain, Choice) or value == n.Const(0):
            return assign
        assert isinstance(domain, Count | Sum)
        return _select((f"{text} >= 0 && {text} <= {str(domain.most).upper()}", assign), OVERFLOW)

    def _frames(self, node: n.Add | n.Remove | n.Pop | n.Clear) -> Iterator[str]:
        name, queue = node.name, self._queue(node.name)
        match node:
            case n.Add(_, frame):
                stores = [
                    f"{name}_{field}[{name}_size] = {self.expression(n.Field(frame, field))}"
                    for field, _ in queue.fields
                ]
                room = f"{name}_size < {str(queue.size).upper()}"
                yield _select((room, "; ".join([*stores, f"{name}_size++"])), OVERFLOW)
            case n.Remove(_, kind):
                matches = enumerate(self._matches(name, kind))
                yield _select(
                    *((test, f"slot = {i}") for i, test in matches), ("else", "slot = 255")
                )
                yield f"close_up_{name}()"
            case n.Pop():
                yield from ("slot = 0", f"close_up_{name}()")
            case n.Clear():
                yield f"clear_{name}()"


OVERFLOW = ("else", "assert(property_overflow)")


def _set(to: _Printer, node: n.Add | n.Remove | n.Pop | n.Clear, held: Set) -> Iterator[str]:
    value = to.constant(isinstance(node, n.Add))
    if not isinstance(node, n.Add | n.Remove):
        yield from (f"{node.name}_{word} = {value}" for word in held.members)
    elif isinstance(node.item, n.Const):
        yield f"{node.name}_{node.item.value} = {value}"
    else:
        for word in held.members:
            bit, chosen = f"{node.name}_{word}", f"{to.operand(node.item)} == {to.constant(word)}"
            yield f"{bit} = ({chosen} -> {value} : {bit})"


def _reads_state(node: n.Expr) -> bool:
    return any(isinstance(each, n.Var | n.Size | n.Head | n.Contains) for each in n.walk(node))


def _select(*options: tuple[str, str]) -> str:
    def option(test: str, body: str) -> str:
        if body == "skip":
            return f":: {test}"
        long = "\n" in body or len(body) > 40
        return f":: {test} ->" + (f"\n{indent(body, '   ')}" if long else f" {body}")

    return "\n".join(["if", *(option(*each) for each in options), "fi"])
