"""A design's conditions: their terms, what each side can know, and what has happened so far.

Each `sent(F)`, `read(F)`, `took(STEP)` and `fired('RULE')` that a design uses becomes a flag of
the world, with a note that sets it.
"""

import re
from collections.abc import Mapping
from dataclasses import replace

from acp_turn_model.language import nodes as n
from acp_turn_model.language.composition import model_of, rule_procedure
from acp_turn_model.language.domains import FLAG
from acp_turn_model.language.expressions import LONGEST, parse
from acp_turn_model.language.rules import InvalidRule, require
from acp_turn_model.language.spec import Spec
from acp_turn_model.language.translation import routing_procedure
from acp_turn_model.language.typecheck import FLAG as A_FLAG
from acp_turn_model.language.typecheck import Types

OTHER_SIDE = {"client": "agent", "agent": "client"}
# The world's variables that each side can see for itself, and so may use in its own conditions.
KNOWN_TO = {
    "client": (
        "turn", "calling", "connected", "running", "open_requests", "link_is_down", "kept_back"
    ),
    "agent": (
        "serving", "engine", "told_to_stop", "tools_open", "awaited", "link_is_down", "holding",
        "inserted",
    ),
}  # fmt: skip
FRAME = n.Local("frame")
BUILT_IN_TERMS = {
    "cut_off": "not listening() or not session_open() or took(write.failed)",
    "congested": "len(to_client) >= bounds.slots",
}
# Strings, calls and dotted names are matched whole, so that no part of one is taken for a term.
TOKEN = re.compile(r"""'[^']*'|"[^"]*"|\b(?:sent|read|took|fired|len)\s*\([^()]*\)|[\w.]+""")


def side_of(id: str) -> str:
    return "agent" if id.startswith("A-") else "client"


def frames_called(spec: Spec, name: str) -> list[str]:
    """A kind of frame. The name of an event, such as `update`, stands for all that raise it."""
    found = [kind for kind, each in spec.frames.items() if name in (kind, each.event)]
    if not found:
        require(
            "frame", name, {*spec.frames, *filter(None, (e.event for e in spec.frames.values()))}
        )
    return found


def with_note(spec: Spec, procedure: str, note: n.Statement) -> Spec:
    return replace(spec, notes={**spec.notes, procedure: (*spec.notes.get(procedure, ()), note)})


class Conditions:
    """Reads conditions on a specification, and gives it the flags that they need."""

    def __init__(
        self, spec: Spec, terms: Mapping[str, str] = BUILT_IN_TERMS, names_from: Spec | None = None
    ) -> None:
        self.spec, self._terms = spec, terms
        self._names = names_from or spec  # An old peer lacks rules and steps that may be named.
        self._flags: dict[str, str | None] = {}  # each with the one side that knows it, or None
        self._written: dict[str, str] = {}  # each flag as the condition has it

    def written_out(self, text: str) -> str:
        """The condition with each term replaced by its meaning."""
        if len(text) > LONGEST:  # The parser refuses it.
            return text
        terms = self._terms
        return TOKEN.sub(lambda m: f"({terms[m[0]]}\n)" if m[0] in terms else m[0], text)

    def read(self, text: str, side: str | None = None) -> n.Expr:
        """With a side, the condition may use only what that side can know."""
        condition = parse(self.written_out(text), self._function)
        Types(model_of(self.spec)).expect(A_FLAG, condition, {})
        for node in n.walk(condition):
            if isinstance(node, n.Var) and node.name in self.spec.scratch:
                raise InvalidRule(f"`{node.name}` lasts for one step, so no condition can see it")
            named = isinstance(node, n.Var | n.Size | n.Contains | n.Call)
            if side and named and not self._knows(side, name := vars(node)["name"]):
                raise InvalidRule(f"the {side} cannot know `{self._written.get(name, name)}`")
        return condition

    def _knows(self, side: str, name: str) -> bool:
        if name in self._flags:
            return self._flags[name] in (side, None)
        is_timer = f"{name.removesuffix('_timer')}_expired" in self.spec.machines[side].events
        return name.startswith(f"{side}.") or name in KNOWN_TO[side] or is_timer

    def _function(self, function: str, argument: str) -> n.Expr:
        require("function", function, ("sent", "read", "took", "fired"))
        name, _, value = argument.partition(".")
        test: n.Expr
        knower = None
        if function == "fired":
            require("rule", argument, self._names.rules)
            procedure, test = rule_procedure(argument), n.TRUE
            knower = side_of(argument)
        elif function == "took":
            procedure, test = self._step(name, value)
        else:
            sender, test = self._frame(name, value)
            knower = sender if function == "sent" else OTHER_SIDE[sender]
            procedure = f"{sender}_sends" if function == "sent" else routing_procedure(knower)
        flag = f"has_{function}_{argument}".replace(".", "_").replace("-", "_").lower()
        flag = self._flag(flag, procedure, test)
        self._flags[flag], self._written[flag] = knower, f"{function}({argument})"
        return n.Var(flag)

    def _flag(self, name: str, procedure: str, test: n.Expr) -> str:
        """The flag that is set when the procedure runs and the test is true."""
        note = n.when(test, n.Assign(name, n.TRUE))
        if name not in self.spec.variables:
            self.spec = replace(self.spec, variables={**self.spec.variables, name: FLAG})
            self.spec = with_note(self.spec, procedure, note)
        if note in self.spec.notes.get(procedure, ()):
            return name
        return self._flag(f"{name}_", procedure, test)  # `sent(a.b)` is not `sent(a_b)`.

    def _step(self, name: str, value: str) -> tuple[str, n.Expr]:
        steps = self._names.steps.values()
        require("step", name, {step.procedure for step in steps})
        if not value:
            return name, n.TRUE
        choices = {step.arguments[0] for step in steps if step.procedure == name and step.arguments}
        require(f"choice of {name}", value, sorted(choices))
        first = next(iter(self._names.procedures[name].parameters))
        return name, n.OneOf(n.Local(first), (value,))

    def _frame(self, name: str, value: str) -> tuple[str, n.Expr]:
        kinds = frames_called(self.spec, name)
        test: n.Expr = n.OneOf(n.Field(FRAME, "kind"), tuple(kinds))
        kind = self.spec.frames[kinds[0]]
        if value:
            require(f"value in {name}", value, [v for each in kind.fields.values() for v in each])
            field = next(field for field, values in kind.fields.items() if value in values)
            test = n.And((test, n.OneOf(n.Field(FRAME, field), (value,))))
        return kind.sender, test
