"""Gives each input to a timed machine and to a port, and compares them after every one."""

from collections.abc import Iterable, Iterator
from typing import Any

from acp_turn_model.timed.agent import TimedAgent
from acp_turn_model.timed.agent_script import AgentInput
from acp_turn_model.timed.client import TimedClient
from acp_turn_model.timed.script import ClientInput, Json, brief
from acp_turn_tools.lockstep.matching import fits
from acp_turn_tools.lockstep.port import Port


class Disagreement(AssertionError):
    """Its text is the story so far, with the rules that the model used, and what differs."""


class Lockstep:
    def __init__(
        self, model: TimedClient | TimedAgent, reference: Port, model_name: str = "the model"
    ) -> None:
        self.model_name = model_name
        self.model = model
        self.reference = reference
        self.story: list[str] = []
        self.newly_used: list[str] = []  # the ids that the last input used

    def apply(self, step: ClientInput | AgentInput) -> None:
        if differences := self.differences_after(step):
            raise Disagreement("\n".join(["", *self.story, *differences]))

    def run(self, script: Iterable[ClientInput | AgentInput]) -> None:
        for step in script:
            self.apply(step)

    def differences_after(self, step: Any) -> list[str]:
        already = len(self.model.used)
        self.story.append(str(step))
        self.reference.apply(step)
        self.model.apply(step)
        self.newly_used = self.model.used[already:]
        if used := self.newly_used:
            self.story.append(f"{'':11}[{', '.join(dict.fromkeys(used))}]")
        return [
            f"{place}: {_show(expected)} in {self.model_name}, {_show(seen)} in the reference"
            for place, expected, seen in _differences(*self.views())
        ]

    def views(self) -> tuple[Json, Json]:
        """The model's and the port's. A port need not show all that the model does."""
        seen = self.reference.view()
        expected = {key: value for key, value in self.model.view().items() if key in seen}
        return _handlers_sorted(expected), _handlers_sorted(seen)


def _handlers_sorted(view: Json) -> Json:
    """Handlers for the requests of one read may start in any order, and on trio they do."""
    if "handlers_running" not in view:
        return view
    return view | {"handlers_running": sorted(view["handlers_running"], key=_in_any_language)}


def _in_any_language(name: object) -> str:
    return repr(int(name) if isinstance(name, float) and name.is_integer() else name)


def _show(value: Any) -> str:
    if isinstance(value, dict) and "frame" in value:
        return f"{brief(value['frame'])} at {value['at']} ms"
    if isinstance(value, dict) and "verdict" in value:
        return f"{value['verdict']} after {value['elapsed_s']} s"
    return "none" if value is None else brief(value)


def _differences(expected: Any, seen: Any, place: str = "") -> Iterator[tuple[str, Any, Any]]:
    """The smallest parts that differ, though never less than a frame."""
    if fits(expected, seen):
        return
    if isinstance(expected, dict) and isinstance(seen, dict) and "frame" not in expected:
        for key, value in expected.items():
            yield from _differences(value, seen.get(key), f"{place}.{key}".lstrip("."))
    elif place in ("frames", "outcomes"):
        for index in range(max(len(expected), len(seen))):
            ours, theirs = (next(iter(each[index:]), None) for each in (expected, seen))
            yield from _differences(ours, theirs, f"{place[:-1]} {index + 1}")
    else:
        yield place, expected, seen
