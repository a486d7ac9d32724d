"""What a design file can add that a replay cannot play: steps, frames, outputs and fields.

The timed models give a meaning in real frames and real time only to the intended design's words.
"""

from dataclasses import replace

from acp_turn_model.language.interpreter import Moment
from acp_turn_model.language.rules import FIELD, Rule, Table
from acp_turn_model.language.spec import Spec


def novelty_in(design: Spec, moment: Moment) -> str | None:
    """Why this step cannot be played, if it cannot."""
    if moment.step.name not in design.intended.steps:
        return "the design adds this step, and the reference has nothing like it"
    if moment.frame and moment.frame.kind not in design.intended.frames:
        return f"the design adds the frame `{moment.frame.kind}`, which the reference does not know"
    rules = (firing.rule for firing in moment.firings if firing.rule)
    return next(filter(None, (novelty_of(design, rule) for rule in rules)), None)


def novelty_of(design: Spec, rule: Rule) -> str | None:
    side = next(name for name, table in design.machines.items() if rule in table.rules)
    known = design.intended.machines[side]
    if rule.event not in known.events:
        return f"{rule.id} takes the new event `{rule.event}`"
    for output in rule.outputs:
        if output.split()[0] not in known.outputs:
            return f"{rule.id} has the new output `{output}`, which the reference does not know"
    for name in _new_fields(rule, known):
        return f"{rule.id} reads the new field `{name}`, which the reference does not know"
    return None


def without_novelties(design: Spec) -> Spec:
    """A design that the timed models can run. It is right only until a novel rule fires."""

    def tamed(rule: Rule, known: Table) -> Rule:
        if rule.event not in known.events or not novelty_of(design, rule):
            return rule
        new = _new_fields(rule, known)
        guard = {name: values for name, values in rule.guard.items() if name not in new}
        return replace(rule, guard=guard, assign={}, outputs=(), dest=None)

    machines = {}
    for side, table in design.machines.items():
        rules = (tamed(rule, design.intended.machines[side]) for rule in table.rules)
        machines[side] = replace(table, rules=tuple(rules))
    return replace(design, machines=machines)


def _new_fields(rule: Rule, known: Table) -> list[str]:
    used = (name for name in (*rule.guard, *rule.assign.values()) if name.startswith(FIELD))
    return [name for name in used if name not in known.domains(rule.event)]
