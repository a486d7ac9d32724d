"""The generated regions of SPEC.md."""

from typing import Any

from acp_turn.client import agent as client
from acp_turn.client import callbacks, evidence, late, open_requests
from acp_turn.client.outcome import Outcome
from acp_turn.rpc import connection, framing, process, writer
from acp_turn_model.common.dialects import DIALECTS, Dialect
from acp_turn_model.common.mapping_rules import MAPPING
from acp_turn_model.common.stop_reasons import ANSWER_FOR_CAUSE
from acp_turn_model.language.rules import Names, Rule
from acp_turn_model.language.spec import Spec
from acp_turn_model.v1 import clauses, client_rules
from acp_turn_model.v1.agent import AGENT
from acp_turn_model.v1.client import CLIENT
from acp_turn_model.v1.designs import SHELF
from acp_turn_model.v1.properties import PROPERTIES
from acp_turn_tools.generate.markdown import code, lines, table
from acp_turn_tools.generate.spec_tables import (
    SEALS,
    acp_table,
    declarations,
    effects,
    heading,
    policy_table,
    property_table,
    rejected_table,
    rule_table,
    why,
)


def regions() -> dict[str, str]:
    designs = SHELF.rejected()
    return {
        "clauses-acp": acp_table(clauses.ACP),
        **{
            f"clauses-{name}": policy_table(each, designs)
            for name, each in clauses.POLICIES.items()
        },
        **declarations(CLIENT),
        **declarations(AGENT),
        "client-seal": "\n".join(f"- {name} is {code(*each)}." for name, each in SEALS.items()),
        "client-submitting": rule_table(client_rules.SUBMITTING, designs),
        "client-stopping": rule_table(client_rules.STOPPING, designs),
        "client-writing": rule_table(client_rules.WRITING, designs),
        "client-reading": rule_table(client_rules.READING, designs),
        "client-permissions": rule_table(client_rules.PERMISSIONS, designs),
        "client-draining": rule_table(client_rules.DRAINING, designs),
        "agent-rules": rule_table(AGENT.rules, designs),
        "causes": table(
            ("Cause", "Answer"), ((code(c), code(a)) for c, a in ANSWER_FOR_CAUSE.items())
        ),
        **{state: _mapping(state, designs) for state in MAPPING},
        "dialects": table(("In the `_meta` of", "At", "Means", "Seen in"), map(_dialect, DIALECTS)),
        "outcome": _outcome(),
        "caps": _caps(),
        "properties": property_table(PROPERTIES, designs),
        "rejected": rejected_table(SHELF.counterexamples.values(), "diagrams/rejected"),
    }


def _dialect(dialect: Dialect) -> Names:
    means = f"`{dialect.value}` is the cause `{dialect.means}`" if dialect.value else "a usage"
    return f"an {dialect.carrier}", code(".".join(dialect.path)), means, dialect.seen_in


def _mapping(state: str, designs: list[Spec]) -> str:
    def row(rule: Rule) -> Names:
        (_, values), *others = rule.guard.items()
        also = (f"if `{name}` is {code(*each, between=' or ')}" for name, each in others)
        ending = [code(value) for value in rule.assign.values()] or [effects(rule), ""]
        return heading(rule), lines(code(*values), *also), *ending, why(rule, designs)

    rows = map(row, CLIENT.rules_for[state, "map"])
    return table(("Rule", "Value", "Verdict", "Stop condition", "Why"), rows)


# The reference


def _outcome() -> str:
    schema = Outcome.model_json_schema(mode="serialization")

    def fields(owner: dict[str, Any]) -> str:
        rows = (
            (code(name), _json_type(field), field.get("description", ""))
            for name, field in owner["properties"].items()
        )
        return table(("Field", "Type", "Meaning"), rows)

    parts = [fields(schema)]
    for name, part in schema["$defs"].items():
        parts += [f"**{name}.** {part.get('description', '')}".strip(), fields(part)]
    return "\n\n".join(parts)


def _json_type(schema: dict[str, Any]) -> str:
    if "anyOf" in schema:
        return " or ".join(map(_json_type, schema["anyOf"]))
    if "enum" in schema:
        return code(*schema["enum"])
    if "items" in schema:
        return f"list of {_json_type(schema['items'])}"
    return str(schema.get("type") or schema.get("$ref", "any JSON").removeprefix("#/$defs/"))


def _caps() -> str:
    sizes = {
        "A frame": framing.MAX_FRAME_BYTES,
        "The writer's queue": writer.MAX_QUEUED_BYTES,
        "Late evidence, for each turn": late.MAX_LATE_BYTES,
        "The same, once a `session/load` is sent": late.MAX_HISTORY_BYTES,
        "A turn's open requests, together": open_requests.MAX_OPEN_REQUEST_BYTES,
        "Reading ahead of an expired timer": connection.CATCH_UP_BYTES,
        "Updates waiting for the callback; any more are only counted": (
            callbacks.MAX_BACKLOG_BYTES
        ),
    }
    counts = {
        "Characters in an outcome's text": evidence.MAX_TEXT_CHARS,
        "An outcome's tool calls": evidence.MAX_TOOL_CALLS,
        "Characters in those calls, after which none grows": evidence.MAX_TOOL_CHARS,
        "A turn's open requests": open_requests.MAX_OPEN_REQUESTS,
    }
    waits = {
        "`initialize` and `session/new`, each, by default": client.DEFAULT_HANDSHAKE_S,
        "From closing stdin to SIGTERM": process.WAIT_BEFORE_SIGTERM_S,
        "From SIGTERM to SIGKILL": process.WAIT_BEFORE_SIGKILL_S,
        "The wait for the end of stderr, in a close": process.STDERR_END_WAIT_S,
    }
    rows = [(what, f"{size / 2**20:g} MiB") for what, size in sizes.items()]
    rows += [(what, f"{count:,}") for what, count in counts.items()]
    return table(("What", "At most"), rows + [(what, f"{s:g} s") for what, s in waits.items()])
