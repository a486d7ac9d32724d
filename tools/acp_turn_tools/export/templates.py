"""Fills in the templates beside this file."""

import re
from typing import Any

import jinja2

from acp_turn_model.language import nodes as n
from acp_turn_model.language.domains import Queue
from acp_turn_model.language.model import OVERFLOW, Model, Step
from acp_turn_model.language.spec import Spec
from acp_turn_model.language.typecheck import callees_first
from acp_turn_tools.terminal import one_line


def comment(text: str) -> str:
    """A design's text as one line, with nothing that could end a comment or begin a module."""
    return re.sub(r"(?<=[*(/=-])(?=[*)/=-])", " ", one_line(text).replace("\\", "/"))


def render(template: str, design: Spec, model: Model, **names: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("acp_turn_tools.export", ""),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["comment"] = comment
    steps: dict[str, list[Step]] = {}
    for step in model.steps.values():
        steps.setdefault(step.procedure, []).append(step)
    return environment.get_template(template).render(
        names,
        design=design,
        model=model,
        steps=steps,
        sections=_sections(design, model),
        queues={name: each for name, each in model.variables.items() if isinstance(each, Queue)},
        safety=_safety(model),
        claims={id: each.leads_to for id, each in model.properties.items() if each.leads_to},
        guard=lambda procedure: n.And(procedure.guard),
        is_fair=lambda step, claim: step.urgent or step.fair in claim.assumes,
    )


def _safety(model: Model) -> dict[str, str]:
    """The properties that a `Breaks` names, each with its text."""
    nodes = n.walk(*model.invariants, *(s for each in model.procedures.values() for s in each.body))
    named = {node.property for node in nodes if isinstance(node, n.Breaks)}
    texts = {id: each.text for id, each in model.properties.items() if id in named}
    return texts | {OVERFLOW: "No queue or count outgrows its bound."}


def _sections(design: Spec, model: Model) -> dict[str, list[str]]:
    """The procedures under headings, each behind those that it calls."""
    tables = [name for name in model.procedures if name not in design.procedures]
    needed = callees_first(model.procedures, tables)
    return {
        "What the rules' outputs do, and what the observers make of them": [
            name for name in needed if name not in tables
        ],
        "The rules": [name for name in needed if name in tables],
        "Everything that can happen": [
            name for name in callees_first(model.procedures) if name not in needed
        ],
    }
