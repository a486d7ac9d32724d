"""Makes a script of the agent's part of an untimed run."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import cast

from acp_turn_model.common.vocabulary import AGENT_GRACE_MS, Cause
from acp_turn_model.language.interpreter import Moment
from acp_turn_model.language.spec import Spec
from acp_turn_model.timed import agent_script, frames, frames_v2, script
from acp_turn_model.timed.agent import TimedAgent
from acp_turn_model.timed.agent_script import AgentInput
from acp_turn_model.timed.agent_v2 import TimedAgentV2
from acp_turn_model.timed.machine import NoRule
from acp_turn_model.timed.versions import AGENTS
from acp_turn_model.v1.agent import RESTING
from acp_turn_tools.lockstep.client_story import GAP_MS, updates_for


def timed_agent(design: Spec) -> TimedAgent:
    return AGENTS[design.protocol](design.agent)


def agent_scripts(design: Spec, moments: Sequence[Moment]) -> Iterator[list[AgentInput]]:
    """Ways to play the run, as for the client. The second holds each answer until its flush."""
    for holds_answers in (False, True):
        model, inputs = timed_agent(design), list[AgentInput]()
        with suppress(NoRule):
            for moment in moments:
                for step in _inputs(moment, model, _next(inputs), holds_answers):
                    inputs.append(step)
                    model.apply(step)
        if model.engine_runs:
            inputs.append(agent_script.Stop(_next(inputs), "done"))
        if model.write_mode == "stall":
            inputs.append(script.Writes(_next(inputs), "flow"))
        yield inputs


def foreign_step(moments: Sequence[Moment]) -> tuple[int, str] | None:
    """The first step that v2 allows and our agent never takes, with what ours does instead."""
    for index, moment in enumerate(moments):
        before = moments[index - 1].after if index else {}
        for firing in (each for each in moment.firings if each.table == "agent"):
            is_free = firing.state in RESTING
            if firing.event == "own_work":
                return index, "starts work only as it inserts a prompt"
            if firing.event == "insertion" and not (is_free and firing.fields["work"] == "now"):
                return index, "inserts a prompt only when it is free, and works on it at once"
            if (
                firing.event in ("cancel", "cancel_request", "resume")
                and is_free
                and before.get("holding")
            ):
                return index, "would have inserted the prompt already, since the session is free"
            if firing.event == "resume" and before.get("agent.close_request") == "answered":
                return index, "stores no session, and so cannot resume one that is closed"
    return None


def _next(inputs: Sequence[AgentInput]) -> int:
    return inputs[-1].at + GAP_MS if inputs else 0


def _inputs(moment: Moment, model: TimedAgent, at: int, holds_answers: bool) -> list[AgentInput]:
    turn = len(model.turns)
    prompts = [rule for rule in model.machine.fired if rule.event == "prompt"]
    held = [each.request["id"] for each in model.held] if isinstance(model, TimedAgentV2) else []
    cancellable = [*held, *(each.request_id for each in model.turns[-1:])]
    open_tools = model.turn.open_tools if turn else []
    requests = list(model.turn.requests) if turn else []

    def emit(kind: str, turn: int = turn) -> list[AgentInput]:
        frame = updates_for(kind, open_tools)[0]
        frame = frames_v2.restated(frame) if model.protocol == 2 else frame
        return [agent_script.Emit(at, turn, frame["params"]["update"])]

    match moment.step.procedure, moment.step.arguments, moment.frame and moment.frame.kind:
        case ("agent_reads", _, "prompt") | ("stranger_prompts", _, _):
            return [script.Receive(at, (frames.prompt(len(prompts) + 1),))]
        case ("agent_reads", _, "cancel") | ("stranger_cancels", _, _):
            return [script.Receive(at, (frames.cancel(),))]
        case "agent_reads", _, "permission_answer" if requests:
            return [script.Receive(at, (frames.permission_answer(requests[0], None),))]
        case "stranger_cancels_request", _, _ if cancellable:
            return [script.Receive(at, (frames.cancel_request(cancellable[0]),))]
        case "resume_session", _, _:
            return [script.Receive(at, (frames_v2.resume("resume"),))]
        case "close_session", _, _:
            return [script.Receive(at, (frames.close("close"),))]
        case "client_output_ends", _, _:
            return [script.EndOutput(at)]
        case "give_up_request", _, _ if requests:
            return [agent_script.GiveUp(at, requests[0])]
        case "agent_grace_expires", _, _:
            return [script.Wait(at + AGENT_GRACE_MS)]
        case "abandoned_engine_stops", _, _:
            return [agent_script.Stop(at, "cancelled")]
        case "update", [kind], _:
            return emit(kind)
        case "open_tool", _, _:
            return emit("tool_open")
        case "report_progress", _, _ if open_tools:
            return [
                agent_script.Emit(at, turn, frames.tool_update(open_tools[0])["params"]["update"])
            ]
        case "close_tool", _, _:
            return emit("tools_closed")
        case "late_update", _, _:
            return emit("content")
        case "stale_update", _, _:
            return emit("content", turn - 1)
        case "ask", _, _:
            return [agent_script.Ask(at, turn)]
        case "engine_stops", [cause], _:
            hold = [script.Writes(at, "stall"), *emit("content")] if holds_answers else []
            return [*hold, agent_script.Stop(at, cast(Cause, cause))]
        case "flush", _, _ if holds_answers:
            return [script.Writes(at, "flow")]
    return []
