"""`check` on the intended design and on wrong ones."""

from dataclasses import replace

import pytest

from acp_turn_model.checker import Check, check
from acp_turn_model.language.composition import model_of
from acp_turn_model.language.spec import Bounds
from acp_turn_model.protocols import load_design
from acp_turn_model.v1.designs import SHELF
from acp_turn_model.v1.spec import INTENDED
from support.designs import ONE_TURN, REJECTED, SMALLEST, design_from
from support.plain_search import plain_search


def test_each_rejected_design_breaks_the_property_that_it_names():
    assert {design.name: design.breaks for design in SHELF.rejected()} == REJECTED
    assert {name: story.property for name, story in SHELF.counterexamples.items()} == REJECTED


def test_coupled_supervisor_is_the_race_of_a_failed_cancel_write():
    story = Check(load_design("coupled-supervisor")).first_story()
    assert story.moments[-1].sentence == "The write of the cancel ends: failed."
    assert "within the grace" in story.how


def test_a_story_comes_before_the_search_has_ended():
    searching = Check(load_design("hard-cancel"))
    assert len(searching.first_story().path) == 3
    assert not searching.search.finished


@pytest.mark.parametrize("name", ["cancel-as-success", "hard-cancel"])
def test_a_plain_search_finds_as_many_states_and_no_shorter_story(name):
    """Without the steps that only multiply the states, since a plain search is slow."""
    kept = "submit:wall start_prompt end_prompt:written write:written agent_reads client_reads"
    kept += " engine_stops:done flush wall_expires grace_expires tasks_end map"
    kept += " drain_expires agent_grace_expires"
    design = load_design(name)
    design = replace(design, steps={name: design.steps[name] for name in kept.split()})
    report = check(design, SMALLEST._replace(turns=2))
    stories = filter(None, (result.counterexample for result in report.results.values()))
    lengths = {story.property: len(story.path) for story in stories if story.moments[-1].breaches}
    assert lengths
    assert (report.states, lengths) == plain_search(model_of(design, report.bounds))


def test_a_search_that_reaches_its_limit_does_not_pass():
    report = Check(INTENDED, max_states=1000).report()
    assert (report.holds, report.stopped) == (False, "it passed the limit of 1,000 states")
    assert [id for id, result in report.results.items() if result.holds] == ["no-overlap"]


@pytest.mark.parametrize("mib", [1, 16])
def test_a_search_that_runs_out_of_memory_does_not_pass(mib):
    searching = Check(INTENDED, Bounds(turns=4, slots=4), memory=mib << 20)
    assert searching.first_story() is None
    report = searching.report()
    assert (report.holds, report.stopped) == (False, f"it ran out of its {mib} MiB of memory")


def test_an_interrupted_search_does_not_pass_and_keeps_what_it_found():
    def press_ctrl_c(search):
        raise KeyboardInterrupt

    report = Check(load_design("hard-cancel"), progress=press_ctrl_c).report()
    assert (report.holds, report.stopped) == (False, "it was interrupted")
    assert len(report.results["one-cancel"].counterexample.path) == 3


def test_a_design_that_queues_without_end_does_not_pass(tmp_path):
    design = design_from(tmp_path, '[replace.C-later-trigger]\noutputs = ["queue_cancel"]')
    searching = Check(design, SMALLEST)
    assert searching.report().stopped == "a queue or a count grows without end"
    assert searching.first_story("overflow").how == "`queue` outgrows its bound."


def test_a_wall_timer_that_updates_restart_lets_a_turn_loop_for_ever(tmp_path):
    design = design_from(tmp_path, '[replace.C-occupancy]\noutputs = ["deliver", "arm wall"]')
    report = check(design, SMALLEST)
    assert report.broken == ["turn-ends"]
    story = report.results["turn-ends"].counterexample
    assert sorted(story.path[story.loop_from :]) == [
        "client_reads",
        "time_passes",
        "update:occupancy",
    ]
    assert story.moments[-1].after == story.moments[story.loop_from - 1].after


def test_mapping_steps_that_go_round_are_a_cycle(tmp_path):
    design = design_from(tmp_path, '[replace.M-no-limit]\ndest = "map_trigger"')
    story = check(design, SMALLEST).results["turn-ends"].counterexample
    assert story.path[story.loop_from :] == ["map", "map"]


def test_an_agent_with_no_grace_of_its_own_can_leave_a_cancel_unanswered(tmp_path):
    design = design_from(tmp_path, '[replace.A-cancel]\ndest = "stay"')
    story = Check(design, SMALLEST).first_story("cancel-bounded")
    assert story.how.endswith("the cancel is never answered.")


def test_a_design_that_can_never_complete_a_turn_lacks_an_ending(tmp_path):
    design = design_from(tmp_path, '[replace.M-end-turn]\nassign = { verdict = "unknown" }')
    assert check(design, SMALLEST).results["every-ending"].faults == [
        "No run ends as `completed`.",
        "No run completes its last turn.",
    ]


@pytest.mark.parametrize(
    "harmless",
    [
        '[replace.C-update]\noutputs = ["deliver", "arm idle"]',
        '[replace.C-cancel-written]\ndest = "stay"\n[replace.C-cancel-failed]\ndest = "stay"',
    ],
)
def test_a_harmless_design_passes(harmless, tmp_path):
    assert check(design_from(tmp_path, harmless), ONE_TURN).holds


def test_an_unused_rule_is_a_warning_in_a_design_file_but_an_error_in_our_own_tables(tmp_path):
    design = design_from(tmp_path, '[add.C-stray]\nsource = "done"\nevent = "grace_expired"')
    complaint = ["These rules never fire, so reach them or remove them: C-stray."]
    report = (searching := Check(design)).report()
    assert (report.holds, report.warnings) == (True, complaint)
    searching.spec = replace(design, base=None)  # The same search serves for both.
    assert searching.report().results["reachable"].faults == complaint


def test_a_removed_rule_leaves_a_gap_and_a_story(tmp_path):
    design = design_from(tmp_path, 'remove = ["C-cancel-failed"]')
    result = check(design, SMALLEST).results["complete"]
    assert result.faults == [
        "The client has no rule for write_ended in cancel_sent when event.turn = current, "
        "event.frame = cancel, event.result = failed."
    ]
    assert result.counterexample.path[-1] == "write:failed"


def test_an_impossible_event_that_happens_is_found(tmp_path):
    design = design_from(tmp_path, "[replace.C-drained]\noutputs = []")
    result = check(design, SMALLEST).results["complete"]
    assert (result.faults, result.counterexample.path[-1]) == ([], "drain_expires")


def test_two_rules_for_one_case_overlap(tmp_path):
    design = design_from(tmp_path, '[add.C-mine]\nsource = "grace"\nevent = "abort"')
    assert check(design, SMALLEST).results["no-overlap"].faults == [
        "C-abort-grace and C-mine both apply to abort in grace."
    ]


def test_smaller_bounds_are_not_blamed_on_the_design():
    report = check(INTENDED, SMALLEST)
    assert report.holds
    assert "reachable" not in report.results
