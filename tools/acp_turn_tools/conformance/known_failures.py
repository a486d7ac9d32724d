"""The known-failures file: a case a line, then any rules that it may break, then a `#` comment."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from acp_turn_model.language.rules import require
from acp_turn_model.protocols import register
from acp_turn_tools.conformance.results import PASSING, CaseResult
from acp_turn_tools.terminal import BadInput, file_errors

# For each case, the rules that it is known to break. An empty set excuses any failure but a crash.
KnownFailures = dict[str, set[str]]

LARGEST_BYTES = 2**20


def read(path: Path, cases: Collection[str], protocol: int) -> KnownFailures:
    with file_errors(), path.open("rb") as file:
        content = file.read(LARGEST_BYTES + 1)
    if len(content) > LARGEST_BYTES:
        raise BadInput(f"{path} is too large: the limit is {LARGEST_BYTES >> 20} MiB")
    text = content.decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise BadInput(f"{path} is not UTF-8 text")
    known: KnownFailures = {}
    for number, line in enumerate(text.splitlines(), start=1):
        if words := line.partition("#")[0].split():
            case, *rules = words
            try:
                require("case", case, cases)
                for rule in rules:
                    require("rule", rule, register(protocol))
            except ValueError as error:
                raise BadInput(f"{path}, line {number}: {error}") from error
            known.setdefault(case, set()).update(rules)
    return known


def apply(known: KnownFailures, result: CaseResult, broken: set[str]) -> CaseResult:
    """Excuse a listed failure, and turn a listed pass into a failure of the run."""
    if result.name not in known:
        return result
    if result.status in PASSING:
        note = "It passes now: take it out of the known failures."
        return replace(result, status="unexpected_pass", note=note)
    if result.status != "failed":
        return result
    if (excused := known[result.name]) and broken != excused:
        note = f"It is listed as breaking exactly {', '.join(sorted(excused))}. {result.note}"
        return replace(result, note=note.strip())
    if result.died and not excused:
        note = f"A name alone does not excuse a crash; add {', '.join(sorted(broken))} behind it."
        return replace(result, note=f"{note} {result.note}".strip())
    return replace(result, status="known_failure")
