"""A rule table as a running `transitions` machine."""

from collections.abc import Mapping
from functools import partial

import transitions

from acp_turn_model.language.rules import FIELD, Rule, Table


class NoRule(Exception):
    """The table has no rule for this event in this state."""


class Machine:
    """`fire` applies the one rule that fits and returns it. The caller performs its outputs."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self.variables = {name: each.values[0] for name, each in table.variables.items()}
        self.fired: list[Rule] = []
        self._machine = transitions.Machine(
            states=list(table.states),
            initial=table.initial,
            auto_transitions=False,
            ignore_invalid_triggers=True,
        )
        for rule in table.rules:
            self._machine.add_transition(
                f"on_{rule.event}",  # `trigger` alone is a name of transitions' own
                list(rule.source),
                rule.dest,
                conditions=partial(self._allows, rule),
                after=partial(self._apply, rule),
            )

    @property
    def state(self) -> str:
        return str(self._machine.state)

    def fire(self, event: str, /, **fields: str) -> Rule:
        values = self.variables | {FIELD + name: value for name, value in fields.items()}
        if not self._machine.trigger(f"on_{event}", values):
            raise NoRule(f"the {self.table.name} has no rule for {event} {fields} in {self.state}")
        return self.fired[-1]

    def _allows(self, rule: Rule, values: Mapping[str, str]) -> bool:
        return all(values[name] in allowed for name, allowed in rule.guard.items())

    def _apply(self, rule: Rule, values: Mapping[str, str]) -> None:
        for name, value in rule.assign.items():
            self.variables[name] = values[value] if value.startswith(FIELD) else value
        self.fired.append(rule)
