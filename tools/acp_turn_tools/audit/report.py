"""One file's turns and findings, in the order of the log, for a person or a program."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator
from typing import IO, Any, TextIO, get_args

from acp_turn.tracing.redaction import Redactor
from acp_turn_tools.audit.connection import Shortfall
from acp_turn_tools.audit.faults import shown
from acp_turn_tools.audit.judge import Judge
from acp_turn_tools.audit.turn import Spot, WireTurn
from acp_turn_tools.diagrams.sequence import Sequence
from acp_turn_tools.findings import Finding, Severity
from acp_turn_tools.terminal import one_line
from acp_turn_tools.traces.logs import Log

LEVELS: tuple[Severity, ...] = get_args(Severity)
BATCH = 200  # rows, since each call to the database or the terminal has a cost

_encode_strictly = json.JSONEncoder(allow_nan=False, check_circular=False).encode

SHORTFALLS: dict[Shortfall, str] = {
    "client_only": "the log holds the client's side alone, so it shows no answers",
    "agent_only": "the log holds the agent's side alone, so it shows no prompts or cancels",
    "not_interleaved": (
        "the client's frames stand ahead of the agent's, so nothing is concluded from their order"
    ),
    "mixed": "the log seems to mix connections, so no finding is certain from there on; split it",
    "no_version": "no frame shows the version of ACP, so what only v1 forbids is unclear",
}


class LogReport:
    """Turns end out of order and a log can hold millions, so they wait in a temporary database."""

    def __init__(
        self, name: str, *, as_json: bool, draws: bool = False, turn_to_draw: int | None = None
    ) -> None:
        self.name = name
        self.turns = 0
        self.levels: Counter[Severity] = Counter()
        self._as_json = as_json
        self._wanted = turn_to_draw
        self._drawn: tuple[tuple[int, int], WireTurn] | None = None
        self._judge = Judge(self._add_turn, self._add_finding, timelines=draws)
        self._rows = sqlite3.connect("")
        self._rows.execute("CREATE TABLE rows (kind, position, text)")
        self._unsaved: list[tuple[str, int, str]] = []

    def read(self, file: IO[str], *, at_agent: bool | None = None) -> None:
        self._log = Log(file)
        self._log.feed_to(self._judge, at_agent=at_agent)
        self._judge.finish()
        self._save()

    def close(self) -> None:
        self._rows.close()

    def write(self, out: TextIO) -> None:
        (self._write_json if self._as_json else self._write_text)(out)

    def _write_json(self, out: TextIO) -> None:
        head = {
            "file": self.name,
            "frames": self._judge.frames,
            "skipped": self._log.skipped.count,
            "first_skipped_line": self._log.skipped.first_line,
            "repeats": self._log.repeats.count,
            "notes": [*self._notes()],
        }
        out.write(json.dumps(head)[:-1])
        for kind in ("turns", "findings"):
            out.write(f', "{kind}": [')
            for number, rows in enumerate(self._in_order(kind)):
                out.write((", " if number else "") + ", ".join(rows))
            out.write("]")
        out.write("}\n")

    def _write_text(self, out: TextIO) -> None:
        out.write(f"{one_line(self.name)}\n")
        for kind in ("turns", "findings"):
            for rows in self._in_order(kind):
                out.write("  " + "\n".join(rows).replace("\n", "\n  ") + "\n")
        out.writelines(f"  note: {note}\n" for note in self._notes())
        skipped = self._log.skipped.count
        caveat = f", in what could be read ({_count(skipped, 'record')} skipped)" if skipped else ""
        violations, warnings, unclear = (self.levels[level] for level in LEVELS)
        out.write(
            f"  {_count(self._judge.frames, 'frame')}, {_count(self.turns, 'turn')}: "
            f"{_count(violations, 'violation')}, {_count(warnings, 'warning')}, {unclear} unclear"
            f"{caveat}\n"
        )

    def _notes(self) -> Iterator[str]:
        """What limits the verdicts."""
        log = self._log
        tallies = (
            (log.skipped, "skipped {}, from line {} on: " + "; ".join(log.causes), "record"),
            (log.repeats, "set aside {}, from line {} on", "repeated frame"),
            (
                log.seams,
                "the clock goes back in {}, from line {} on; frames may be missing",
                "place",
            ),
        )
        for tally, sentence, noun in tallies:
            if tally.count:
                yield sentence.format(_count(tally.count, noun), tally.first_line)
        yield from (note for kind, note in SHORTFALLS.items() if kind in self._judge.shortfalls)

    def diagram(self) -> Sequence | None:
        """The turn that was asked for, else the first of those with the gravest finding."""
        turn = self._drawn[1] if self._drawn else None
        return turn.timeline.sequence() if turn and turn.timeline else None

    def _in_order(self, kind: str) -> Iterator[list[str]]:
        query = "SELECT text FROM rows WHERE kind = ? ORDER BY position, rowid"
        cursor = self._rows.execute(query, (kind,))
        while rows := cursor.fetchmany(BATCH):
            yield [text for (text,) in rows]

    def _add_turn(self, turn: WireTurn) -> None:
        self.turns += 1
        facts = turn.as_json()
        if turn.timeline:
            turn.timeline.title = _describe(facts)
        text = _as_json(facts) if self._as_json else one_line(_describe(facts))
        self._add("turns", turn.number, text)
        self._consider(turn, len(LEVELS))

    def _add_finding(self, finding: Finding, spot: Spot, turn: WireTurn | None) -> None:
        self.levels[finding.level] += 1
        if self._as_json:
            place = {"turn": turn and turn.number, "frame": spot.frame, "line": spot.line}
            text = json.dumps(finding.as_json() | place)
        else:
            text = f"turn {turn.number}, {finding}" if turn else str(finding)
        self._add("findings", spot.frame, text)
        if turn:
            self._consider(turn, LEVELS.index(finding.level))

    def _add(self, kind: str, position: int, text: str) -> None:
        self._unsaved.append((kind, position, text))
        if len(self._unsaved) >= BATCH:
            self._save()

    def _save(self) -> None:
        self._rows.executemany("INSERT INTO rows VALUES (?, ?, ?)", self._unsaved)
        self._unsaved.clear()

    def _consider(self, turn: WireTurn, mildness: int) -> None:
        rank = (mildness, turn.number)
        if self._wanted in (None, turn.number) and (not self._drawn or rank < self._drawn[0]):
            self._drawn = (rank, turn)


def _as_json(turn: dict[str, Any]) -> str:
    if error := turn["error"]:
        error["message"] = Redactor().text(error["message"])
    try:
        return _encode_strictly(turn)
    except ValueError:  # Python reads NaN and Infinity, which JSON lacks, so they become strings.
        return json.dumps(json.loads(json.dumps(turn), parse_constant=str))


def _describe(turn: dict[str, Any]) -> str:
    verdict = " or ".join(turn["possible_verdicts"]) or turn["verdict"]
    if turn["stop_condition"]:
        verdict += f" ({turn['stop_condition']})"
    if turn["frames_missing"]:
        verdict += ", unless a missing frame says otherwise"
    if error := turn["error"]:
        answer = f"error {error['code']}"
    else:
        answer = f"answer {shown(turn['stop_reason'])}" if turn["answered"] else "no answer"
    if turn["cancel_to_answer_s"] is not None:
        answer += f" {turn['cancel_to_answer_s']:.3f} s after the cancel"
    usage = turn["usage"] or {}
    counts = ", ".join(f"{n} {name.removesuffix('_tokens')}" for name, n in usage.items())
    parts = [verdict, answer, f"tokens {counts}" if usage else "usage unavailable"]
    if other := turn["shares_ending_with"]:
        parts[-1] = f"ended with turn {other}, where any usage is counted"
    if turn["started_by_agent"]:
        parts.append("started by the agent")
    elif not turn["prompt_seen"]:
        parts.append("prompt not in the log")
    session = f", session {turn['session'][:40]}" if turn["session"] else ""
    return f"turn {turn['turn']} ({turn['place']}{session}): {'; '.join(parts)}"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
