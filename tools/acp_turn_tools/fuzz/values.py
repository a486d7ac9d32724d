"""The strategies that both machines draw from."""

import json
from collections.abc import Iterator
from copy import deepcopy
from typing import Any, get_args

from hypothesis import strategies as st

from acp_turn_model.common.vocabulary import Cause
from acp_turn_model.timed import frames as f
from acp_turn_model.timed.script import Json

Values = st.SearchStrategy[Any]
MISSING = object()


def one_of(*values: Any) -> Values:
    return st.sampled_from(values)


def opaque(values: Values) -> Values:
    """The same values. Hypothesis prints a machine's strategies at each step, so length is slow."""

    @st.composite
    def value(draw: st.DrawFn) -> Any:
        return draw(values)

    return value()


CAUSES = one_of(*get_args(Cause))
WRITE_MODES = one_of("stall", "flow", "fail", "finish_one", "fail_one")
AGES = one_of(0, 0, 1, 2)  # how many turns back
SESSIONS = one_of(f.SESSION, f.SESSION, f.SESSION, "session-2")
JUNK_VALUES: tuple[Any, ...] = (None, True, 0, 1.5, "", "odd", [], [None], {}, [{"type": 1}])
JUNK = one_of(*JUNK_VALUES)
BAD_LINES = one_of(
    "", " ", "a log line", "{", "null", "[]", "7", '{"jsonrpc": "2.0"}', json.dumps([f.say("a")]),
    '{"id": "bare", "method": "_example/unknown"}',
    '\ufeff{"jsonrpc": "2.0", "id": "marked", "method": "_example/unknown"}\r',
)  # fmt: skip

# Characters of two to four bytes, and those that only some libraries take for a line break.
WIDE_TEXTS = one_of("\u00e9", "\u20ac\U0001f600", "a\u2028b\u0085", "\ufeff")
# In latin-1: a byte that UTF-8 never has, a cut character, an overlong one, and an encoded half.
BAD_BYTES = one_of("a\xffb", "\xe2\x82", "\xc0\xaf", "\xed\xa0\x80")

TOOL_UPDATES = one_of(
    *(
        make(id, **members)
        for members in (
            {},
            {"kind": "read"},
            *({"status": status} for status in ("in_progress", "pending", "paused")),
            *({"status": status} for status in ("completed", "failed", "cancelled")),
        )
        for id in ("t1", "t2")
        for make in (f.tool_call, f.tool_update)
    ),
    f.tool_update("t1", title="Renamed", kind="edit"),
    f.tool_update("t1", title="", kind=""),
    f.tool_call("__proto__"),
    f.tool_call("1"),  # JavaScript's objects put such a key first.
)


def damaged(values: Values) -> Values:
    """One of these objects, with one member at any depth left out or made junk."""
    junk = one_of(MISSING, MISSING, *JUNK_VALUES)
    return opaque(st.builds(_damage, values, one_of(*range(60)), junk))


def _damage(value: Json, number: int, junk: object) -> Json:
    value = deepcopy(value)
    choices = list(_places(value))
    holder, key = choices[-1 - number % len(choices)]
    if junk is MISSING:
        del holder[key]
    else:
        holder[key] = junk
    return value


def _places(value: object) -> Iterator[tuple[Any, Any]]:
    """Each object or list in a JSON value with each of its keys, the outer ones first."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])


def raw(frame: Json) -> str:
    """The frame as a line with no escapes but those that JSON requires."""
    return json.dumps(frame, ensure_ascii=False)
