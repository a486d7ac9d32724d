"""A run of the model in words and as JSON: who did what, and which rule fired."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from acp_turn_model.checker import Counterexample
from acp_turn_model.language.interpreter import Firing, Moment
from acp_turn_model.language.spec import Bounds, Spec
from acp_turn_tools.diagrams.changes import baseline
from acp_turn_tools.terminal import one_line


def move(firing: Firing) -> str:
    """Such as "C-trigger: prompting -> cancel_sent"."""
    if firing.rule is None:
        return f"no rule for {firing.event} in {firing.state}"
    if firing.rule.dest in (None, firing.state):
        return f"{firing.rule.id}: stays in {firing.state}"
    return f"{firing.rule.id}: {firing.state} -> {firing.rule.dest}"


def tell(design: Spec, moments: Iterable[Moment], first_number: int = 1) -> Iterator[str]:
    intended = baseline(design)
    for number, moment in enumerate(moments, first_number):
        yield f"{number:>3}. {one_line(moment.sentence)}"
        for firing in moment.firings:
            rule = firing.rule
            yield f"       {move(firing)}" + (
                "   <- changed" if rule and rule != intended.get(rule.id) else ""
            )
            if rule and rule.outputs:
                yield f"         {', '.join(rule.outputs)}"
            if rule and "finish" in rule.outputs:
                yield f"         {outcome(moment.after)}"


def outcome(values: Mapping[str, Any]) -> str:
    names = "verdict", "stop_condition", "usage", "tools"
    verdict, condition, usage, tools = (values.get(f"client.{name}", "none") for name in names)
    ending = verdict if condition == "none" else f"{verdict} ({condition})"
    return f"outcome: {ending}, usage: {usage}, tools: {tools}"


def bounds_as_json(bounds: Bounds) -> dict[str, int]:
    """A saved counterexample of version 1 has the last two keys. They are true of every search."""
    return {**bounds._asdict(), "all_causes": True, "all_frames": True}


def as_json(counterexample: Counterexample) -> dict[str, Any]:
    return {
        "version": 1,
        "design": counterexample.design.name,
        "protocol": counterexample.design.protocol,
        "property": counterexample.property,
        "bounds": bounds_as_json(counterexample.bounds),
        "steps": [
            {
                "step": moment.step.name,
                "actor": moment.step.actor,
                "text": moment.sentence,
                "rules": [firing.rule.id for firing in moment.firings if firing.rule],
                "client": moment.after["client.state"],
                "agent": moment.after["agent.state"],
            }
            for moment in counterexample.moments
        ],
        "loop_from": counterexample.loop_from,
        "breach": counterexample.how,
    }
