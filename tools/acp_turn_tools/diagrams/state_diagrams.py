"""The rule tables as pictures. Every edge is a rule, and what a design changes is marked."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from textwrap import wrap
from typing import Literal, NamedTuple

from acp_turn_model.common.mapping_rules import MAPPING
from acp_turn_model.language.rules import Rule, Table, each_output
from acp_turn_model.language.spec import Spec
from acp_turn_tools.diagrams import changes
from acp_turn_tools.diagrams.drawing import (
    BLUE,
    GREEN,
    GREY,
    INK,
    ORANGE,
    PALE_BLUE,
    PALE_GREY,
    PALE_RED,
    RED,
    Line,
)
from acp_turn_tools.diagrams.graph import Edge, Graph, Node

# These only colour edges that the tables have.
ANSWERED = ("ready", "prompting", "draining", *MAPPING, "done")
TIMED_OUT = ("prompting", "cancel_sent", "grace", "draining", "map_trigger", "done")
FINISHED = ("idle", "working", "map_end_turn", "answered")
CANCELLED = ("working", "cancelling", "map_cancelled", "answered")
JARGON = ("trigger", "abort", "hurry")  # the events that the overview explains
EVERY_STATE = "_every"  # No state can have this name.
STATE_WIDTH = 46  # in characters


class Arc(NamedTuple):
    source: str
    dest: str
    rule: Rule
    mark: Literal["added", "changed", "removed"] | None = None


def overview(design: Spec) -> Graph:
    """The client, with only the events that change its state."""
    nodes, edges = _machine(design, "client", (ANSWERED, TIMED_OUT), _events, stays=False)
    legend = [
        Line("Blue: the usual path, when the agent answers in time", BLUE),
        Line("Orange: a deadline passes, or the user cancels", ORANGE),
    ]
    events = design.client.events
    legend += [Line(f"{name}: {events[name].meaning}", GREY) for name in JARGON if name in events]
    ranks = tuple(tuple(s for s in rank if s in nodes) for rank in (ANSWERED[:2], MAPPING))
    return Graph(
        "How a client ends a turn", legend + _notes(design), nodes, edges, "LR", ranks, "TB"
    )


def client(design: Spec) -> Graph:
    nodes, edges = _machine(design, "client", (ANSWERED, TIMED_OUT), _ids, stays=True)
    return Graph("Every rule of the client", _RULE_LEGEND + _notes(design), nodes, edges)


def agent(design: Spec) -> Graph:
    nodes, edges = _machine(design, "agent", (FINISHED, CANCELLED), _ids, stays=True)
    return Graph("Every rule of the agent", _RULE_LEGEND + _notes(design), nodes, edges, "LR")


def mapping(design: Spec) -> Graph:
    """From the agent's cause, through its stop reason, to the client's stop condition."""
    nodes: dict[str, Node] = {}
    intended = list(_mapping_arcs(design.intended, nodes))
    arcs = _marked(list(_mapping_arcs(design, nodes)), intended)
    steps = {state: f"step {n}" for n, state in enumerate(_mapping_order(design.client), 1)}
    nodes = dict(reversed(nodes.items()))  # Graphviz fills a column from the bottom
    edges = []
    for group in _bundles(arcs):
        state = group[0].rule.source[0]
        lines = [Line(steps.get(state, "")), *_changes(group)]
        edges.append(_edge(group, lines, _STEP_COLOURS.get(state, GREY)))
    legend = [
        Line("The agent answers by its cause. The client's first match gives the stop condition:")
    ]
    legend += [Line(f"{step}: {state}", _STEP_COLOURS[state]) for state, step in steps.items()]
    ranks = tuple(
        tuple(name for name in nodes if name.startswith(kinds))
        for kinds in (("cause", "trigger"), "answer", "ending")
    )
    title = "From cause to stop reason to stop condition (verdict)"
    return Graph(title, legend + _notes(design), nodes, edges, "LR", ranks)


DIAGRAMS: dict[str, Callable[[Spec], Graph]] = {
    "overview": overview,
    "client": client,
    "agent": agent,
    "mapping": mapping,
}

_RULE_LEGEND = [
    Line("Rules are listed by their event. A rule inside a state stays in that state."),
    Line("Blue: the usual path", BLUE),
    Line("Orange: the path of a cancel", ORANGE),
]
_STEP_COLOURS = dict(zip(MAPPING, (ORANGE, BLUE, GREEN), strict=True))
_HEADINGS = {"any": "any cause, with a cancel"}


def _notes(design: Spec) -> list[Line]:
    """What the legend says of a design."""
    texts = [f"Red: what the design {design.name} changes", *changes.summary(design)]
    # A design may add these and change no rule, so that nothing else in the picture is red.
    for kind, ours, intended in (
        ("frames", design.frames, design.intended.frames),
        ("steps", design.steps, design.intended.steps),
    ):
        if new := [name for name in ours if name not in intended]:
            texts.append(f"new {kind}: {', '.join(new)}")
    return [Line(text, RED) for text in texts] if design.base else []


def _machine(
    design: Spec,
    side: str,
    paths: tuple[tuple[str, ...], tuple[str, ...]],
    describe: Callable[[list[Arc]], list[Line]],
    *,
    stays: bool,
) -> tuple[dict[str, Node], list[Edge]]:
    table, intended = design.machines[side], design.intended.machines[side]
    usual, cancel = paths
    colours = dict.fromkeys(pairwise(cancel), ORANGE) | dict.fromkeys(pairwise(usual), BLUE)
    nodes = {s: Node(s, fill=PALE_BLUE if s in usual else PALE_GREY) for s in table.states}
    for state in {**intended.states, **table.states}:
        if (state in table.states) != (state in intended.states):
            mark = "new" if state in table.states else "gone"
            nodes[state] = Node(f"{state} ({mark})", fill=PALE_RED)
    baseline = changes.baseline(design)
    marked = _marked(_arcs(table.rules), _arcs(baseline[rule.id] for rule in intended.rules))
    if stays:
        for state, meaning in table.states.items():
            nodes[state].lines += (Line(part, GREY) for part in wrap(meaning, STATE_WIDTH))
        everywhere = {r.id for r in table.rules if not r.dest and {*r.source} == {*table.states}}
        if shared := [arc for arc in marked if arc.rule.id in everywhere and not arc.mark]:
            first = [arc for arc in shared if arc.source == shared[0].source]
            nodes[EVERY_STATE] = Node("In every state", describe(first), fill="white")
            marked = [arc for arc in marked if arc not in shared]
    edges = []
    for arcs in _bundles(marked):
        source, dest = arcs[0].source, arcs[0].dest
        if source == dest:
            nodes[source].lines += describe([arc for arc in arcs if stays or arc.mark])
        else:
            colour = colours.get((source, dest), GREY)
            edges.append(_edge(arcs, describe(arcs), colour, bold=colour != GREY))
    return nodes, edges


def _edge(arcs: list[Arc], lines: list[Line], colour: str, bold: bool = False) -> Edge:
    source, dest, _, mark = arcs[0]
    if mark:
        return Edge(source, dest, lines, RED, bold=mark != "removed", dashed=mark == "removed")
    lines = [Line(line.text, INK if colour == GREY else colour) for line in lines]
    return Edge(source, dest, lines, colour, bold=bold)


def _arcs(rules: Iterable[Rule]) -> list[Arc]:
    return [Arc(state, rule.dest or state, rule) for rule in rules for state in rule.source]


def _marked(arcs: list[Arc], intended: list[Arc]) -> list[Arc]:
    """A design's arcs, and the intended ones that it lacks, with each difference marked."""
    ids = {arc.rule.id for arc in intended}
    kept = {(arc.source, arc.dest, arc.rule.id) for arc in arcs}
    return [
        arc if arc in intended else arc._replace(mark="changed" if arc.rule.id in ids else "added")
        for arc in arcs
    ] + [
        arc._replace(mark="removed")
        for arc in intended
        if (arc.source, arc.dest, arc.rule.id) not in kept
    ]


