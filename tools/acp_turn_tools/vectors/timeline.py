"""Names the rule behind a wrong time, from what each step of the model's run did to its timers.

Say that `idle` is 1 s, a thought comes at 0.5 s and a `usage_update` at 1.2 s. The model cancels at
1.5 s. A client that cancels at 1 s has missed the step that put the timer off from 1 s, the
thought. One that cancels at 2.2 s has counted from a step that the model passed over, the update.
"""

from dataclasses import dataclass, field
from itertools import pairwise
from math import inf
from typing import NamedTuple


class Timer(NamedTuple):
    due: float
    clause: str  # whose formula gives it that time


NO_TIMER = Timer(inf, "")


class Moment(NamedTuple):
    """A step of the run, with the timers that it left, the soonest first."""

    at: float
    used: list[str]
    timers: list[Timer]

    @property
    def soonest(self) -> Timer:
        return self.timers[0] if self.timers else NO_TIMER

    def id_for(self, timer: Timer) -> str:
        """The timer's clause, or a more exact one of its family that this step used."""
        return next((id for id in self.used if id.startswith(timer.clause)), timer.clause)


@dataclass
class Timeline:
    moments: list[Moment] = field(default_factory=list)

    def behind(self, due: float | None, seen: float | None = None, margin: float = 1) -> str:
        """The model acts at `due`, and the client at `seen`. None is for one that has yet to."""
        if seen is not None and (due is None or seen < due):
            return self._behind_early(seen, margin)
        assert due is not None
        return self._behind_late(due, seen, margin)

    def _behind_early(self, seen: float, margin: float) -> str:
        past = [each for each in self.moments if each.at <= seen + margin] or self.moments[:1]
        for before, moment in reversed([*pairwise(past)]):
            was_due = moment.at < before.soonest.due and abs(before.soonest.due - seen) <= margin
            if was_due and moment.soonest.due > seen + margin:
                return moment.id_for(before.soonest)
        last = past[-1]
        if abs(last.at - seen) <= margin or not last.timers:
            return last.used[0]  # The client acted on a step after which the model waits on.
        return self._setter(past, last.soonest).id_for(last.soonest)

    def _behind_late(self, due: float, seen: float | None, margin: float) -> str:
        past = [each for each in self.moments if each.at < due]
        if not past or past[-1].soonest.due > due + 1:  # An input ends the wait, and no timer.
            acting = (each for each in self.moments if each.at >= due)
            return next(acting, self.moments[-1]).used[0]
        timer = past[-1].soonest
        setter = self._setter(past, timer)
        for moment in reversed(past):
            restarted = moment.at + due - setter.at
            if moment.at > setter.at and (seen is None or abs(restarted - seen) <= margin):
                return moment.used[0]
        return setter.id_for(timer)

    def _setter(self, past: list[Moment], timer: Timer) -> Moment:
        """The step since which the timer has had this time."""
        changes = (b for a, b in reversed([*pairwise(past)]) if timer not in a.timers)
        return next(changes, past[0])
