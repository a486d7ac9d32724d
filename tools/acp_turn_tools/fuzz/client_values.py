"""What an agent may send a client, well formed or not."""

from hypothesis import strategies as st

from acp_turn_model.common.dialects import DIALECTS
from acp_turn_model.common.vocabulary import HOUSEKEEPING_UPDATES, LARGEST_COUNT, REQUEST_CANCELLED
from acp_turn_model.timed import frames as f
from acp_turn_model.timed.evidence import COUNTS, STOP_REASONS
from acp_turn_model.timed.script import Json
from acp_turn_tools.fuzz.values import (
    BAD_LINES,
    CAUSES,
    JUNK,
    TOOL_UPDATES,
    WIDE_TEXTS,
    Values,
    damaged,
    one_of,
    opaque,
    raw,
)

USAGES = one_of(
    f.usage(100, 20),
    {key: number for number, key in enumerate(COUNTS.values())},
    {"totalTokens": 7, "inputTokens": None},
    {"totalTokens": 120.0},
    {"inputTokens": 3, "outputTokens": 0},
    {"totalTokens": 0},
    {"totalTokens": 7, "outputTokens": -1},
    {"totalTokens": 7, "inputTokens": 1.5},
    {"totalTokens": 7, "inputTokens": LARGEST_COUNT + 1},
    {"totalTokens": True},
    {"totalTokens": "7"},
    {},
    "plenty",
)
IN_DIALECTS = st.one_of(
    [
        st.builds(f.in_dialect, st.just(dialect), values)
        for dialect in DIALECTS
        for values in [one_of(dialect.value, dialect.value, "fine", 3) if dialect.value else USAGES]
    ]
)
COSTS = one_of(
    *({"amount": amount, "currency": "USD"} for amount in (0.5, 0, 2, True, "1")),
    {"amount": 1, "currency": 1},
)
WELL_FORMED_UPDATES = st.one_of(
    one_of(
        f.say("a"),
        f.say(" b\n"),
        f.say("\ud83d"),
        f.say("\ude00"),
        f.update("agent_thought_chunk", content=f.text("hmm")),
        f.update("user_message_chunk", content=f.text("mine")),
        f.update("agent_message_chunk", content={"type": "image", "data": "", "text": "no"}),
        f.update("plan", entries=[]),
        f.update("_example/news", toolCallId="t1", usage=f.usage(1, 1)),
    ),
    TOOL_UPDATES,
    IN_DIALECTS.map(lambda meta: f.update("agent_message_chunk", content=f.text(""), _meta=meta)),
    COSTS.map(lambda cost: f.update("usage_update", used=9, size=99, cost=cost)),
    USAGES.map(lambda usage: f.update("token_usage", usage=usage)),
    one_of(*(f.update(kind, used=9, size=99) for kind in sorted(HOUSEKEEPING_UPDATES))),
)
WIDE_UPDATES = WIDE_TEXTS.map(lambda text: raw(f.say(text)))
UPDATES = opaque(WELL_FORMED_UPDATES | damaged(WELL_FORMED_UPDATES))
NOISE = st.one_of(
    BAD_LINES,
    WIDE_UPDATES,
    one_of(
        f.say("b", "session-2"),
        f.update("token_usage", "session-2", usage=f.usage(5, 5)),
        f.notification("_example/ping"),
        f.say("c") | {"method": "_example/update"},
        f.say("d") | {"id": "an update with an id is a request"},
        f.notification("session/request_permission"),
        f.cancel(),
        f.cancel_request("unknown"),
        f.result("unknown", stopReason="end_turn"),
        {"jsonrpc": "2.0", "id": None, "error": {"code": -32700, "message": "Parse error"}},
    ),
)


def _snapshots(causes: list[str]) -> Json:
    """The keys are in no sorted order."""
    return {key: {"last_stop_reason": cause} for key, cause in zip("mza", causes, strict=False)}


def _bodies(usages: Values) -> Values:
    causes = CAUSES | one_of("bored", "")
    snapshots = causes.map(f.snapshot) | st.lists(causes, min_size=1, max_size=3).map(_snapshots)
    both = st.builds(dict.__or__, snapshots, IN_DIALECTS)
    return st.fixed_dictionaries(
        {}, optional={"usage": usages, "_meta": snapshots | IN_DIALECTS | both}
    )


# The largest count is not among the updates, since not every language holds a sum above it.
BODIES = _bodies(USAGES | st.just({"totalTokens": LARGEST_COUNT}))
RESULTS = st.builds(
    lambda reason, body: {"result": {"stopReason": reason, **body}},
    one_of("end_turn", *STOP_REASONS, "out_of_credit", "error", None),
    BODIES,
)
ERRORS = st.builds(
    lambda code, body: {"error": {"code": code, "message": "No.", "data": body}},
    one_of(f.INTERNAL_ERROR, REQUEST_CANCELLED, float(REQUEST_CANCELLED), str(REQUEST_CANCELLED)),
    BODIES,
)
# The members of a response, but for its id.
ANSWERS = opaque(
    st.one_of(
        RESULTS,
        ERRORS,
        damaged(RESULTS | ERRORS),
        st.builds(lambda result, error: result | {"error": error}, RESULTS, JUNK),
    )
)
OPTIONS = one_of(
    ("allow_once", "reject_once"),
    ("allow_once", "reject_always", "reject_once", "reject_once"),
    ("allow_once", "reject_always"),
    ("allow_once",),
    (),
)
