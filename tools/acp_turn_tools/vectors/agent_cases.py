"""Turns an agent script into a case, by running it on the timed model."""

from collections.abc import Iterable, Mapping, Sequence

from acp_turn_model.timed import script
from acp_turn_model.timed.agent import TimedAgent
from acp_turn_model.timed.agent_script import AgentInput, SetUp
from acp_turn_tools.vectors.agent_schema import AgentCase, AgentExpectation, AgentFeature, Limit
from acp_turn_tools.vectors.grounds import among, expected_frames

SILENCE = (
    "A-late-update", "A-stale-update", "A-abandoned-*", "A-idle-cancel*", "A-cancel-again",
    "P-agent-stray-cancel", "P-framing", "P-agent-exits", "ACP-answer", "ACP-respond", "A-abandon",
    "P-agent-token-usage",
)  # fmt: skip


def agent_case(
    name: str,
    inputs: Sequence[AgentInput],
    *,
    limits: Mapping[Limit, int],
    set_up: SetUp = "plain",
    refutes: Iterable[str] = (),
) -> AgentCase:
    model = TimedAgent(limits={str(name): limit for name, limit in limits.items()}, set_up=set_up)
    for step in inputs:
        model.apply(step)
    kinds = {step.do for step in inputs}
    writes = {step.mode for step in inputs if isinstance(step, script.Writes)}
    lines = [line for step in inputs if isinstance(step, script.Receive) for line in step.frames]
    methods = [line.get("method") for line in lines if isinstance(line, dict)]
    needs: dict[AgentFeature, bool] = {
        "several_turns": len(model.turns) > 1,
        "permissions": "ask" in kinds,
        "limits": bool(limits),
        "children": "delegate" in kinds,
        "cancel_request": "$/cancel_request" in methods,
        "write_failure": "fail" in writes,
        "write_stall": "stall" in writes,
        "close": "session/close" in methods,
        "stuck_engine": "A-abandon" in model.used,
        "withdrawal": "A-withdraw" in model.used,
        "token_usage": set_up == "token_usage",
        "no_set_up": set_up == "none",
    }
    expectation = AgentExpectation(
        frames=expected_frames(model),
        no_more_frames_rests_on=among(model.used, SILENCE),
        engines=model.view()["engines"],
    )
    return AgentCase(
        name=name,
        covers=sorted(set(model.used)),
        refutes=list(refutes),
        features=[feature for feature, is_needed in needs.items() if is_needed],
        limits=dict(limits),
        set_up=set_up,
        inputs=list(inputs),
        allowed=[expectation],
    )
