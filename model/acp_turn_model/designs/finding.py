"""Finds a run in which a condition comes true."""

from dataclasses import replace

from acp_turn_model.designs.conditions import Conditions
from acp_turn_model.language import nodes as n
from acp_turn_model.language.model import Property
from acp_turn_model.language.spec import Spec

GOAL = ""  # No property can have this id.


def seeking(spec: Spec, condition: str) -> Spec:
    """The same design, with one more property, which a state breaks by making this true."""
    conditions = Conditions(spec)
    found = n.when(conditions.read(condition), n.Breaks(GOAL, f"Here `{condition}` is true."))
    return replace(
        conditions.spec,
        invariants=(*spec.invariants, found),
        properties={**spec.properties, GOAL: Property("")},
    )