def _bundles(arcs: list[Arc]) -> list[list[Arc]]:
    """Arcs with the same ends and the same mark are drawn as one."""
    groups = defaultdict(list)
    for arc in arcs:
        groups[arc.source, arc.dest, arc.mark].append(arc)
    return list(groups.values())


def _ids(arcs: list[Arc]) -> list[Line]:
    by_event = defaultdict(list)
    for arc in arcs:
        if not arc.mark:
            by_event[arc.rule.event].append(arc.rule.id)
    lines: list[Line] = []
    for event, ids in by_event.items():
        text = f"{event}: {', '.join(ids)}"
        lines += map(Line, wrap(text, STATE_WIDTH, break_on_hyphens=False))
    return lines + _changes(arcs)


def _events(arcs: list[Arc]) -> list[Line]:
    answer_first = sorted(arcs, key=lambda arc: arc.rule.event != "answer")
    names = (_occasion(arc.rule) for arc in answer_first if not arc.mark)
    return [*map(Line, dict.fromkeys(names)), *_changes(arcs)]


def _changes(arcs: list[Arc]) -> list[Line]:
    lines = []
    for _, _, rule, mark in arcs:
        if mark:
            # The legend says how a changed rule differs, but a new one has nothing to differ from.
            does = f" / {', '.join(rule.outputs)}" if mark == "added" and rule.outputs else ""
            lines.append(Line(f"{rule.event}: {rule.id} ({mark}){does}", RED))
    return lines


