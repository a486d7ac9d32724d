"""Compares what was seen in a play with what its vector expects, and names the rule at fault.

Once a client has left the script, the rest of the script is no longer about it. So only the first
slip is reported, with any wrong outcome that came before it.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import inf

from acp_turn.rpc.framing import Json
from acp_turn_model.common.vocabulary import LONGEST_DRAIN_MS
from acp_turn_model.v2.client_rules import RESPONSES, STATES
from acp_turn_tools.conformance.client import connection
from acp_turn_tools.conformance.client.case import Case, Due, DueFrame, DueTurn
from acp_turn_tools.conformance.client.outcomes import wrong_outcome
from acp_turn_tools.conformance.client.play import PATIENCE_MS, Play
from acp_turn_tools.conformance.client.scripted_agent import Heard
from acp_turn_tools.conformance.client.wording import CANCELLING, Fault
from acp_turn_tools.lockstep.matching import fits
from acp_turn_tools.vectors.client_cases import ANSWERING
from acp_turn_tools.vectors.difference import contrast, quote

EARLY_MS = 100  # Load can only delay, so this is for a coarse timer.
LATE_MS = 400  # The faults that the vectors look for cost 500 ms or more.
NO_ACTIVITY = [rule.id for rule in (*STATES, *RESPONSES) if rule.event != "submit"]


@dataclass(frozen=True)
class Slip:
    """A frame or an outcome that is missing, mistimed or not in the script."""

    at: int
    fault: Fault
    is_late: bool = False


def first_slip(case: Case, play: Play) -> Slip | None:
    slips = [*_frame_slips(case, play), *_turn_slips(case, play)]
    return min(slips, key=lambda slip: slip.at, default=None)


def faults(case: Case, play: Play, slip: Slip | None) -> list[Fault]:
    if case.vector.falls_back and (found := [*connection.wrong_handshake(case, play)]):
        return found  # The peers may not even speak the same version from there on.
    found = []
    for due in case.dues:
        if isinstance(due, DueTurn) and due.at < (slip.at if slip else inf):
            found += wrong_outcome(case, play, due)
            if found and case.is_hurried:  # One fault would show in many of its turns.
                return found
    if slip:
        found.append(slip.fault)
    if case.clause:
        found = [Fault(case.clause, each.seen, each.allowed, each.place) for each in found[:1]]
    if "P-initialize" in case.shows:
        found += connection.wrong_handshake(case, play)
    return [*found, *connection.wrong_caps(case, play), *connection.wrong_close(case, play)]


def _frame_slips(case: Case, play: Play) -> Iterator[Slip]:
    dues = [due for due in case.dues if isinstance(due, DueFrame)]
    for index, heard in enumerate(play.heard):
        at, place = play.ms(heard.time), f"line {heard.line}"
        seen = f"{quote(heard.frame)} at {at} ms"
        still_due = dues[index:]
        due = next((d for d in still_due if _name(d.expected.frame) == _name(heard.frame)), None)
        if due is None:
            allowed = f"next, {_wanted(still_due[0])}" if still_due else "no further frame"
            when = min([at, *(each.at for each in still_due if case.is_hurried)])
            yield Slip(when, Fault(_rule_against(case, heard), seen, allowed, place))
            return
        if "id" in heard.frame and "id" not in due.expected.frame:
            yield Slip(due.at, Fault("ACP-cancel-notification", seen, "no id", place))
        # A frame that is early may overtake another, and that is not the other's fault.
        is_early = at < due.at - EARLY_MS
        if not is_early and not fits((next_due := still_due[0]).expected.frame, heard.frame):
            wanted, got = contrast(next_due.expected.frame, heard.frame)
            seen, allowed = f"{got} at {at} ms", f"{wanted} at {next_due.at} ms"
            yield Slip(next_due.at, Fault(_rule_for(case, next_due), seen, allowed, place))
            return
        yield from _mistimed(case, due, at, quote(heard.frame), place)
        if is_early:
            return
    if isinstance(missing := play.overdue, DueFrame):
        seen = f"no such frame, even {PATIENCE_MS} ms later"
        yield Slip(missing.at, Fault(_rule_for(case, missing), seen, _wanted(missing), ""))


def _turn_slips(case: Case, play: Play) -> Iterator[Slip]:
    for due in (each for each in case.dues if isinstance(each, DueTurn)):
        place, refused = f"turn {due.number}", due.expected.refused
        allowed = f"{'a refusal' if refused else 'an outcome'} at {due.at} ms"
        if due is play.overdue:
            seen = f"no {'refusal' if refused else 'outcome'}, even {PATIENCE_MS} ms later"
            yield Slip(due.at, Fault(_rule_for_time(case, due), seen, allowed, place))
        elif report := play.adapter.reports.get(due.number):
            at, outcome = play.ms(report[0]), report[1]["outcome"]
            if (outcome is None) != refused:
                seen = "the prompt was accepted" if refused else "the prompt was refused"
                rule = due.expected.rests_on["refused"][0]
                yield Slip(min(at, due.at), Fault(rule, seen, allowed, place))
            yield from _mistimed(case, due, at, "the call returned", place)


def _mistimed(case: Case, due: Due, at: int, what: str, place: str) -> Iterator[Slip]:
    earliest = due.at - EARLY_MS
    # Some languages cannot stop a waiting handler, and so spend the whole drain on it.
    may_drain = isinstance(due, DueTurn) and case.handler == "waits"
    latest = due.at + LATE_MS + (LONGEST_DRAIN_MS if may_drain else 0)
    is_late = case.is_timed and at > latest
    if at < earliest or is_late:
        allowed = f"at {due.at} ms ({max(0, earliest)} to {latest} on a real clock)"
        found = Fault(_rule_for_time(case, due, at), f"{what} at {at} ms", allowed, place)
        # ACP has no clocks, so no slip in time alone breaks one of its MUSTs. But a turn
        # that ends on a repeated idle has counted that idle.
        yield Slip(due.at, replace(found, is_policy=found.rule != "C-repeated-idle"), is_late)


def _rule_for(case: Case, due: DueFrame) -> str:
    """The rule that queues a frame, unless a clause says more exactly why it is owed."""
    rule, *clauses = due.expected.rests_on
    if "ACP-permission-cancelled" in clauses and rule in CANCELLING and case.agreed == 1:
        return "ACP-permission-cancelled"  # ACP demands this only of a client of v1 that cancels.
    return next((each for each in clauses if each.startswith("P-")), rule)


def _rule_against(case: Case, heard: Heard) -> str:
    if isinstance(heard.frame, str):
        return "P-one-writer"
    if "method" not in heard.frame:
        # An error with no id may be about a line that was no message, which JSON-RPC allows.
        is_about_a_line = heard.frame["id"] is None and "P-framing" in case.vector.covers
        return "P-framing" if is_about_a_line else "ACP-respond"
    return case.vector.allowed[0].no_more_frames_rests_on[0]


def _rule_for_time(case: Case, due: Due, at: int | None = None) -> str:
    """`at` is when it came, if it did."""
    if isinstance(due, DueFrame):
        if due.expected.rests_on[0] == "C-other-ending" and at is not None and at < due.at:
            return "C-keep-back"
        if due.expected.rests_on[0] != "C-trigger":
            return _rule_for(case, due)
    elif not due.expected.outcome:
        return due.expected.rests_on["refused"][0]
    elif due.expected.outcome["abandoned_tasks"]:
        return due.expected.rests_on["abandoned_tasks"][0]
    elif (at is None or at > due.at) and (rule := _answering_rule(case, due)):
        return rule
    rule = case.model.timeline.behind(due.at, inf if at is None else at, margin=LATE_MS / 2)
    is_put_off = isinstance(due, DueFrame) and (at is None or at > due.at)
    return "P-state-housekeeping" if is_put_off and rule in NO_ACTIVITY else rule


def _answering_rule(case: Case, due: DueTurn) -> str | None:
    """The rule of v2 that finds this turn's answer, if the turn ends there."""
    used = (id for each in case.model.timeline.moments if each.at == due.at for id in each.used)
    return next((id for id in used if id in ANSWERING), None)


def _name(frame: Json | str) -> object:
    """What tells this frame from the others of a case."""
    if isinstance(frame, str):
        return None
    return "cancel" if frame.get("method") == "session/cancel" else frame.get("id")


def _wanted(due: DueFrame) -> str:
    return f"{quote(due.expected.frame)} at {due.at} ms"
