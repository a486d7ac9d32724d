"""A run of the model as a sequence diagram: a numbered note for each step, an arrow per frame."""

from collections.abc import Iterator
from dataclasses import replace

from acp_turn_model.checker import Counterexample
from acp_turn_model.language.composition import model_of
from acp_turn_model.language.interpreter import Firing, Moment
from acp_turn_model.language.model import Model
from acp_turn_model.language.rules import each_output
from acp_turn_model.language.spec import DEFAULT_BOUNDS, Bounds, Spec
from acp_turn_tools.diagrams import changes
from acp_turn_tools.diagrams.drawing import GREY, RED, Line
from acp_turn_tools.diagrams.flights import CARRIERS, flights
from acp_turn_tools.diagrams.sequence import Note, Sequence
from acp_turn_tools.diagrams.storytelling import move, outcome

ACTORS = CLIENT, AGENT = "Client", "Agent"


def run_sequence(
    title: str, design: Spec, moments: list[Moment], bounds: Bounds = DEFAULT_BOUNDS
) -> Sequence:
    model = model_of(design, bounds)
    notes = (_note(design, model, number, moment) for number, moment in enumerate(moments, 1))
    fired = {firing.rule.id for moment in moments for firing in moment.firings if firing.rule}
    legend = tuple(Line(text, RED) for text in changes.summary(design, but=fired))
    return Sequence(title, ACTORS, tuple(notes), flights(model, moments), legend=legend)


def counterexample_sequence(story: Counterexample) -> Sequence:
    design, moments = story.design, story.moments
    title = f"{design.name}: {design.summary}".removesuffix(": ")
    run = run_sequence(title, design, moments, story.bounds)
    side = next((step.actor for step in run.steps[::-1] if isinstance(step, Note)), CLIENT)
    verdict = f"{story.property} is broken.\n" if story.property else ""
    ending = Note(side, verdict + story.how, marked=bool(story.property))
    loop = range(len(moments) if story.loop_from is None else story.loop_from, len(moments))
    return replace(run, steps=(*run.steps, ending), loop=loop)


def _note(design: Spec, model: Model, number: int, moment: Moment) -> Note:
    details = [line for firing in moment.firings for line in _rule(design, firing, moment)]
    if moment.step.name not in design.intended.steps:
        details.insert(0, Line("a new step", RED))
    changed = any(line.colour == RED for line in details)
    text = f"{number}. {moment.sentence}"
    return Note(_side(model, moment), text, details=tuple(details), changed=changed)


def _side(model: Model, moment: Moment) -> str:
    """A frame's arrow must end at its reader's note, and start at its sender's."""
    step = moment.step
    if moment.frame and step.actor not in CARRIERS:
        return AGENT if model.frames[moment.frame.kind].sender == "client" else CLIENT
    frames = [*(frame for _, frame in moment.added), *filter(None, [moment.frame])]
    sides = [model.frames[frame.kind].sender for frame in frames]
    sides += [firing.table for firing in moment.firings]
    return AGENT if [*sides, step.actor][0] in ("agent", "engine") else CLIENT


def _rule(design: Spec, firing: Firing, moment: Moment) -> Iterator[Line]:
    rule = firing.rule
    if rule is None:
        yield Line(move(firing), RED)
        return
    old = changes.baseline(design).get(rule.id)
    yield Line(move(firing), GREY if rule == old else RED)
    if rule != old:
        yield Line(f"outputs: {', '.join(rule.outputs) or 'none'}")
        if old:
            how = "; ".join(changes.differences(design, rule, old))
            yield Line(f"changed: {how or 'only in its wording'}", RED)
        else:
            settings = ", ".join(f"{name} = {value}" for name, value in rule.assign.items())
            yield Line(f"a new rule, which sets {settings}" if settings else "a new rule", RED)
    for timer, text in changes.durations(design).items():
        if ("arm", (timer,)) in each_output(rule):
            yield Line(f"arm {text}", RED)
    if "refuse" in rule.outputs:
        yield Line("The prompt is refused.")
    if "finish" in rule.outputs:
        yield Line(outcome(moment.after))
