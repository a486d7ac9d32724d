"""The Hypothesis state machine that makes up scripts for the client."""

from hypothesis import strategies as st
from hypothesis.stateful import initialize, precondition, rule

from acp_turn_model.common.dialects import DIALECTS
from acp_turn_model.common.vocabulary import HOUSEKEEPING_UPDATES, REQUEST_CANCELLED
from acp_turn_model.timed import frames as f
from acp_turn_model.timed import script
from acp_turn_model.timed.client import TimedClient
from acp_turn_model.timed.evidence import COUNTS, STOP_REASONS
from acp_turn_tools.lockstep.client_driver import ClientDriver
from acp_turn_tools.lockstep.lockstep import Lockstep
from support.stateful import AGES, CAUSES, TOOL_UPDATES, InLockstep, changed_durations, one_of

# Round numbers, so that deadlines often tie.
DEADLINES = one_of(None, 100, 300, 1000, 3000)
USAGES = one_of(
    f.usage(100, 20),
    {key: number for number, key in enumerate(COUNTS.values())},
    {"totalTokens": 7, "inputTokens": None},
    {"totalTokens": 7, "outputTokens": -1},
    {"totalTokens": True},
    {},
    "plenty",
)
IN_DIALECTS = one_of(*DIALECTS).flatmap(
    lambda dialect: (one_of(dialect.value, "fine", 3) if dialect.value else USAGES).map(
        lambda value: f.in_dialect(dialect, value)
    )
)
COSTS = st.fixed_dictionaries({"amount": one_of(0, 0.5, True, "1"), "currency": one_of("USD", 1)})
UPDATES = st.one_of(
    one_of(
        f.say("a"),
        f.say("\ud83d"),
        f.say("\ude00"),
        f.update("agent_thought_chunk", content=f.text("hmm")),
        f.update("agent_message_chunk", content={"type": "image", "data": "", "text": "no"}),
        f.update("plan", entries=[]),
    ),
    TOOL_UPDATES,
    IN_DIALECTS.map(lambda meta: f.update("agent_message_chunk", content=f.text(""), _meta=meta)),
    COSTS.map(lambda cost: f.update("usage_update", used=9, size=99, cost=cost)),
    USAGES.map(lambda usage: f.update("token_usage", usage=usage)),
    one_of(*(f.update(kind, used=9, size=99) for kind in sorted(HOUSEKEEPING_UPDATES))),
)
NOISE = one_of("a log line", f.say("b", "session-2"), f.notification("_example/ping"))
BODIES = st.fixed_dictionaries(
    {},
    optional={"usage": USAGES, "_meta": (CAUSES | st.just("bored")).map(f.snapshot) | IN_DIALECTS},
)
ANSWERS = st.one_of(
    st.builds(
        lambda reason, body: {"result": {"stopReason": reason, **body}},
        one_of(*STOP_REASONS, "out_of_credit", None),
        BODIES,
    ),
    st.builds(
        lambda code, body: {"error": {"code": code, "message": "No.", "data": body}},
        one_of(f.INTERNAL_ERROR, REQUEST_CANCELLED),
        BODIES,
    ),
)
OPTIONS = one_of(
    ("allow_once", "reject_once"),
    ("allow_once", "reject_always", "reject_once", "reject_once"),
    ("allow_once", "reject_always"),
    ("allow_once",),
)


class ClientMachine(InLockstep):
    requests = 0

    @initialize(permission_handler=one_of(True, True, False))
    def connect(self, permission_handler):
        self.lockstep = Lockstep(
            TimedClient(
                self.design.client,
                changed_durations(self.design),
                permission_handler=permission_handler,
            ),
            ClientDriver(self.backend, permission_handler=permission_handler),
        )

    def turn(self, age):
        return list(self.model.turns)[-1 - age :][0]

    def answer(self, age, members):
        """No agent knows the id of a prompt that never reached it."""
        id = f.prompt_id(self.turn(age))
        return {"jsonrpc": "2.0", "id": id if id in self.model.prompted else "unknown", **members}

    def new_id(self):
        self.requests += 1
        return self.requests - 1 if self.requests % 2 else f"request-{self.requests}"

    @rule(
        wall=DEADLINES,
        idle=DEADLINES,
        cleanup=one_of(5000, 1000, 500, 100),
        on_update=one_of("absent", "returns", "raises", "blocks", "resists"),
    )
    def submit(self, **options):
        self.do(script.Submit, **options)

    @rule(frames=st.lists(UPDATES | NOISE, min_size=1, max_size=3))
    def send_updates(self, frames):
        self.do(script.Receive, tuple(frames))

    @rule(kinds=OPTIONS)
    def ask_permission(self, kinds):
        self.do(script.Receive, (f.permission_request(self.new_id(), kinds),))

    @precondition(lambda self: self.model.handlers)
    @rule(index=one_of(0, -1))
    def withdraw_request(self, index):
        self.do(script.Receive, (f.cancel_request(list(self.model.handlers)[index]),))

    @rule(session=one_of(f.SESSION, "session-2"))
    def send_unknown_request(self, session):
        self.do(script.Receive, (f.request(self.new_id(), "_example/unknown", session),))

    @precondition(lambda self: self.model.turns)
    @rule(age=AGES, members=ANSWERS, behind=st.lists(UPDATES, max_size=1))
    def send_answer(self, age, members, behind):
        self.do(script.Receive, (self.answer(age, members), *behind))

    @precondition(lambda self: self.model.deadlines())
    @rule(late=one_of(0, 1, 5000), frame=ANSWERS | UPDATES)
    def stall_the_loop_past_a_deadline(self, late, frame):
        frame = frame if "method" in frame else self.answer(0, frame)
        due = self.model.deadlines()[0][0]
        self.do_step(script.Receive(due + late, (frame,), stalled=True))

    @precondition(lambda self: self.model.turns)
    @rule(age=AGES)
    def cancel(self, age):
        self.do(script.Cancel, self.turn(age))

    @precondition(lambda self: self.model.machine.state not in ("ready", "done"))
    @rule()
    def abort(self):
        self.do(script.Abort)

    @precondition(lambda self: self.model.handlers)
    @rule(index=one_of(0, -1), choice=one_of("allow_once-1", None, "resist"))
    def act_as_handler(self, index, choice):
        request = list(self.model.handlers)[index]
        if choice == "resist":
            self.do(script.Resist, request)
        else:
            self.do(script.Decide, request, choice)

    @precondition(lambda self: any(turn.in_callback for turn in self.model.turns.values()))
    @rule(age=AGES, once=st.booleans())
    def release_callback(self, age, once):
        self.do(script.Release, self.turn(age), once)

    @rule(ms=one_of(1, 50, 100, 200, 1000))
    def wait(self, ms):
        self.do_step(script.Wait(self.model.now + ms))

    @precondition(lambda self: self.model.deadlines())
    @rule(offset=one_of(0, -1, 1))
    def wait_for_a_deadline(self, offset):
        self.do_step(script.Wait(self.model.deadlines()[0][0] + offset))
