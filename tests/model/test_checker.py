import pytest

from acp_turn_model.checker import check, search
from acp_turn_model.checker.liveness import fair_components
from acp_turn_model.common.world import STEPS, World
from acp_turn_model.language.spec import Bounds
from acp_turn_model.v1.designs import load_design, rejected_designs
from acp_turn_model.v1.spec import INTENDED
from support.designs import ONE_TURN, REJECTED, broken, design_from, report_on


def test_the_intended_design_keeps_every_property():
    report = report_on("intended")
    assert report.holds
    assert (report.states, report.further_states, len(report.results)) == (150_955, 54_303, 17)


def test_each_rejected_design_names_the_property_that_it_breaks():
    assert {design.name: design.breaks for design in rejected_designs()} == REJECTED


@pytest.mark.parametrize(("name", "property"), REJECTED.items())
def test_a_rejected_design_breaks_its_property(name, property):
    enough = 1_000_000 if property == "turn-ends" else 60_000
    result = check(load_design(name), max_states=enough).results[property]
    assert result.holds is False
    assert result.counterexample.how.endswith(".")


def test_coupled_supervisor_is_the_race_of_a_failed_cancel_write():
    counterexample = report_on("coupled-supervisor").results["grace-kept"].counterexample
    assert [moment.sentence for moment in counterexample.moments][-2:] == [
        "The wall deadline passes.",
        "The write of the cancel ends: failed.",
    ]
    assert "within the grace" in counterexample.how


def plain_search(design, bounds):
    """The number of states, and the depth of each first breach, with nothing packed or cached."""
    world = World(design, bounds)
    level, seen, first, depth = [world.initial], {tuple(world.initial.values())}, {}, 0
    while level:
        following = []
        for state in level:
            for step in STEPS.values():
                if world.take(step, after := dict(state)):
                    for breach in world.memory.breaches:
                        length = depth + (step.name != "observe")
                        first[breach.property] = min(length, first.get(breach.property, length))
                    if (key := tuple(after.values())) not in seen:
                        seen.add(key)
                        following.append(after)
        level, depth = following, depth + 1
    return len(seen), first


@pytest.mark.parametrize("name", ["cancel-as-success", "hard-cancel", "abort-as-error"])
def test_a_plain_search_finds_as_many_states_and_no_shorter_story(name):
    bounds = Bounds(turns=1, tools=0, permissions=0, slots=1)
    report = check(load_design(name), bounds)
    lengths = {
        id: len(r.counterexample.path) for id, r in report.results.items() if r.holds is False
    }
    assert (report.states, lengths) == plain_search(load_design(name), bounds)


def test_a_search_that_reaches_its_limit_does_not_pass():
    report = check(INTENDED, max_states=1000)
    assert not report.holds
    assert report.stopped == "it passed the limit of 1,000 states"
    assert {result.holds for result in report.results.values()} == {None, True}
    assert [id for id, result in report.results.items() if result.holds] == ["no-overlap"]


def test_an_interrupted_search_does_not_pass_and_keeps_what_it_found():
    def press_ctrl_c(search):
        if search.states > 2000:
            raise KeyboardInterrupt

    report = check(load_design("hard-cancel"), progress=press_ctrl_c)
    assert (report.holds, report.stopped) == (False, "it was interrupted")
    assert len(report.results["one-cancel"].counterexample.path) == 3


def test_a_design_that_queues_without_end_does_not_pass(tmp_path):
    design = design_from(tmp_path, '[replace.C-later-trigger]\noutputs = ["queue_cancel"]')
    report = check(design, Bounds(turns=1, tools=0, permissions=0, slots=1))
    assert (report.holds, report.stopped) == (False, "a queue grows without end")
    assert report.overflow.how == "The client queues frames without end."


def test_a_wall_timer_that_updates_restart_lets_a_turn_loop_for_ever(tmp_path):
    design = design_from(tmp_path, '[replace.C-occupancy]\noutputs = ["deliver", "arm wall"]')
    report = check(design, ONE_TURN)
    assert broken(report) == {"turn-ends"}
    counterexample = report.results["turn-ends"].counterexample
    assert counterexample.loop == ["update:occupancy", "client_reads", "time_passes"]
    moments = counterexample.moments
    assert moments[-1].after == moments[len(counterexample.path) - 1].after


def test_mapping_steps_that_go_round_are_a_cycle(tmp_path):
    design = design_from(tmp_path, '[replace.M-no-limit]\ndest = "map_trigger"')
    assert check(design, ONE_TURN).results["turn-ends"].counterexample.loop == ["map", "map"]


def test_restarting_the_idle_timer_harms_nothing(tmp_path):
    design = design_from(tmp_path, '[replace.C-occupancy]\noutputs = ["deliver", "arm idle"]')
    assert check(design, ONE_TURN).holds


def test_a_cycle_that_starves_a_timer_is_not_fair():
    starved = {
        1: {("client_reads", 2), ("wall_expires", 9)},
        2: {("flush", 1), ("wall_expires", 9)},
    }
    assert list(fair_components(starved)) == []
    assert list(fair_components(starved | {2: {("flush", 1)}})) == [{1, 2}]


@pytest.mark.parametrize("name", ["intended", "restarted-grace", "unbounded-drain"])
def test_the_clock_view_changes_no_verdict_on_liveness(name, monkeypatch):
    design, bounds = load_design(name), Bounds(turns=1, tools=0, permissions=0, slots=1)
    quick = check(design, bounds).results["turn-ends"]
    monkeypatch.setattr(search, "CLOCK_VIEW", list(World(design, bounds).initial))
    assert check(design, bounds).results["turn-ends"] == quick


def test_a_removed_rule_leaves_a_gap_and_a_story(tmp_path):
    result = check(design_from(tmp_path, 'remove = ["C-cancel-failed"]'), ONE_TURN).results[
        "complete"
    ]
    assert result.faults == [
        "The client has no rule for write_ended in cancel_sent when event.turn = current, "
        "event.frame = cancel, event.result = failed."
    ]
    assert result.counterexample.path[-1] == "write:failed"


def test_an_impossible_event_that_happens_is_found(tmp_path):
    design = design_from(tmp_path, "[replace.C-drained]\noutputs = []")
    result = check(design, ONE_TURN).results["complete"]
    assert (result.faults, result.counterexample.path[-1]) == ([], "drain_expires")


def test_two_rules_for_one_case_overlap(tmp_path):
    design = design_from(tmp_path, '[add.C-mine]\nsource = "grace"\nevent = "abort"')
    assert check(design, ONE_TURN).results["no-overlap"].faults == [
        "C-abort-grace and C-mine both apply to abort in grace."
    ]


def test_a_state_that_is_skipped_is_unreachable():
    faults = report_on("generic-first").results["reachable"].faults
    assert faults[0] == "The client never enters map_cause."
    assert "M-token-budget" in faults[1]


def test_a_rule_that_only_other_agents_reach_is_checked_with_tools_and_permissions(tmp_path):
    forgetful = '["disarm wall idle grace", "seal", "stop_tasks", "arm drain"]'
    design = design_from(tmp_path, f"[replace.C-answer-no-usage]\noutputs = {forgetful}")
    assert "permissions-answered" in broken(check(design, ONE_TURN))


def test_smaller_bounds_are_not_blamed_on_the_design():
    report = check(INTENDED, ONE_TURN)
    assert report.holds
    assert "reachable" not in report.results
