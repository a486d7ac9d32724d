"""ACP v1 as one value: the design that SPEC.md specifies."""

from typing import get_args

from acp_turn_model.common.vocabulary import DEFAULT_CLEANUP_MS, Answer, Cause
from acp_turn_model.common.world import World
from acp_turn_model.common.world.observer import Observer
from acp_turn_model.language.model import LeadsTo, Property
from acp_turn_model.language.nodes import Do, Not, Var
from acp_turn_model.language.spec import Durations, FrameKind, Spec
from acp_turn_model.language.translation import translate
from acp_turn_model.v1.agent import AGENT
from acp_turn_model.v1.clauses import CLAUSES
from acp_turn_model.v1.client import CLIENT
from acp_turn_model.v1.properties import PROPERTIES

_world = translate(World, Observer)
_answer = {"answer": get_args(Answer), "cause": get_args(Cause)}
_turn_ends = LeadsTo(Var("must_end"), Not(Var("must_end")), ("client",))

ACTORS = ("caller", "writer", "agent", "engine", "reader", "tasks", "clock", "user", "link")
FRAMES = {
    "prompt": FrameKind("client", "the prompt", "prompt"),
    "cancel": FrameKind("client", "the cancel", "cancel"),
    "permission_answer": FrameKind("client", "a permission answer", None),
    "permission_request": FrameKind("agent", "a permission request", "permission_request"),
    **{
        kind: FrameKind("agent", f"an update ({kind})", "update", {}, {"kind": kind})
        for kind in ("content", "tool_open", "tools_closed", "spend", "occupancy")
    },
    "answer": FrameKind("agent", "the answer {answer}", "answer", _answer, {"usage": "present"}),
    "bare_answer": FrameKind(
        "agent", "the answer {answer}", "answer", _answer, {"usage": "absent"}
    ),
}

INTENDED = Spec(
    name="intended",
    summary="The design that SPEC.md specifies.",
    machines={"client": CLIENT, "agent": AGENT},
    frames=FRAMES,
    variables=_world.variables,
    scratch=frozenset(_world.scratch),
    steps={s.name: s for s in sorted(_world.steps.values(), key=lambda s: ACTORS.index(s.actor))},
    procedures=_world.procedures,
    invariants=(Do("observe"),),
    properties={
        id: Property(text, leads_to=_turn_ends if id == "turn-ends" else None)
        for id, text in PROPERTIES.items()
    },
    clauses=CLAUSES,
    durations=Durations.within(DEFAULT_CLEANUP_MS),
    visible={},
    layout=tuple(
        """turn connected client.link client.state calling sealed stopping_tasks running restarted leftover has_wall must_end armed_ms client.trigger first_trigger cancel_duty client.prompt writing_prompt open_requests unanswered handler_cancelled queue to_agent serving served_before engine heard_cancel requests_made tools_opened tools_open client.tools read_tools to_client.kind to_client.turn client.usage read_usage agent.state agent.cause engine_cause to_client.cause to_client.answer client.cause read_cause client.answer read_answer client.verdict given_verdict client.stop_condition given_condition""".split()
    ),
)