def _occasion(rule: Rule) -> str:
    """When a rule applies, in a word or two."""
    if rule.event == "map":
        return "match" if "verdict" in rule.assign else "no match"
    if rule.event == "write_ended":
        fields = (rule.guard.get(name, ()) for name in ("event.frame", "event.result"))
        return " ".join(" or ".join(values) for values in fields)
    if rule.event == "trigger" and "withdraw_prompt" in rule.outputs:
        return "trigger, if unsent"
    return rule.event


def _mapping_order(table: Table) -> list[str]:
    """The mapping states, in the order that a turn with no match passes through them."""
    order = ["draining"]
    for state in order:
        for arc in _arcs(table.rules):
            if arc.source == state and arc.dest in MAPPING and arc.dest not in order:
                order.append(arc.dest)
    return order[1:]


def _mapping_arcs(design: Spec, nodes: dict[str, Node]) -> Iterator[Arc]:
    """An arc for each rule that picks an answer or a verdict. Their ends are added to `nodes`."""

    def node(kind: str, value: str) -> str:
        nodes[f"{kind}_{value}"] = Node(_HEADINGS.get(value, f"{kind}: {value}"))
        return f"{kind}_{value}"

    answers = {
        state: arguments[0]
        for rule in design.agent.rules
        for name, arguments in each_output(rule)
        for state in rule.source
        if name == "send_answer"
    }
    for rule in design.agent.rules:
        if rule.dest in answers:
            for cause in rule.guard.get("event.cause", ("any",)):
                yield Arc(node("cause", cause), node("answer", answers[rule.dest]), rule)
    for rule in design.client.rules:
        if rule.event == "map" and "verdict" in rule.assign:
            verdict, condition = rule.assign["verdict"], rule.assign.get("stop_condition", "none")
            ending = f"ending_{verdict}_{condition}"
            nodes[ending] = Node(f"{condition} ({verdict})", fill=PALE_BLUE)
            for variable, values in list(rule.guard.items())[:1]:  # The rest only narrow it.
                for value in values:
                    yield Arc(node(variable, value), ending, rule)
