"""What a spec author sees of `diff`, `--find`, the four pairs and a waiver."""

import json

import pytest
from click.testing import CliRunner

from acp_turn_tools.cli import check, diff
from support.proposing import ASKING, ROOT

SMALLEST = ["--turns=1", "--tools=0", "--permissions=0", "--slots=1"]
STATUS = f"--design={ROOT / 'examples/designs/status.toml'}"


def run(module, *arguments):
    done = CliRunner().invoke(module.command, [*SMALLEST, *arguments], catch_exceptions=False)
    return done.exit_code, done.stderr if done.exit_code == 2 else done.stdout


@pytest.fixture
def design(tmp_path):
    def option(text):
        (tmp_path / "mine.toml").write_text(f"version = 2\n{text}")
        return f"--design={tmp_path / 'mine.toml'}"

    return option


def test_diff_tells_the_shortest_run_that_differs_and_the_kinds():
    status, output = run(diff, "--design=hard-cancel")
    assert status == 1
    assert "  3. The wall deadline passes.\n     In intended:" in output
    assert "can first differ in:\n  - the client's frames" in output


def test_diff_shows_a_new_frame(design):
    status, output = run(diff, design(ASKING), "--json")
    assert (status, json.loads(output)["steps"][-1]) == (1, "asks")


def test_diff_passes_a_design_that_adds_only_what_cannot_be_seen(design):
    notes = '[variables.agent]\nseen = ["no", "yes"]\n[replace.A-cancel]\nassign = { seen = "yes" }'
    assert run(diff, design(notes)) == (
        0,
        "Within these bounds, mine and intended cannot be told apart from outside.\n",
    )


def test_diff_compares_with_the_design_that_it_is_given(design):
    assert run(diff, design('builds_on = "hard-cancel"'), "--against=hard-cancel")[0] == 0


def test_diff_counts_durations_though_the_search_has_no_clock(design):
    status, output = run(diff, design("[durations]\ngrace = 1"))
    assert status == 1
    assert "the durations: cleanup 5 s, grace 1 s" in output


def test_a_diff_that_runs_out_of_memory_has_shown_nothing(design):
    status, output = run(diff, design("[replace.C-busy]\nlevel = 'must'"), "--memory=1", "--json")
    assert (status, json.loads(output)["same"]) == (1, None)


@pytest.mark.parametrize("module", [check, diff])
def test_an_empty_design_is_no_pass(module, design):
    status, output = run(module, design("# To do"))
    assert status == 2
    assert "mine changes nothing" in output


def test_find_tells_and_saves_the_shortest_story(tmp_path):
    saved = tmp_path / "story.itf.json"
    status, output = run(check, "--find=client.state == 'grace'", f"--save={saved}")
    assert status == 0
    assert ": cancel_sent -> grace" in output
    assert len(json.loads(saved.read_text())["states"]) == 6  # the start, and five steps


def test_find_needs_no_step_for_what_is_true_at_the_start():
    status, output = run(check, "--find=connected", "--json")
    assert (status, json.loads(output)["story"]["steps"]) == (0, [])


@pytest.mark.parametrize(("more", "found"), [([], False), (["--max-states=1"], None)])
def test_find_says_that_there_is_no_run_only_after_a_whole_search(more, found):
    status, output = run(check, "--find=client.usage == 'response' and turn == 0", "--json", *more)
    assert (status, json.loads(output)["found"]) == (1, found)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--find=caling"], "--find: unknown variable: 'caling'; did you mean 'calling'?"),
        (["--find=true", "--property=one-cancel"], "leave --property out"),
        (["--design=hard-cancel", "--old=agent"], "no entry of hard-cancel `needs` a capability"),
        ([STATUS, "--old=agent", "--property=can-hear"], "--property: unknown property"),
        (["--save=story.png"], "--save takes a file that ends in"),
    ],
)
def test_a_wrong_option_is_named(arguments, message):
    status, output = run(check, *arguments)
    assert status == 2
    assert message in output


def test_a_design_fails_if_any_pair_of_peers_does():
    status, output = run(check, STATUS, "--json")
    report = json.loads(output)
    assert (status, report["holds"]) == (1, False)
    assert {pair: each["holds"] for pair, each in report["pairs"].items()} == {
        "new client, new agent": True,
        "new client, old agent": False,
        "old client, new agent": True,
        "old client, old agent": True,
    }


def test_the_story_with_an_old_peer_says_which_pair_it_is():
    status, output = run(check, STATUS, "--old=agent")
    assert status == 1
    assert "Peers:   new client, old agent" in output
    assert "The shortest story that breaks hears-back" in output


def test_a_pass_shows_what_was_waived_and_held_back_and_points_to_diff(design):
    text = '[durations]\ngrace = 60\n[waive]\nwithin-budget = "Usage comes first."\n'
    status, output = run(check, design(text + '[steps.ask]\nat = "agent"\nwhen = "false"'))
    assert status == 0
    assert "Delays:  ask\nWaives:  within-budget. Usage comes first." in output
    assert "with within-budget waived.\nTo see what the design changes" in output


def test_a_design_is_for_the_version_that_its_file_or_the_option_gives(design):
    wrong = '[replace.C-ack]\noutputs = ["raise_answer noted"]'
    assert "unknown rule: 'C-ack'" in run(diff, design(wrong))[1]
    assert "In mine:\n       C-ack" in run(diff, design(wrong), "--protocol=2")[1]
    status, complaint = run(check, design(f"protocol = 2\n{wrong}"), "--protocol=1")
    assert (status, "this file is for ACP v2" in complaint) == (2, True)


def test_a_design_of_v2_that_ships_is_found_by_its_name_alone():
    assert "first-idle  (breaks own-ending)" in run(check, "--protocol=2", "--list")[1]
    assert "is for ACP v2" in run(diff, "--design=hard-cancel", "--against=first-idle")[1]
    assert "is for ACP v1" in run(check, "--protocol=2", "--design=hard-cancel")[1]
