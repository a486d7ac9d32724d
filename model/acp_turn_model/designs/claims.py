"""A design's own properties, the terms that they use, and the policies that it waives."""

from dataclasses import replace

from acp_turn_model.designs.conditions import Conditions
from acp_turn_model.designs.draft import Draft
from acp_turn_model.designs.entries import PropertyEntry
from acp_turn_model.language import nodes as n
from acp_turn_model.language.composition import STRUCTURE
from acp_turn_model.language.model import OVERFLOW, LeadsTo, Possible, Property
from acp_turn_model.language.rules import InvalidRule, require

ALL_FAIR = ("client", "agent", "peers")
# A design's own properties are about its own two tables, so this excuses a run from them.
STRANGER = "took(stranger_answers)"


def add_term(draft: Draft, name: str, text: str) -> None:
    if name in (*draft.spec.variables, *draft.terms, "true", "false", "and", "or", "not", "in"):
        raise InvalidRule("that name is taken")
    conditions = Conditions(draft.spec, dict(draft.terms), draft.whole)
    draft.terms[name] = "true"  # If the term is wrong, its uses need no complaint of their own.
    conditions.read(text)  # Its flags are left out until some condition uses the term.
    draft.terms[name] = conditions.written_out(text)


def add_property(draft: Draft, id: str, entry: PropertyEntry) -> None:
    if id in (*draft.spec.properties, OVERFLOW):
        raise InvalidRule("that id is taken")
    if [entry.always, entry.possible, entry.leads_to].count(None) != 2:
        raise InvalidRule("a property has exactly one of `always`, `possible` and `leads_to`")
    if (entry.needs or entry.possible) and not all(draft.peers):
        return
    if entry.leads_to:
        property = _leads_to(draft, *entry.leads_to)
    elif entry.possible is not None:
        property = _possible(draft, entry.possible)
    else:
        property = _always(draft, id, entry.always or "")
    property = replace(property, text=entry.says or property.text)
    # The design's own come first in the report, in the order of the file.
    built_in = draft.spec.intended.properties
    own = {each: p for each, p in draft.spec.properties.items() if each not in built_in}
    draft.change(properties={**own, id: property, **built_in})


def _always(draft: Draft, id: str, text: str) -> Property:
    holds = n.Or((draft.condition(text), draft.condition(STRANGER)))
    breach = n.when(n.Not(holds), n.Breaks(id, f"Here `{text}` is false."))
    draft.change(invariants=(*draft.spec.invariants, breach))
    return Property(f"`{text}` is always true.")


def _possible(draft: Draft, text: str) -> Property:
    test = n.And((draft.condition(text), n.Not(draft.condition(STRANGER))))
    claim = Possible(test, f"No run makes `{text}` true.")
    return Property(f"Some run makes `{text}` true.", possible=(claim,))


def _leads_to(draft: Draft, first: str, second: str) -> Property:
    start, goal = draft.condition(first), draft.condition(second)
    goal = n.Or((goal, draft.condition(STRANGER)))
    claim = LeadsTo(start, goal, ALL_FAIR, f"`{second}` never comes true")
    return Property(f"`{first}` leads to `{second}`.", leads_to=claim)


def waive(draft: Draft, id: str, reason: str) -> None:
    require("property", id, built_in := draft.spec.intended.properties)
    if id in STRUCTURE or built_in[id].level != "policy":
        raise InvalidRule("only a policy of ours can be waived, and this is not one")
    if any(draft.peers):
        draft.change(waived={**draft.spec.waived, id: reason})
