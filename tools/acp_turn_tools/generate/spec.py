"""The generated regions of SPEC.md. The prose around them is written by hand."""

import re
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from acp_turn.client import agent as client
from acp_turn.client import callbacks, evidence, late, open_requests
from acp_turn.client.outcome import Outcome
from acp_turn.rpc import connection, framing, process, writer
from acp_turn_model.common.dialects import DIALECTS, Dialect
from acp_turn_model.common.mapping_rules import MAPPING
from acp_turn_model.common.stop_reasons import ANSWER_FOR_CAUSE
from acp_turn_model.language.rules import LEVEL_NAMES, Clause, Names, Rule, Situation, Table
from acp_turn_model.language.spec import Spec
from acp_turn_model.v1 import clauses, client_rules
from acp_turn_model.v1.agent import AGENT
from acp_turn_model.v1.clauses.paragraphs import paragraphs
from acp_turn_model.v1.client import CLIENT
from acp_turn_model.v1.designs import counterexamples, rejected_designs
from acp_turn_model.v1.properties import PROPERTIES
from acp_turn_model.v1.register import REGISTER
from acp_turn_tools.generate.markdown import cite, code, define, lines, table
from acp_turn_tools.terminal import BadInput

START = re.compile(r"<!-- generated: (\S+) -->")
END = "<!-- end -->"
SEALS = {"**SEAL**": client_rules.SEAL, "**SEAL BUT KEEP WALL**": client_rules.SEAL_KEEPING_WALL}


def fill(text: str) -> str:
    """SPEC.md with every region written afresh."""
    unplaced = regions()
    result: list[str] = []
    inside = None  # the place of the region that is open
    for number, line in enumerate(text.split("\n"), 1):
        if start := START.fullmatch(line.strip()):
            if inside:
                break
            inside = f"SPEC.md:{number}: the region {start[1]}"
            if start[1] not in unplaced:
                raise BadInput(f"{inside} is unknown, or appears twice")
            result += [line, "", unplaced.pop(start[1]), ""]
        elif line.strip() == END or not inside:
            inside = None
            result.append(line)
    if inside:
        raise BadInput(f"{inside} has no {END}")
    if unplaced:
        raise BadInput(f"SPEC.md lacks the region <!-- generated: {next(iter(unplaced))} -->")
    return "\n".join(result)


def regions() -> dict[str, str]:
    designs = rejected_designs()
    return {
        "clauses-acp": table(("Clause", "Requirement", "Source"), map(_acp_clause, clauses.ACP)),
        **{f"clauses-{name}": _policy(each, designs) for name, each in clauses.POLICIES.items()},
        **_declarations(CLIENT),
        **_declarations(AGENT),
        "client-seal": "\n".join(f"- {name} is {code(*each)}." for name, each in SEALS.items()),
        "client-submitting": _rules(client_rules.SUBMITTING, designs),
        "client-stopping": _rules(client_rules.STOPPING, designs),
        "client-writing": _rules(client_rules.WRITING, designs),
        "client-reading": _rules(client_rules.READING, designs),
        "client-permissions": _rules(client_rules.PERMISSIONS, designs),
        "client-draining": _rules(client_rules.DRAINING, designs),
        "agent-rules": _rules(AGENT.rules, designs),
        "causes": table(
            ("Cause", "Answer"), ((code(c), code(a)) for c, a in ANSWER_FOR_CAUSE.items())
        ),
        **{state: _mapping(state, designs) for state in MAPPING},
        "dialects": table(("In the `_meta` of", "At", "Means", "Seen in"), map(_dialect, DIALECTS)),
        "outcome": _outcome(),
        "caps": _caps(),
        "properties": _properties(designs),
        "rejected": _rejected(),
    }


# Clauses


def _acp_clause(clause: Clause) -> Names:
    page = clause.reason.split(", `")[0]
    return (
        lines(define(clause.id), LEVEL_NAMES[clause.level]),
        f"{_side(clause)}: {clause.text}",
        clause.reason.replace(page, f"[{page}]"),
    )


def _policy(group: Iterable[Clause], designs: list[Spec]) -> str:
    def row(first: Clause, *later: Clause) -> Names:
        sentences = (f"{define(each.id)}: {each.text}" for each in later)
        requirement = lines(f"{_side(first)}: {first.text}", *sentences)
        return _heading(first), requirement, _why(first, designs)

    return table(("Clause", "Requirement", "Why"), (row(*each) for each in paragraphs(group)))


def _side(clause: Clause) -> str:
    return "*Both sides*" if clause.side == "both" else f"*{clause.side.capitalize()}*"


