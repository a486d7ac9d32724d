"""Turns a client script into a case, by running it on the timed model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from math import inf
from typing import Any, get_args

from acp_turn_model.common.caps import Caps
from acp_turn_model.timed import script
from acp_turn_model.timed.client import TimedClient
from acp_turn_model.timed.script import ClientInput
from acp_turn_model.v2.client import CLIENT
from acp_turn_tools.lockstep.client_story import run_out
from acp_turn_tools.vectors import shown
from acp_turn_tools.vectors.grounds import among, expected_frames
from acp_turn_tools.vectors.provenance import BEGINNING, Provenance, provenance
from acp_turn_tools.vectors.schema import (
    ClientCase,
    ClientExpectation,
    ClientFeature,
    ExpectedTurn,
    version_features,
)

WIDE_GAP_MS = 400

# These come from the table of v2, which has all of v1's rules too.
ANSWERING = [r.id for r in CLIENT.rules if any(o.startswith("raise_answer") for o in r.outputs)]
SEALING = [rule.id for rule in CLIENT.rules if "seal" in rule.outputs]
ODD_VALUES = ("P-surrogate", "P-cause-order", "P-error-not-object", "P-error-message")
SILENCE = (
    "C-fence", "C-busy", "C-closed", "C-stale-trigger", "C-later-trigger", "C-late-decision",
    "C-late-withdrawal", "C-keep-back", *SEALING,
)  # fmt: skip


def client_case(
    name: str, inputs: Sequence[ClientInput], *, refutes: Iterable[str] = (), **options: Any
) -> ClientCase:
    """`options` are those of a case: `permission_handler`, `caps`, `protocol` and `falls_back`."""

    def run(steps: Sequence[ClientInput]) -> Provenance:
        return provenance(steps, **options)

    inputs = run_out(inputs, **options)
    runs, is_close = [run(inputs)], False
    for index, step in enumerate(inputs):
        if isinstance(step, script.Wait):
            continue
        before = run(inputs[:index])
        is_close |= _next_timer(before, step.at - WIDE_GAP_MS) < step.at + WIDE_GAP_MS
        if isinstance(step, script.Receive) and _next_timer(before, step.at - 1) == step.at:
            runs.append(run([*inputs[:index], replace(step, stalled=True), *inputs[index + 1 :]]))
    sentences = shown.CLIENT[options.get("protocol", 1)].get(name, "").split()
    case = _case(name, inputs, runs, options, sentences)
    is_close |= bool(among(case.covers, ["P-tie-*"])) or any(map(_has_short_grace, inputs))
    return case.model_copy(update={"refutes": list(refutes), "exact_timing": is_close})


def case_without_races(name: str, inputs: Sequence[ClientInput], **options: Any) -> ClientCase:
    """One run of the model is enough if every timer is far from every input, and none is left."""
    return _case(name, inputs, [provenance(inputs, **options)], options)


def _case(
    name: str,
    inputs: Sequence[ClientInput],
    runs: list[Provenance],
    options: script.Json,
    sentences: Iterable[str] = (),
) -> ClientCase:
    covers = sorted({id for each in runs for id in each.used}.union(sentences))
    protocol, falls_back = options.get("protocol", 1), options.get("falls_back", False)
    caps = dict(options.get("caps") or {})
    features = sorted(features_of(inputs, covers, caps), key=get_args(ClientFeature).index)
    return ClientCase(
        name=name,
        covers=covers,
        refutes=[],
        caps=caps,
        protocol=protocol,
        falls_back=falls_back,
        features=[*version_features(protocol, falls_back), *features],
        exact_timing=False,
        permission_handler=runs[0].permission_handler and "C-ask" in covers,
        inputs=list(inputs),
        allowed=[expectation(each) for each in runs],
    )


def _next_timer(model: TimedClient, after: int) -> float:
    model.apply(script.Wait(max(model.now, after)))
    return min((due for due, _, _ in model.deadlines()), default=inf)


def _has_short_grace(step: ClientInput) -> bool:
    return isinstance(step, script.Submit) and step.cleanup < 2 * WIDE_GAP_MS


def expectation(model: Provenance) -> ClientExpectation:
    submitting = {rule.id for rule in CLIENT.rules if rule.event == "submit"}
    submissions = [id for id in model.used if id in submitting]
    starts = [index for index, id in enumerate(model.used) if id in BEGINNING]
    spans = (model.used[start:end] for start, end in pairwise([*starts, None]))
    turns = []
    outcomes = zip(submissions, model.view()["outcomes"], strict=True)
    for number, (rule, outcome) in enumerate(outcomes, 1):
        rests_on = {"refused": [rule]}
        if refused := outcome == "refused":
            outcome = None
        else:
            used, outcome = next(spans), dict(outcome)
            # A port need not keep what only labels a tool call, or count for a callback it lacks.
            calls = outcome["tool_calls"]
            outcome["tool_calls"] = [{"id": call["id"], "status": call["status"]} for call in calls]
            if all(turn.on_update == "absent" for turn in model.turns.values()):
                del outcome["undelivered_updates"]
            if "P-cost" not in used:  # The feature `cost` stands for both of these.
                del outcome["cost"], outcome["meta"]
            for key in outcome:
                rests_on[key] = among(used, (model.producer(number, (key,)), *ANSWERING, *SEALING))
        turns.append(ExpectedTurn(refused=refused, outcome=outcome, rests_on=rests_on))
    return ClientExpectation(
        frames=expected_frames(model),
        no_more_frames_rests_on=among(model.used, SILENCE),
        turns=turns,
    )


def _needs_patience(step: ClientInput, covers: list[str]) -> bool:
    return isinstance(step, script.Release) and (step.once or "C-progress" in covers)


def features_of(
    inputs: Sequence[ClientInput], covers: list[str], caps: Caps | None = None
) -> Iterator[ClientFeature]:
    submits = [step for step in inputs if isinstance(step, script.Submit)]
    kinds = {step.do for step in inputs}
    writes = {step.mode for step in inputs if isinstance(step, script.Writes)}
    reads = [step for step in inputs if isinstance(step, script.Receive)]
    needs: dict[ClientFeature, bool] = {
        "wall": any(step.wall for step in submits),
        "idle": any(step.idle for step in submits),
        "user_cancel": "cancel" in kinds,
        "abort": "abort" in kinds,
        "permissions": "C-ask" in covers or "C-late-ask" in covers,
        "several_turns": len(submits) > 1,
        "token_usage": "C-spend" in covers,
        "write_failure": bool(writes & {"fail", "fail_one"}),
        "write_stall": "stall" in writes,
        "update_callback": any(step.on_update != "absent" for step in submits),
        "resisting_task": "resist" in kinds or any(s.on_update == "resists" for s in submits),
        "stalled_loop": any(step.stalled for step in reads),
        "hidden_cause": bool(among(covers, ["M-hidden-*"])),
        "dialects": "P-dialects" in covers,
        "cost": "P-cost" in covers,
        "withdrawal": bool(among(covers, ["C-*withdrawal"])),
        "patient_drain": bool(among(covers, ["P-drain", "C-hurry"]))
        or any(_needs_patience(step, covers) for step in inputs),
        "split_frames": any(step.held for step in reads),
        "bad_bytes": any(step.encoding != "utf-8" for step in reads),
        "surrogate_pairs": "P-surrogate-pair" in covers,
        "odd_values": bool(among(covers, ODD_VALUES)),
        "caps": bool(caps),
    }
    return (feature for feature, is_needed in needs.items() if is_needed)
