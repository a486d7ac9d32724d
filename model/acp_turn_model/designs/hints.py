"""Gives what a design adds a place in the search's hints. No hint can change a result."""

from acp_turn_model.language.model import Hints
from acp_turn_model.language.spec import Spec

READERS = ("agent_reads", "client_reads")


def hints_for(spec: Spec) -> Hints:
    ours = spec.intended.hints
    return Hints(" ".join(_layout(spec)), " ".join(_round(spec)), ours.later, ours.brakes)


def _layout(spec: Spec) -> list[str]:
    """A new field goes beside its queue's other fields. Most else is best left at the `*`."""
    layout = spec.intended.hints.layout.split()

    def put_behind(anchor: str, names: list[str]) -> None:
        at = layout.index(anchor if anchor in layout else "*") + 1
        layout[at:at] = [name for name in dict.fromkeys(names) if name not in layout]

    fields = [f"to_client.{field}" for kind in spec.frames.values() for field in kind.fields]
    put_behind("to_client.kind", fields)
    put_behind("queue", [name for name in spec.variables if name.startswith("has_took_write")])
    return layout


def _round(spec: Spec) -> list[str]:
    """Most actions follow from a frame that is read, so they get a turn behind each reader."""
    added = [step.procedure for name, step in spec.steps.items() if name not in spec.intended.steps]
    steps = []
    for entry in spec.intended.hints.first.split():
        steps += [entry, "+".join(added)] if added and entry in READERS else [entry]
    return steps