def _heading(each: Rule | Clause) -> str:
    level = LEVEL_NAMES[each.level]
    basis = each.basis if isinstance(each, Rule) else None
    return lines(define(each.id), f"[{level}](#{basis.lower()})" if basis else level)


def _why(each: Rule | Clause, designs: list[Spec]) -> str:
    against = [design.name for design in designs if each.id in _departures(design)]
    return lines(each.reason, f"*Rejected:* {cite(*against)}" if against else "")


def _departures(design: Spec) -> list[str]:
    """The ids in SPEC.md that a design does not keep to."""
    overspent = design.durations.grace + design.durations.drain > design.durations.cleanup
    return [id for id in design.changed_rules if id in REGISTER] + ["P-budget"] * overspent


def _dialect(dialect: Dialect) -> Names:
    means = f"`{dialect.value}` is the cause `{dialect.means}`" if dialect.value else "a usage"
    return f"an {dialect.carrier}", code(".".join(dialect.path)), means, dialect.seen_in


# Tables


def _declarations(machine: Table) -> dict[str, str]:
    states = ((code(name), meaning) for name, meaning in machine.states.items())
    variables = ((code(name), v.meaning, code(*v.values)) for name, v in machine.variables.items())
    events = (
        (code(name), e.meaning, lines(*(f"**{f}**: {code(*v)}" for f, v in e.fields.items())))
        for name, e in machine.events.items()
    )
    outputs = ((code(name), o.meaning, code(*o.arguments)) for name, o in machine.outputs.items())
    return {
        f"{machine.name}-states": table(("State", "Meaning"), states),
        f"{machine.name}-variables": table(("Variable", "Meaning", "Values"), variables),
        f"{machine.name}-events": table(("Event", "Meaning", "Fields"), events),
        f"{machine.name}-outputs": table(("Output", "Meaning", "Arguments"), outputs),
        f"{machine.name}-impossible": _impossible(machine),
    }


def _impossible(machine: Table) -> str:
    events = defaultdict(list)  # cases that differ only in their event share a row
    for case in machine.impossible:
        events[code(*case.source), lines(*_conditions(case)), case.reason].append(case.event)
    rows = (
        (states, lines(code(*names), conditions), reason)
        for (states, conditions, reason), names in events.items()
    )
    return table(("In", "Never", "Why"), rows)


def _rules(rules: Iterable[Rule], designs: list[Spec]) -> str:
    rows = (
        (
            _heading(rule),
            lines(f"in {code(*rule.source)}", f"on {code(rule.event)}", *_conditions(rule)),
            _effects(rule),
            _why(rule, designs),
        )
        for rule in rules
    )
    return table(("Rule", "When", "Then", "Why"), rows)


def _conditions(case: Situation) -> list[str]:
    return [
        f"if `{name}` is {code(*values, between=' or ')}" for name, values in case.guard.items()
    ]


def _effects(rule: Rule) -> str:
    outputs = code(*rule.outputs)
    for name, each in SEALS.items():
        outputs = outputs.replace(code(*each), name)
    effects = lines(
        *(f"set `{name}` to `{value}`" for name, value in rule.assign.items()),
        f"do {outputs}" if outputs else "",
        f"go to `{rule.dest}`" if rule.dest else "",
    )
    return effects or "nothing"


def _mapping(state: str, designs: list[Spec]) -> str:
    def row(rule: Rule) -> Names:
        (_, values), *others = rule.guard.items()
        also = (f"if `{name}` is {code(*each, between=' or ')}" for name, each in others)
        ending = [code(value) for value in rule.assign.values()] or [_effects(rule), ""]
        return _heading(rule), lines(code(*values), *also), *ending, _why(rule, designs)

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


# The checker


def _properties(designs: list[Spec]) -> str:
    rows = (
        (
            lines(define(id), LEVEL_NAMES[each.level], *([cite(each.basis)] if each.basis else [])),
            each.text,
            cite(*(design.name for design in designs if design.breaks == id)),
        )
        for id, each in PROPERTIES.items()
    )
    return table(("Property", "Statement", "Broken by"), rows)


def _rejected() -> str:
    rows = (
        (
            lines(define(name), f"[diagram](diagrams/rejected/{name}.svg)"),
            lines(each.design.summary, f"*Departs from:* {cite(*_departures(each.design))}"),
            lines(f"After {len(each.path)} steps, it breaks {cite(each.property)}.", each.how),
        )
        for name, each in counterexamples().items()
    )
    return table(("Design", "What it does", "Counterexample"), rows)
