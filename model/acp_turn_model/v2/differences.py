"""Makes a table of v2 from v1's, so that a rule that holds in both is written once."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from acp_turn_model.language.rules import Rule


def revised(
    rules: Iterable[Rule], *, removed: Collection[str] = (), changed: Iterable[Rule] = ()
) -> tuple[Rule, ...]:
    """Each changed rule takes the place of the one with its id."""
    by_id = {rule.id: rule for rule in rules if rule.id not in removed}
    return tuple((by_id | {rule.id: rule for rule in changed}).values())


def assigning(rule: Rule, more: Mapping[str, str]) -> Rule:
    return replace(rule, assign={**rule.assign, **more})
