"""Conditions on what has happened so far: `sent(F)`, `read(F)`, `took(STEP)` and `fired('RULE')`.

Each one that a design uses becomes a flag of the world, with a note that sets it.
"""

from dataclasses import replace

from acp_turn_model.language import nodes as n
from acp_turn_model.language.composition import model_of, rule_procedure
from acp_turn_model.language.domains import FLAG
from acp_turn_model.language.expressions import parse
from acp_turn_model.language.rules import InvalidRule, require
from acp_turn_model.language.spec import Spec
from acp_turn_model.language.translation import routing_procedure
from acp_turn_model.language.typecheck import FLAG as A_FLAG
from acp_turn_model.language.typecheck import Types

OTHER_SIDE = {"client": "agent", "agent": "client"}
KNOWN_TO = {
    "client": ("turn", "calling", "connected", "running", "open_requests", "link_is_down"),
    "agent": ("serving", "engine", "told_to_stop", "tools_open", "awaited", "link_is_down"),
}
FRAME = n.Local("frame")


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

    def __init__(self, spec: Spec, *, names_from: Spec | None = None) -> None:
        self.spec = spec
        self._names = names_from or spec  # An old peer lacks rules and steps that may be named.
        self._flags: dict[
            str, str | None
        ] = {}  # each with the side that knows it, if only one does

    def read(self, text: str, side: str | None = None) -> n.Expr:
        """With a side, the condition may use only what that side can know."""
        condition = parse(text, self._function)
        Types(model_of(self.spec)).expect(A_FLAG, condition, {})
        for node in n.walk(condition):
            if isinstance(node, n.Var) and node.name in self.spec.scratch:
                raise InvalidRule(f"`{node.name}` lasts for one step, so no condition can see it")
            named = isinstance(node, n.Var | n.Size | n.Contains | n.Call)
            if side and named and not self._knows(side, name := vars(node)["name"]):
                raise InvalidRule(f"the {side} cannot know `{name}`")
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
        self._flags[flag] = knower
        if flag not in self.spec.variables:
            self.spec = replace(self.spec, variables={**self.spec.variables, flag: FLAG})
            self.spec = with_note(self.spec, procedure, n.when(test, n.Assign(flag, n.TRUE)))
        return n.Var(flag)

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
