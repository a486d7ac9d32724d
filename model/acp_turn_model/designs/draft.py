"""A specification while a design is being applied to it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from acp_turn_model.designs.conditions import BUILT_IN_TERMS, OTHER_SIDE, Conditions
from acp_turn_model.designs.mistakes import Mistakes
from acp_turn_model.language import nodes as n
from acp_turn_model.language.domains import Count, Domain
from acp_turn_model.language.model import Procedure, Step
from acp_turn_model.language.rules import Event, InvalidRule, Names, Output
from acp_turn_model.language.spec import Spec


class Peers(NamedTuple):
    """Which of the two follow the design. An old one follows the intended design."""

    client: bool = True
    agent: bool = True

    def follows(self, side: str, needs: str | None = None) -> bool:
        sides = (side, OTHER_SIDE[side]) if needs else (side,)
        return all(getattr(self, each) for each in sides)

    def __str__(self) -> str:
        client, agent = ("new" if each else "old" for each in self)
        return f"{client} client, {agent} agent"


PAIRS_WITH_AN_OLD_PEER = (Peers(True, False), Peers(False, True), Peers(False, False))


class Draft:
    def __init__(
        self,
        intended: Spec,
        peers: Peers,
        seal: Callable[[str], Names],
        mistakes: Mistakes,
        whole: Spec | None = None,
    ) -> None:
        self.spec = replace(intended, base=intended)
        self.peers, self.seal, self.mistakes = peers, seal, mistakes
        self.timers: dict[str, str] = {}  # the design's own, each with its side
        self.whole = whole  # With an old peer, this is the design as two new peers have it.
        self.new_frames: set[str] = set()
        self.below_max: dict[str, n.Expr] = {}  # for a frame, whether it can be sent once more
        self.terms = dict(BUILT_IN_TERMS)

    def condition(self, text: str, side: str | None = None) -> n.Expr:
        """A condition that is wrong is noted, and counts as true."""
        conditions = Conditions(self.spec, self.terms, self.whole)
        with self.mistakes.carrying_on():
            condition = conditions.read(text, side)
            self.spec = conditions.spec
            return condition
        return n.TRUE

    def change(self, **changes: Any) -> None:
        self.spec = replace(self.spec, **changes)

    def change_table(self, side: str, **changes: Any) -> None:
        table = replace(self.spec.machines[side], **changes)
        self.change(machines={**self.spec.machines, side: table})

    def _fresh(self, name: str, *taken: Mapping[str, object]) -> None:
        if any(name in each for each in taken):
            raise InvalidRule(f"the name `{name}` is taken")

    def add_variable(self, name: str, domain: Domain) -> n.Var:
        self._fresh(name, self.spec.variables)
        self.change(variables={**self.spec.variables, name: domain})
        return n.Var(name)

    def add_procedure(self, name: str, procedure: Procedure) -> None:
        self._fresh(name, self.spec.procedures)
        self.set_procedure(name, procedure)

    def set_procedure(self, name: str, procedure: Procedure) -> None:
        self.change(procedures={**self.spec.procedures, name: procedure})

    def require_of(self, step: str, condition: n.Expr) -> None:
        procedure = self.spec.procedures[step]
        self.set_procedure(step, replace(procedure, guard=(*procedure.guard, condition)))

    def add_step(self, step: Step, guard: list[n.Expr], body: list[n.Statement]) -> None:
        self.add_procedure(step.procedure, Procedure(body=tuple(body), guard=tuple(guard)))
        self.change(steps={**self.spec.steps, step.name: step})

    def add_event(self, side: str, name: str, event: Event) -> None:
        self._fresh(name, events := self.spec.machines[side].events)
        self.change_table(side, events={**events, name: event})

    def add_output(self, side: str, name: str, meaning: str, *body: n.Statement) -> str:
        procedure, outputs = Procedure(body=body, comment=meaning), self.spec.machines[side].outputs
        # `send a b` is not `send a_b`, and a frame may be called what a built-in output sends.
        while self.spec.procedures.get(f"{side}_{name}", procedure) != procedure:
            name += "_"
        self.set_procedure(f"{side}_{name}", procedure)
        self.change_table(side, outputs={**outputs, name: Output(meaning)})
        return name

    def counted(self, name: str, most: int) -> tuple[n.Expr, n.Statement]:
        """A new count: the test that it is below `most`, and the statement that adds one to it."""
        count = self.add_variable(name, Count(most))
        more = n.Assign(name, n.Binary("+", count, n.Const(1)))
        return n.Binary("<", count, n.Const(most)), more

    def raising(self, side: str, event: str) -> Iterator[n.Statement]:
        """What raises an event of the design's own. A side with no rule for it takes no notice."""
        if any(rule.event == event for rule in self.spec.machines[side].rules):
            yield n.Do(f"on_{side}_{event}")
        yield n.Do(f"end_{side}_event")
