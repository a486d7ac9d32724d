"""A run of the model as a sequence diagram. A frame's arrow is drawn where it is read."""

from collections.abc import Iterator

from acp_turn_model.checker import Counterexample
from acp_turn_model.language.composition import model_of
from acp_turn_model.language.domains import Frame
from acp_turn_model.language.interpreter import Moment
from acp_turn_model.language.model import Model
from acp_turn_model.v1.spec import INTENDED
from acp_turn_model.v1.stories import Story
from acp_turn_tools.diagrams.sequence import Message, Note, Sequence
from acp_turn_tools.diagrams.storytelling import move, outcome

ACTORS = CLIENT, AGENT = "Client", "Agent"


def story_sequence(story: Story) -> Sequence:
    return Sequence(story.title, ACTORS, tuple(_steps(model_of(INTENDED), story.moments())))


def counterexample_sequence(counterexample: Counterexample) -> Sequence:
    moments = counterexample.moments
    verdict = f"{counterexample.property} is broken.\n{counterexample.how}"
    return Sequence(
        f"{counterexample.design.name}: {counterexample.design.summary}".removesuffix(": "),
        ACTORS,
        (
            *_steps(model_of(counterexample.design), moments),
            Note(_side(moments[-1]), verdict, marked=True),
        ),
    )


def _side(moment: Moment) -> str:
    return AGENT if moment.step.actor in ("agent", "engine") else CLIENT


def _steps(model: Model, moments: list[Moment]) -> Iterator[Message | Note]:
    for moment, following in zip(moments, [*moments[1:], None], strict=True):
        step, side = moment.step, _side(moment)
        lines = [move(firing) for firing in moment.firings]
        moved = any(firing.rule is None or firing.rule.dest for firing in moment.firings)
        outputs = [each for f in moment.firings if f.rule for each in f.rule.outputs]
        if "refuse" in outputs:
            lines.append("The prompt is refused.")
        if "finish" in outputs:
            lines.append(outcome(moment.after))

        if moment.frame and step.takes in ("to_agent", "to_client"):
            sender = CLIENT if side == AGENT else AGENT
            yield Message(sender, side, model.describe(moment.frame, moment.after["turn"]))
        elif step.arguments == ("failed",):
            frame = moment.frame or Frame("prompt", moment.after["turn"])
            text = f"{model.describe(frame, moment.after['turn'])}: the write fails"
            yield Message(CLIENT, AGENT, text, lost=True)
        elif following and not moved and _only_carries(moment, following):
            continue
        elif step.procedure != "map":
            lines.insert(0, moment.sentence)
        if lines:
            yield Note(side, "\n".join(lines))


def _only_carries(moment: Moment, following: Moment) -> bool:
    """The step just puts a frame on its way, which the frame's arrow shows well enough."""
    read_at_once = following.step.takes == "to_client" and not following.after["to_client"]
    return moment.step.actor == "writer" or (moment.step.actor == "engine" and read_at_once)
