"""Turns an agent script into a case, by running it on the timed model."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Literal

from acp_turn_model.common.caps import Caps
from acp_turn_model.timed import script
from acp_turn_model.timed.agent_script import AgentInput, SetUp
from acp_turn_model.timed.versions import AGENTS, agreed
from acp_turn_tools.vectors import shown
from acp_turn_tools.vectors.agent_schema import AgentCase, AgentExpectation, AgentFeature, Limit
from acp_turn_tools.vectors.grounds import among, expected_frames
from acp_turn_tools.vectors.schema import version_features

SILENCE = (
    "A-late-update", "A-stale-update", "A-abandoned-*", "A-idle-cancel*", "A-cancel-again",
    "P-agent-stray-cancel", "P-framing", "P-agent-exits", "ACP-answer", "ACP-respond", "A-abandon",
    "P-agent-token-usage", "A-hold", "ACP-idle", "ACP-no-batch",
)  # fmt: skip


def agent_case(
    name: str,
    inputs: Sequence[AgentInput],
    *,
    limits: Mapping[Limit, int],
    set_up: SetUp = "plain",
    caps: Caps | None = None,
    protocol: Literal[1, 2] = 1,
    falls_back: bool = False,
    refutes: Iterable[str] = (),
) -> AgentCase:
    model = AGENTS[agreed(protocol, falls_back)](
        limits={str(name): limit for name, limit in limits.items()}, set_up=set_up, caps=caps
    )
    for step in inputs:
        model.apply(step)
    expectation = AgentExpectation(
        frames=expected_frames(model),
        no_more_frames_rests_on=among(model.used, SILENCE),
        engines=model.view()["engines"],
    )
    return AgentCase(
        name=name,
        covers=sorted({*model.used, *shown.AGENT[protocol].get(name, "").split()}),
        refutes=list(refutes),
        features=[
            *version_features(protocol, falls_back),
            *features_of(inputs, model.used, limits, set_up, caps),
        ],
        protocol=protocol,
        falls_back=falls_back,
        caps=dict(caps or {}),
        limits=dict(limits),
        set_up=set_up,
        inputs=list(inputs),
        allowed=[expectation],
    )


def features_of(
    inputs: Sequence[AgentInput],
    covers: list[str],
    limits: Mapping[Limit, int],
    set_up: SetUp,
    caps: Caps | None = None,
) -> list[AgentFeature]:
    kinds = {step.do for step in inputs}
    writes = {step.mode for step in inputs if isinstance(step, script.Writes)}
    reads = [step for step in inputs if isinstance(step, script.Receive)]
    methods = [each.get("method") for step in reads for each in step.frames if type(each) is dict]
    needs: dict[AgentFeature, bool] = {
        "several_turns": covers.count("A-prompt") > 1,
        "permissions": "ask" in kinds,
        "limits": bool(limits),
        "children": "delegate" in kinds,
        "cancel_request": "$/cancel_request" in methods,
        "write_failure": "fail" in writes,
        "write_stall": "stall" in writes,
        "close": "session/close" in methods,
        "stuck_engine": "A-abandon" in covers,
        "withdrawal": "A-withdraw" in covers,
        "token_usage": set_up == "token_usage" or "P-agent-token-usage" in covers,
        "no_set_up": set_up == "none",
        "split_frames": any(step.held for step in reads),
        "bad_bytes": any(step.encoding != "utf-8" for step in reads),
        "caps": bool(caps),
    }
    return [feature for feature, is_needed in needs.items() if is_needed]
