"""Compares what was seen in a play with what its vector expects, and names the rule at fault.

Once a client has left the script, the rest of the script is no longer about it. So only the first
slip is reported, with any wrong outcome that came before it.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from math import inf
from typing import Any

from acp_turn.rpc.framing import Json
from acp_turn_model.common.vocabulary import LONGEST_DRAIN_MS
from acp_turn_model.timed.script import brief
from acp_turn_tools.conformance.client.cases import Case, Due, DueFrame, DueTurn
from acp_turn_tools.conformance.client.play import LONGEST_CLOSE_S, PATIENCE_MS, Play
from acp_turn_tools.conformance.client.scripted_agent import Heard
from acp_turn_tools.findings import Finding
from acp_turn_tools.vectors.matching import fits

EARLY_MS = 100  # Load can only delay, so this is for a coarse timer.
LATE_MS = 400  # The faults that the vectors look for cost 500 ms or more.
LONGEST_QUOTE = 300
CANCELLING = ("C-trigger", "C-abort")


@dataclass(frozen=True)
class Slip:
    """A frame or an outcome that is missing, mistimed or not in the script."""

    at: int
    finding: Finding
    is_late: bool = False


def first_slip(case: Case, play: Play) -> Slip | None:
    slips = [*_frame_slips(case, play), *_turn_slips(case, play)]
    return min(slips, key=lambda slip: slip.at, default=None)


def findings(case: Case, play: Play, slip: Slip | None) -> list[Finding]:
    found: list[Finding] = []
    for due in case.dues:
        if isinstance(due, DueTurn) and due.at < (slip.at if slip else inf):
            found += _wrong_outcome(case, play, due)
    if slip:
        found.append(slip.finding)
    if case.clause:
        found = [_finding(case.clause, each.seen, each.allowed, each.place) for each in found[:1]]
    if play.left_a_process:
        seen = f"a process of the agent's group, {LONGEST_CLOSE_S} s after the close began"
        found.append(_finding("P-close", seen, "none: SIGKILL goes to the whole group", ""))
    return found


def _frame_slips(case: Case, play: Play) -> Iterator[Slip]:
    dues = [due for due in case.dues if isinstance(due, DueFrame)]
    for index, heard in enumerate(play.heard):
        at, place = play.ms(heard.time), f"line {heard.line}"
        seen = f"{_quote(heard.frame)} at {at} ms"
        still_due = dues[index:]
        due = next((d for d in still_due if _name(d.expected.frame) == _name(heard.frame)), None)
        if due is None:
            allowed = f"next, {_wanted(still_due[0])}" if still_due else "no further frame"
            yield Slip(at, _finding(_rule_against(case, heard), seen, allowed, place))
            return
        if "id" in heard.frame and "id" not in due.expected.frame:
            yield Slip(due.at, _finding("ACP-cancel-notification", seen, "no id", place))
        # A frame that is early may overtake another, and that is not the other's fault.
        is_early = at < due.at - EARLY_MS
        if not is_early and not fits((next_due := still_due[0]).expected.frame, heard.frame):
            yield Slip(next_due.at, _finding(_rule_for(next_due), seen, _wanted(next_due), place))
            return
        yield from _mistimed(case, due, at, _quote(heard.frame), place)
        if is_early:
            return
    if isinstance(missing := play.overdue, DueFrame):
        seen = f"no such frame, even {PATIENCE_MS} ms later"
        yield Slip(missing.at, _finding(_rule_for(missing), seen, _wanted(missing), ""))


def _turn_slips(case: Case, play: Play) -> Iterator[Slip]:
    for due in (each for each in case.dues if isinstance(each, DueTurn)):
        place, refused = f"turn {due.number}", due.expected.refused
        allowed = f"{'a refusal' if refused else 'an outcome'} at {due.at} ms"
        if due is play.overdue:
            seen = f"no {'refusal' if refused else 'outcome'}, even {PATIENCE_MS} ms later"
            yield Slip(due.at, _finding(_rule_for_time(case, due), seen, allowed, place))
        elif report := play.adapter.reports.get(due.number):
            at, outcome = play.ms(report[0]), report[1]["outcome"]
            if (outcome is None) != refused:
                seen = "the prompt was accepted" if refused else "the prompt was refused"
                rule = due.expected.rests_on["refused"][0]
                yield Slip(min(at, due.at), _finding(rule, seen, allowed, place))
            yield from _mistimed(case, due, at, "the call returned", place)


def _mistimed(case: Case, due: Due, at: int, what: str, place: str) -> Iterator[Slip]:
    earliest = due.at - EARLY_MS
    # Some languages cannot stop a waiting handler, and so spend the whole drain on it.
    may_drain = isinstance(due, DueTurn) and case.handler == "waits"
    latest = due.at + LATE_MS + (LONGEST_DRAIN_MS if may_drain else 0)
    is_late = case.is_timed and at > latest
    if at < earliest or is_late:
        allowed = f"at {due.at} ms ({max(0, earliest)} to {latest} on a real clock)"
        finding = _finding(_rule_for_time(case, due), f"{what} at {at} ms", allowed, place)
        # ACP has no clocks, so no slip in time alone breaks one of its MUSTs.
        yield Slip(due.at, replace(finding, level="warning"), is_late)


def _wrong_outcome(case: Case, play: Play, due: DueTurn) -> Iterator[Finding]:
    if not due.expected.outcome or due.number not in play.adapter.reports:
        return
    # The runner keeps the time itself. Whether a task is left behind depends on the language,
    # unless it is told to resist.
    unjudged = {"elapsed_s"} if case.handler == "resists" else {"elapsed_s", "abandoned_tasks"}
    expected = {key: value for key, value in due.expected.outcome.items() if key not in unjudged}
    first, rests_on = play.adapter.reports[due.number][1], due.expected.rests_on
    place = f"turn {due.number}"
    if wrong := list(_differences(expected, first, lambda key: rests_on[key][0], place)):
        yield from wrong
    elif final := play.adapter.final_reports.get(due.number):

        def rule_for_change(key: str) -> str:
            return "C-late-update" if "C-late-update" in rests_on[key] else "C-disconnect"

        yield from _differences(expected, final, rule_for_change, f"{place}, after the close")


def _differences(
    expected: Json, report: Json, rule_for: Callable[[str], str], place: str
) -> Iterator[Finding]:
    outcome, by_rule = report["outcome"] or {}, defaultdict(list)
    for key, value in expected.items():
        if not fits(value, outcome.get(key)):
            by_rule[rule_for(key)].append(key)
    for rule, keys in by_rule.items():
        seen, allowed = (
            ", ".join(f"{key} {_quote(each.get(key))}" for key in keys)
            for each in (outcome, expected)
        )
        yield _finding(rule, seen, allowed, place)


def _rule_for(due: DueFrame) -> str:
    """The rule that queues a frame, unless a clause says more exactly why it is owed."""
    rule, *clauses = due.expected.rests_on
    if "ACP-permission-cancelled" in clauses and rule in CANCELLING:
        return "ACP-permission-cancelled"  # ACP demands this only of a client that cancels.
    return next((each for each in clauses if each.startswith("P-")), rule)


def _rule_against(case: Case, heard: Heard) -> str:
    if isinstance(heard.frame, str):
        return "P-one-writer"
    if "method" not in heard.frame:
        # An error with no id is about a line that could not be parsed, which JSON-RPC allows.
        return "P-framing" if heard.frame["id"] is None else "ACP-respond"
    return case.vector.allowed[0].no_more_frames_rests_on[0]


def _rule_for_time(case: Case, due: Due) -> str:
    if isinstance(due, DueFrame):
        if due.expected.rests_on[0] != "C-trigger":
            return _rule_for(due)
        turns = [each for each in case.dues if isinstance(each, DueTurn) and each.at >= due.at]
        return next(each for each in turns if each.expected.outcome).expected.rests_on["trigger"][0]
    rests_on = due.expected.rests_on
    if not due.expected.outcome:
        return rests_on["refused"][0]
    key = "abandoned_tasks" if due.expected.outcome["abandoned_tasks"] else "elapsed_s"
    return rests_on[key][0]


def _name(frame: Json | str) -> object:
    """What tells this frame from the others of a case."""
    if isinstance(frame, str):
        return None
    return "cancel" if frame.get("method") == "session/cancel" else frame.get("id")


def _wanted(due: DueFrame) -> str:
    return f"{_quote(due.expected.frame)} at {due.at} ms"


def _quote(value: Any) -> str:
    text = brief(value)
    return text if len(text) <= LONGEST_QUOTE else f"{text[:LONGEST_QUOTE]}..."


def _finding(rule: str, seen: str, allowed: str, place: str) -> Finding:
    finding = Finding.of(rule, "client", seen, allowed, place)
    # The one MUST in these rules is reported as ACP-permission-cancelled. The rest is policy.
    return replace(finding, level="warning") if rule in CANCELLING else finding
