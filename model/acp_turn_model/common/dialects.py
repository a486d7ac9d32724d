"""What widely used agents say in `_meta` about a turn, where ACP's own fields do not say it.

The reference and the timed model both read this table, and SPEC.md prints it. To add a dialect,
add a row.
"""

from typing import Literal, NamedTuple

from acp_turn_model.common.vocabulary import Cause


class Dialect(NamedTuple):
    seen_in: str  # each agent with its version
    carrier: Literal["update", "answer"]  # whose `_meta` holds it
    path: tuple[str, ...]  # the keys that lead to it from there
    value: str | None  # the string that names the cause; a usage has none
    means: Cause | Literal["usage"]


DIALECTS = (
    Dialect(
        seen_in="codex-acp 2.14.1",
        carrier="update",
        path=("codex", "threadStatus", "type"),
        value="systemError",
        means="error",
    ),
    Dialect(
        seen_in="codex-acp 2.14.1, claude-agent-acp 0.117.1",
        carrier="answer",
        path=("jetbrains", "air", "sessionFailure", "severity"),
        value="error",
        means="error",
    ),
    Dialect(
        seen_in="qwen-code 0.24.4",
        carrier="update",
        path=("usage",),
        value=None,
        means="usage",
    ),
)
