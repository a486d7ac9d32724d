"""The generated regions of SPEC-v2.md, which has only what differs from v1."""

import re

from acp_turn.agent import caps
from acp_turn.client import switchboard, text, work
from acp_turn_model.checker import Counterexample
from acp_turn_model.v1.spec import INTENDED as V1
from acp_turn_model.v2 import agent, client_rules
from acp_turn_model.v2.clauses import acp, policy
from acp_turn_model.v2.designs import SHELF
from acp_turn_model.v2.spec import INTENDED
from acp_turn_model.v2.stories import CROSSINGS, REJECTED_POINTS
from acp_turn_tools.generate.markdown import cite, define, table
from acp_turn_tools.generate.spec_tables import (
    acp_table,
    declarations,
    differing,
    policy_table,
    property_table,
    rejected_table,
    rule_table,
)

RULES = {
    "client-changed": client_rules.CHANGED,
    "client-states": client_rules.STATES,
    "client-echoing": client_rules.ECHOING,
    "client-responses": client_rules.RESPONSES,
    "client-endings": client_rules.ENDINGS,
    "agent-changed": [each for each in INTENDED.agent.rules if each in agent.CHANGED],
    "agent-added": agent.ADDED,
    "agent-others": agent.OTHER_AGENTS,
}


def regions() -> dict[str, str]:
    designs, stories = SHELF.rejected(), SHELF.counterexamples
    rejected = [stories[design.name] for design in designs]
    found = {
        "revision": f"It follows {acp.REVISION}, and each page at its linked revision.",
        "clauses-acp": acp_table(acp.ACP),
        **{f"clauses-{key}": policy_table(each, designs) for key, each in policy.POLICIES.items()},
        "removed": f"These do not apply: {cite(*agent.REMOVED, *policy.REMOVED)}.",
        **_declared("client", "variables", "events", "outputs", "impossible"),
        **_declared("agent", "events", "outputs", "impossible"),
        **{name: rule_table(rules, designs) for name, rules in RULES.items()},
        "crossings": table(
            ("Run", "What the client does"),
            ((f"[{title}](diagrams/v2/endings/{name}.svg)", point)
             for name, title, _, point in CROSSINGS),
        ),
        "caps": _caps(),
        "properties": property_table(differing(INTENDED.properties, V1.properties), designs),
        "rejected": rejected_table(rejected, "diagrams/v2/rejected"),
        **{f"gap-{name}": _gap(each) for name, each in stories.items() if each not in rejected},
    }  # fmt: skip
    return _linked_to_v1(found)


def _declared(side: str, *parts: str) -> dict[str, str]:
    tables = declarations(INTENDED.machines[side], unless_in=V1.machines[side])
    return {f"{side}-{part}": tables[f"{side}-{part}"] for part in parts}


def _caps() -> str:
    counts = {
        "Echoes noted for a prompt": work.MAX_NOTED_ECHOES,
        "Characters in a noted id": work.MAX_NOTED_ID_CHARS,
        "Messages in an outcome's text": text.MAX_MESSAGES,
        "Sessions not yet named by a result, whose states are kept": (
            switchboard.MAX_UNCLAIMED_SESSIONS
        ),
        "Prompts that an agent holds": caps.MAX_HELD_PROMPTS,
        "Idempotency keys that it remembers": caps.MAX_KEYS,
    }
    return table(("What", "At most"), ((what, f"{count:,}") for what, count in counts.items()))


def _gap(story: Counterexample) -> str:
    name, mended = story.design.name, SHELF.load(f"{story.design.name}-mended")
    steps = "\n".join(f"{n}. {moment.sentence}" for n, moment in enumerate(story.moments, 1))
    folder = "model/acp_turn_model/v2/gaps"
    return (
        f"{define(name)} ([file]({folder}/{name}.toml), [diagram](diagrams/v2/gaps/{name}.svg)) "
        f"breaks `{story.property}`:\n\n{steps}\n\n{REJECTED_POINTS[name]}\n\n"
        f"**The change:** {mended.summary} ([{mended.name}]({folder}/{mended.name}.toml))"
    )


def _linked_to_v1(found: dict[str, str]) -> dict[str, str]:
    """A link to an id that this page does not define leads to SPEC.md."""
    here = set(re.findall(r'<a id="(.+?)">', "".join(found.values())))

    def link(match: re.Match[str]) -> str:
        return match[0] if match[1] in here else f"](SPEC.md#{match[1]})"

    return {name: re.sub(r"\]\(#(.+?)\)", link, region) for name, region in found.items()}
