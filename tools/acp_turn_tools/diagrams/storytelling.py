"""A run of the model in words and as JSON: who did what, and which rule fired."""

from collections.abc import Iterator, Mapping
from typing import Any

from acp_turn_model.checker import Counterexample
from acp_turn_model.language.interpreter import Firing


def move(firing: Firing) -> str:
    """Such as "C-trigger: prompting -> cancel_sent"."""
    if firing.rule is None:
        return f"no rule for {firing.event} in {firing.state}"
    if firing.rule.dest in (None, firing.state):
        return f"{firing.rule.id}: stays in {firing.state}"
    return f"{firing.rule.id}: {firing.state} -> {firing.rule.dest}"


def tell(counterexample: Counterexample) -> Iterator[str]:
    """The story's lines, up to the step that breaks the property."""
    changed = counterexample.design.changed_rules
    for number, moment in enumerate(counterexample.moments, 1):
        yield f"{number:>3}. {moment.sentence}"
        for firing in moment.firings:
            rule = firing.rule
            yield f"       {move(firing)}" + (
                "   <- changed" if rule and rule.id in changed else ""
            )
            if rule and rule.outputs:
                yield f"         {', '.join(rule.outputs)}"
            if rule and "finish" in rule.outputs:
                yield f"         {outcome(moment.after)}"


def outcome(values: Mapping[str, Any]) -> str:
    verdict, condition, usage, tools = (
        values[f"client.{name}"] for name in ("verdict", "stop_condition", "usage", "tools")
    )
    ending = verdict if condition == "none" else f"{verdict} ({condition})"
    return f"outcome: {ending}, usage: {usage}, tools: {tools}"


def as_json(counterexample: Counterexample) -> dict[str, Any]:
    return {
        "version": 1,
        "design": counterexample.design.name,
        "property": counterexample.property,
        "bounds": counterexample.bounds._asdict(),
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
        "loop_from": len(counterexample.path) if counterexample.loop else None,
        "breach": counterexample.how(),
    }
