"""Runs the timed client, and remembers which rule gave each part of an outcome its value."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from acp_turn_model.common.caps import Caps
from acp_turn_model.timed.client import TimedClient
from acp_turn_model.timed.client_v2 import TimedClientV2
from acp_turn_model.timed.script import ClientInput, Json
from acp_turn_model.timed.versions import agreed
from acp_turn_tools.vectors.difference import Difference, Path
from acp_turn_tools.vectors.grounds import among
from acp_turn_tools.vectors.timeline import Moment, Timeline, Timer

# One event can fire a rule and use several clauses. These say more of a key than that rule does.
USAGE = ("P-usage-malformed", "C-occupancy", "P-usage")
MORE_EXACT = {
    "trigger": ("P-tie-wall", "P-wall", "P-idle"),
    "cause": ("P-cause-order", "P-cause", "P-dialects"),
    "error": ("P-error-*", "P-idle-error"),
    "usage": USAGE,
    "usage_source": USAGE,
    "cost": ("P-cost", "P-cost-null"),
    "text": ("P-evidence-dropped", "P-surrogate*", "P-message-*", "P-text"),
    "tool_calls": (
        "P-evidence-dropped",
        "P-tool-final",
        "P-tool-null",
        "P-permission-tool",
        "P-tool-patch",
    ),
    "pending_tool_call_ids": ("P-tool-final",),
    "dropped_text_chars": ("P-evidence-dropped",),
    "dropped_tool_updates": ("P-evidence-dropped",),
    "undelivered_updates": ("P-backlog-cap",),
}
BEGINNING = ("C-submit", "C-keep-back")
# These keys hold what the agent sent, so a wrong value can be traced to the frame that had it.
COPIED = ("text", "usage", "cost", "tool_calls", "pending_tool_call_ids", "stop_reason")


@dataclass(frozen=True)
class Step:
    """A rule that fired, or a frame that fired none."""

    turn: int
    rule: str | None
    used: list[str]
    frame: Json | None
    before: Json
    after: Json  # the turn's outcome, had it ended here

    def changes(self, path: Path) -> bool:
        return bool(_at(self.before, path) != _at(self.after, path))

    def id_for(self, key: str) -> str:
        return next(iter(among(self.used, MORE_EXACT.get(key, ()))), self.rule or self.used[0])


class Provenance(TimedClient):
    def __init__(
        self,
        inputs: Iterable[ClientInput] = (),
        *,
        permission_handler: bool = True,
        caps: Caps | None = None,
    ) -> None:
        super().__init__(permission_handler=permission_handler, caps=caps)
        self.timeline = Timeline()
        self.steps: list[Step] = []
        self.updates: dict[int, list[Json]] = {}  # those for each turn's callback, in order
        self._frame: Json | None = None
        self._noted = 0  # how many of the used ids belong to a step
        for step in inputs:
            self.apply(step)

    def producer(self, turn: int, path: Path) -> str:
        """The rule that last set this value, else that last left it alone, else that sealed it."""
        if path == ("elapsed_s",):
            return self.timeline.behind(self.turns[turn].finished_at or self.now)
        path = ("verdict",) if path == ("stop_condition",) else path  # One rule sets both.
        steps, key = [step for step in reversed(self.steps) if step.turn == turn], str(path[0])
        setting = (step for step in steps if step.rule not in BEGINNING and step.changes(path))
        sparing = (step for step in steps if among(step.used, MORE_EXACT.get(key, ())))
        sealing = (step for step in steps if step.changes(("sealed",)))
        return next(iter([*setting, *sparing, *sealing, steps[0]])).id_for(key)

    def blame(self, turn: int, difference: Difference) -> str:
        """The id that a client breaks if its outcome differs from the model's in this way."""
        path, expected, seen = difference
        key = str(path[0])
        for step in reversed(self.steps if key in COPIED else []):
            if step.turn <= turn and _comes_from(step.frame, difference):
                if step.turn == turn and not step.changes((key,)):
                    return step.id_for(key)  # The client took what the model passed over.
                if step.turn < turn and not expected:
                    return "P-evidence"
        if key == "elapsed_s" and type(seen) in (int, float):
            due, at = (self.turns[turn].options.at + 1000 * each for each in (expected, seen))
            return self.timeline.behind(due, at)
        if key == "usage" and path[1:] and expected is None:
            return "P-usage-absent"
        return self.producer(turn, path)

    def _read(self, frame: Json) -> None:
        self._noted, self._frame = len(self.used), frame
        super()._read(frame)
        if self.used[self._noted :]:
            self._note(None)
        self._frame = None

    def _apply_rule(self, event: str, subject: object, fields: Mapping[str, str]) -> None:
        super()._apply_rule(event, subject, fields)
        self._note(self.machine.fired[-1].id)

    def _queue_for_callback(self, update: Json) -> None:
        waiting = len(self.turn.unread)
        super()._queue_for_callback(update)
        if len(self.turn.unread) > waiting:
            self.updates.setdefault(self.turn.number, []).append(update)

    def _note(self, rule: str | None) -> None:
        used, self._noted = self.used[self._noted :], len(self.used)
        if self.turns:
            turn = self.turn
            before = self.steps[-1].after if self.steps else {}
            after = self._outcome(turn, turn.options.at) | {"sealed": turn.sealed}
            self.steps.append(Step(turn.number, rule, used, self._frame, before, after))
            timers = [Timer(due, self.clause_for(name, of)) for due, name, of in self.deadlines()]
            self.timeline.moments.append(Moment(self.now, used, timers))


class ProvenanceV2(Provenance, TimedClientV2):
    pass


def provenance(
    inputs: Iterable[ClientInput], *, protocol: int = 1, falls_back: bool = False, **options: Any
) -> Provenance:
    """The run of a script that has these options, as a case gives them."""
    return {1: Provenance, 2: ProvenanceV2}[agreed(protocol, falls_back)](inputs, **options)


def _at(value: Any, path: Path) -> Any:
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _leaves(each)
    elif value:
        yield value


def _comes_from(frame: Json | None, difference: Difference) -> bool:
    """Whether the frame holds something that was seen and not expected."""
    path, expected, seen = difference
    answer = _at(frame, ("result",)) if path[0] in ("usage", "stop_reason") else None
    update = _at(frame, ("params", "update"))
    update = _at(update, ("stopReason",)) if path[0] == "stop_reason" else update
    sent = set(_leaves([answer, update]))
    if path == ("text",) and isinstance(seen, str):
        return any(isinstance(each, str) and each in seen and each not in expected for each in sent)
    return bool(sent & set(_leaves(seen)) - set(_leaves(expected)))
