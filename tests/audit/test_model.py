"""The audit, held to the checker's model: runs of each design, logged at both ends of the pipe."""

import json
from functools import cache

import pytest

from acp_turn_model import protocols
from acp_turn_model.language.composition import model_of
from acp_turn_model.language.spec import Bounds
from support.exchanges import audited, found
from support.taps import Tapped

PROMPT = "submit:no start_prompt end_prompt:written agent_reads"
CANCEL = "user_cancels write:written"
STOP = "engine_stops:done flush"
MAP = "tasks_end map map map"

# The rejected designs whose fault the wire shows, each with the finding and a run that draws it.
# A client that takes a wrong idle for the end shows it only when it prompts again.
SHOWN = {
    (1, "abort-as-error"): (
        "violation agent ACP-abort-not-error",
        f"{PROMPT} ask client_reads {CANCEL} write:written agent_reads agent_reads "
        "engine_stops:error flush client_reads",
    ),
    (1, "limits-as-end-turn"): (
        "warning agent A-cause-max-total-turns",
        f"{PROMPT} engine_stops:max_total_turns flush client_reads",
    ),
    (1, "sticky-cancel"): (
        "unclear agent ACP-stop-reason",  # An agent may also stop on its own account.
        f"{PROMPT} {STOP} {CANCEL} agent_reads client_reads tasks_end map "
        f"{PROMPT} {STOP} client_reads",
    ),
    (1, "unanswered-permission"): (
        "violation client ACP-permission-cancelled",
        f"{PROMPT} ask client_reads {CANCEL} decide write:written",
    ),
    (1, "unfenced-session"): (
        "warning client C-busy",
        f"{PROMPT} {CANCEL} agent_reads grace_expires tasks_end map {PROMPT}",
    ),
    (2, "ack-as-end"): (
        "warning client C-busy",
        f"{PROMPT} insert:now client_reads_response {MAP} {PROMPT}",
    ),
    (2, "first-idle"): (
        "warning client C-busy",
        f"repeat_idle {PROMPT} client_reads_news {MAP} {PROMPT}",
    ),
    (2, "idle-behind-ack"): (
        "warning client C-busy",
        f"repeat_idle {PROMPT} insert:now client_reads_response client_reads_news {MAP} {PROMPT}",
    ),
    (2, "prompt-behind-cancel"): (
        "warning client C-fence",
        f"{PROMPT} {CANCEL} agent_reads grace_expires tasks_end map {PROMPT}",
    ),
}

NOT_SHOWN = {
    "The wire does not show how long a client waits, or when it gives up.": (
        *("await-cancel", "coupled-supervisor", "hard-cancel", "idle-after-cancel"),
        *("long-grace", "restarted-grace", "unbounded-drain", "wall-only"),
    ),
    "The fault is in the outcome, which is not sent.": (
        *("cancel-as-success", "collect-after-disconnect", "generic-first"),
        *("invented-terminal", "occupancy-as-usage", "repeat-counted"),
    ),
    "A cancel does not say why it was sent.": ("stale-timer",),
}


@cache
def model(protocol, design):
    return model_of(protocols.shelf(protocol).load(design), Bounds(turns=3))


def report(run, end):
    lines = (json.dumps({"from": sender, "message": message}) for sender, message in run.logs[end])
    return audited("\n".join(lines), at_agent=end == "agent")


@cache
def honest_runs(protocol):
    return [Tapped(model(protocol, "intended"), protocol).wander(seed, 120) for seed in range(40)]


@pytest.mark.parametrize("protocol", protocols.PROTOCOLS)
def test_the_intended_design_draws_no_violation_at_either_end(protocol):
    seen = set()
    for run in honest_runs(protocol):
        for end in run.logs:
            audit = report(run, end)
            seen |= set(found(audit))
            usages = [str(t["usage"]) for t in audit["turns"] if t["usage_source"] == "response"]
            assert len(usages) == len(set(usages))
    assert not [each for each in seen if "violation" in each or "warning client" in each]
    assert [each for each in seen if "unclear" in each]


@pytest.mark.parametrize("protocol", protocols.PROTOCOLS)
def test_with_no_trigger_the_verdict_is_that_of_the_models_client(protocol):
    pairs = []
    for run in honest_runs(protocol):
        turns = [turn for turn in report(run, "client")["turns"] if turn["prompt_seen"]]
        for id, turn in zip(run.prompts_sent, turns, strict=True):
            outcome = run.outcomes.get(id)
            is_plain = not (turn["cancel_sent"] or turn["frames_missing"])
            if (
                is_plain
                and outcome
                and outcome["client.trigger"] == "none" != outcome["client.answer"]
            ):
                pairs.append((turn["verdict"], outcome["client.verdict"]))
    assert [pair for pair in pairs if pair[0] != pair[1]] == []
    assert len(set(pairs)) > 2


@pytest.mark.parametrize(
    ("protocol", "path"),
    [
        (
            1,
            f"{PROMPT} ask client_reads give_up_request {CANCEL} write:written client_reads "
            f"{STOP} client_reads",
        ),
        (1, f"{PROMPT} ask client_reads close_session decide write:written"),
        (
            2,
            f"{PROMPT} insert:later client_reads_news client_reads_response {CANCEL} agent_reads "
            "begin_work client_reads_news ask client_reads write:written agent_reads "
            f"{STOP} client_reads_news",
        ),
    ],
    ids=["a withdrawal crosses the answer", "a grant behind a close", "a cancel ahead of the work"],
)
def test_nor_does_a_rare_run_of_it(protocol, path):
    run = Tapped(model(protocol, "intended"), protocol).play(path.split())
    assert not [each for each in found(report(run, "client")) if "violation" in each]


@pytest.mark.parametrize(("protocol", "design"), SHOWN)
def test_a_rejected_designs_fault_is_found_where_the_wire_shows_it(protocol, design):
    finding, path = SHOWN[protocol, design]
    run = Tapped(model(protocol, design), protocol).play(path.split())
    assert finding in found(report(run, "client"))
    honest = Tapped(model(protocol, "intended"), protocol)
    all(honest.take(honest.model.steps[name]) for name in path.split())  # as far as it can go
    assert finding not in found(report(honest, "client"))


def test_each_rejected_design_is_either_shown_or_not():
    shipped = [
        name
        for protocol in protocols.PROTOCOLS
        for name, path in protocols.shelf(protocol).shipped.items()
        if path.parent.name == "rejected"
    ]
    listed = [*(name for _, name in SHOWN), *(n for names in NOT_SHOWN.values() for n in names)]
    assert sorted(shipped) == sorted(listed)
