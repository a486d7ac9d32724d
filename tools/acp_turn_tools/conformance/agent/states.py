"""What a session of ACP v2 has reported: its states, its echoes and the ends of its replays.

A client keeps one prompt in flight, and forgets as it goes. The cases overlap their prompts on
purpose, so here every report is kept, with its place in the traffic.
"""

from bisect import bisect_right
from typing import NamedTuple

from acp_turn.rpc.framing import Json
from acp_turn.wire import v2
from acp_turn.wire.common import AnswerFacts, update_name
from acp_turn.wire.observed import decode_background
from acp_turn_tools.conformance.agent.recording import Mark


class Report(NamedTuple):
    at: Mark
    state: v2.State
    ending: AnswerFacts | None  # if it is an idle that does not repeat an idle
    has_background: bool  # whether it lists any background work


class States:
    def __init__(self) -> None:
        self.reports: list[Report] = []
        self.echoes: dict[str | None, Mark] = {}  # the first under each `messageId`
        self.replay_ends: list[Mark] = []
        self.last_update: Mark | None = None

    def read(self, update: Json, at: Mark) -> bool:
        """Take in any update, and say whether it ends work."""
        name, self.last_update = update_name(update), at
        if name == "replay_complete":
            self.replay_ends.append(at)
        elif name in v2.ECHOES:
            self.echoes.setdefault(v2.decode_message_id(update), at)
        elif name == v2.STATE_UPDATE and (state := v2.decode_state(update)):
            ends_work = state == "idle" and not self.is_idle
            ending = v2.decode_idle(update) if ends_work else None
            listed = decode_background(update)
            self.reports.append(Report(at, state, ending, bool(listed and not listed.is_empty)))
            return ends_work
        return False

    @property
    def is_idle(self) -> bool:
        return not self.reports or self.reports[-1].state == "idle"

    def since(self, mark: Mark) -> list[Report]:
        return self.reports[self._count_up_to(mark) :]

    def endings_since(self, mark: Mark) -> list[Report]:
        return [each for each in self.since(mark) if each.ending]

    def had_background_at(self, mark: Mark) -> bool:
        count = self._count_up_to(mark)
        return count > 0 and self.reports[count - 1].has_background

    def has_echoed_since(self, mark: Mark) -> bool:
        return any(at.line > mark.line for at in self.echoes.values())

    def has_worked_since(self, mark: Mark) -> bool:
        return any(each.state == "active" for each in self.since(mark))

    def _count_up_to(self, mark: Mark) -> int:
        return bisect_right(self.reports, mark.line, key=lambda report: report.at.line)
