"""What an agent of v2 may send a client, well formed or not."""

from hypothesis import strategies as st

from acp_turn_model.common.vocabulary import REQUEST_CANCELLED
from acp_turn_model.timed import frames as f
from acp_turn_model.timed import frames_v2 as v2
from acp_turn_model.timed.evidence import STOP_REASONS
from acp_turn_tools.fuzz import client_values as v1
from acp_turn_tools.fuzz.values import JUNK, damaged, one_of, opaque

# The machine puts the id of the latest turn's message in place of this one.
OWN = "own"
MESSAGE_IDS = one_of(OWN, OWN, "u1", "foreign", "", None, 1)

OWN_ECHOES = one_of(
    *(f.update(kind, messageId=OWN) for kind in ("user_message", "user_message_chunk"))
)
ANY_ECHOES = MESSAGE_IDS.map(lambda id: f.update("user_message", messageId=id))
WORKING = one_of(v2.running(), v2.running(), v2.state("requires_action"), v2.state("_thinking"))
UNKNOWN = st.just(v2.state("unknown"))
# Each count differs, so that an outcome shows which idle it came from.
PLAIN_IDLES = st.builds(
    lambda reason, tokens: v2.idle(reason, **({"usage": f.usage(tokens, 1)} if tokens else {})),
    one_of("end_turn", "cancelled", "refusal"),
    one_of(100, 0, 200, 300),
)
IDLES = opaque(
    PLAIN_IDLES
    | st.builds(
        lambda reason, body, error: v2.idle(reason, **body, error=error),
        one_of("error", "error", *STOP_REASONS, "_out_of_credit", None),
        v1.BODIES,
        v1.ERRORS.map(lambda members: members["error"]) | JUNK,
    )
)
MARKS = opaque(st.one_of(WORKING, IDLES, ANY_ECHOES, UNKNOWN, damaged(PLAIN_IDLES | OWN_ECHOES)))

WELL_FORMED_UPDATES = st.one_of(
    one_of(
        *(v2.say(words, id) for words in ("a", "b", "\ud83d", "\ude00") for id in ("a1", "a2")),
        *(v2.restate(id, *words) for words in ("", "cd") for id in ("a1", "a2")),
        f.update("agent_message", messageId="a1", content=None),
        f.update("agent_message", messageId="a2"),
        f.update("agent_thought", messageId="a1", content=[f.text("hmm")]),
    ),
    one_of(
        *(f.tool_update("t1", **{key: None}) for key in ("title", "kind", "status")),
        f.tool_update("t1", title="Run t1", kind="read", status="in_progress"),
        f.tool_update("t1", status="cancelled"),
        *map(v2.tool_content, ("t1", "t2")),
    ),
    one_of(
        f.update("token_usage", usage=f.usage(5, 1)),
        f.update("usage_update", cost={"amount": 0.5, "currency": "USD"}),
        f.update("usage_update", cost=None),
        f.update("usage_update", cumulativeUsage=f.usage(900, 90)),
        f.update("cursor_update"),
        v2.state("idle", "session-2"),
    ),
)
UPDATES = opaque(WELL_FORMED_UPDATES | damaged(WELL_FORMED_UPDATES) | v1.UPDATES.map(v2.restated))

# The updates that a prompt may draw, in their order. With a cancel and a response anywhere among
# them, they give every way in which the two can cross.
COURSES = opaque(
    st.one_of(
        st.tuples(OWN_ECHOES, WORKING, UPDATES, IDLES),
        st.tuples(WORKING, OWN_ECHOES, IDLES),
        st.tuples(WORKING, IDLES),
        st.tuples(WORKING, IDLES, OWN_ECHOES, WORKING, IDLES),
        st.tuples(ANY_ECHOES, WORKING, IDLES, ANY_ECHOES, WORKING, IDLES),
        st.tuples(OWN_ECHOES, IDLES, WORKING, IDLES, IDLES),
        st.tuples(OWN_ECHOES, WORKING, UNKNOWN, IDLES),
        st.tuples(OWN_ECHOES),
        st.tuples(),
    )
)

# The members of a response, but for its id.
ACKS = MESSAGE_IDS.map(lambda id: {"result": {"messageId": id}})
RESPONSES = opaque(
    st.one_of(
        st.just({"result": {"messageId": OWN}}),
        ACKS,
        st.just({"error": {"code": REQUEST_CANCELLED, "message": "Cancelled."}}),
        v1.ANSWERS,
    )
)
