"""Follows each frame of a run through the queues, from the step that sends it to its end."""

from collections import defaultdict
from typing import NamedTuple

from acp_turn_model.language.domains import Frame, Queue
from acp_turn_model.language.interpreter import Moment
from acp_turn_model.language.model import Model
from acp_turn_tools.diagrams.sequence import Flight

CARRIERS = ("writer", "link")  # They take a frame from a queue without reading it.
WRITERS_QUEUE = "queue"


class _Carried(NamedTuple):
    frame: Frame
    flight: Flight


def flights(model: Model, moments: list[Moment]) -> tuple[Flight, ...]:
    senders = {name: d.sender for name, d in model.variables.items() if isinstance(d, Queue)}
    queues: dict[str, list[_Carried]] = defaultdict(list)
    loose: list[_Carried] = []  # taken from one queue, and perhaps on the way to another
    found: list[Flight] = []
    for place, moment in enumerate(moments):
        step = moment.step
        if step.takes and moment.frame:
            taken = queues[step.takes].pop(0)
            if step.actor in CARRIERS:
                loose.append(taken)
            else:
                _end(taken.flight, place, "")
        for name, frame in moment.added:
            if carried := next((each for each in loose if _alike(each.frame, frame)), None):
                loose.remove(carried)
            else:
                # An agent that has read no prompt sends frames of no turn.
                words = model.describe(frame, frame.turn and moment.after["turn"])
                flight = Flight(senders[name].title(), words, place, len(moments) - 1)
                found.append(flight)
                carried = _Carried(frame, flight)
            carried.flight.remark = "still queued" if name == WRITERS_QUEUE else "still in flight"
            queues[name].append(carried)
        for name, queue in queues.items():
            queues[name], gone = _remaining(queue, moment.after[name])
            for each in gone:
                _end(each.flight, place, "never sent" if name == WRITERS_QUEUE else "lost")
        for each in list(loose):
            # A prompt's write takes two steps. Any other frame moves on at once, or never.
            if _alike(each.frame, Frame("prompt", moment.after.get("writing_prompt", 0))):
                each.flight.remark = "still being written"
            else:
                _end(
                    each.flight, place, "its write fails" if "failed" in step.arguments else "lost"
                )
                loose.remove(each)
    return tuple(found)


def _alike(first: Frame, second: Frame) -> bool:
    return (first.kind, first.turn) == (second.kind, second.turn)


def _end(flight: Flight, place: int, why_lost: str) -> None:
    flight.end, flight.fate, flight.remark = place, "lost" if why_lost else "read", why_lost


def _remaining(
    queue: list[_Carried], frames: tuple[Frame, ...]
) -> tuple[list[_Carried], list[_Carried]]:
    """Those that are still there, and those that are gone. Of like frames, the oldest goes."""
    gone = queue[::-1]
    kept = [gone.pop([each.frame for each in gone].index(frame)) for frame in reversed(frames)]
    return kept[::-1], gone
