"""Makes a table of v2 from v1's, so that a rule that holds in both is written once."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from acp_turn_model.language.rules import Rule, require


def revised(
    rules: Iterable[Rule], *, removed: Collection[str] = (), changed: Iterable[Rule] = ()
) -> tuple[Rule, ...]:
    """Each changed rule takes the place of the one with its id."""
    by_id = {rule.id: rule for rule in rules}
    for id in removed:
        del by_id[id]
    for rule in changed:
        require("rule", rule.id, by_id)
        by_id[rule.id] = rule
    return tuple(by_id.values())


def assigning(rule: Rule, more: Mapping[str, str]) -> Rule:
    return replace(rule, assign={**rule.assign, **more})
