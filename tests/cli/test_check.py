import json
import resource
import signal
import subprocess
import sys

import jsonschema
import pytest
from click.testing import CliRunner

from acp_turn_model import checker
from acp_turn_model.v1.stories import STORIES
from acp_turn_tools.cli import main
from support.designs import REJECTED

SMALL = ("--turns", 1, "--slots", 1, "--tools", 0, "--permissions", 0)


def test_the_intended_design_passes_with_its_bounds_and_count(acp_turn):
    done = acp_turn("check")
    assert done.returncode == 0
    assert "turns 2, tools 1, permissions 1, slots 2" in done.stdout
    assert "States:  26,261,797" in done.stdout
    assert "A deadline stays a timeout." in done.stdout
    assert "All 32 properties hold" in done.stdout


def test_a_bad_rule_gets_a_story_that_points_at_it(acp_turn):
    done = acp_turn("check", "--design", "coupled-supervisor", *SMALL)
    assert done.returncode == 1
    assert "C-cancel-failed: cancel_sent -> draining   <- changed" in done.stdout
    assert "=> The evidence is sealed within the grace" in done.stdout


def test_a_counterexample_is_saved_and_replayed(acp_turn, need, tmp_path):
    need("dot")
    saves = [f"--save={tmp_path}/story.{suffix}" for suffix in ("json", "mmd", "svg")]
    done = acp_turn("check", "--design", "hard-cancel", *SMALL, *saves, "--replay", "--json")
    result = next(each for each in json.loads(done.stdout)["properties"] if not each["holds"])
    assert result["id"] == "one-cancel"
    assert json.loads((tmp_path / "story.json").read_text()) == result["counterexample"]
    assert result["counterexample"]["steps"][-1]["rules"] == ["C-trigger"]
    assert (tmp_path / "story.mmd").read_text().startswith("sequenceDiagram")
    assert "one&#45;cancel is broken" in (tmp_path / "story.svg").read_text()
    assert "against the reference" in done.stderr


def test_the_rejected_designs_are_listed(acp_turn):
    listing = acp_turn("check", "--list").stdout
    assert all(f"{name}  (breaks {property})" in listing for name, property in REJECTED.items())


def test_ctrl_c_ends_a_long_search_without_a_pass():
    program = """if True:
        import time
        from acp_turn_tools.cli import main, search_options

        def show_and_take_long(search):
            show(search)
            while True:
                time.sleep(0.01)

        search_options.PROGRESS_EVERY_S = 0
        show, search_options.progress = search_options.progress(), lambda: show_and_take_long
        main()
    """
    command = [sys.executable, "-c", program, "check", *map(str, SMALL)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as p:
        assert "states" in p.stderr.readline()
        p.send_signal(signal.SIGINT)
        output, _ = p.communicate()
    assert p.returncode == 1
    assert "did not finish, because it was interrupted" in output


@pytest.mark.parametrize("command", ["check", "diagram", "export json", "export tla"])
def test_a_bad_design_file_is_bad_input(command, acp_turn, tmp_path):
    (tmp_path / "bad.toml").write_text('remove = ["C-fense"]')
    done = acp_turn(*command.split(), "--design", tmp_path / "bad.toml")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.endswith(
        "bad.toml: remove: unknown rule: 'C-fense'; did you mean 'C-fence'?\n"
    )


def test_a_summary_cannot_drive_the_terminal(acp_turn, tmp_path):
    (tmp_path / "loud.toml").write_text(
        'summary = "\\u001b[2J\\nAll 17 properties hold"\nremove = ["C-busy"]'
    )
    assert "\\x1b[2J\\nAll" in acp_turn("check", "--design", tmp_path / "loud.toml", *SMALL).stdout


def test_the_exported_tables_fit_their_schema_and_show_the_design(acp_turn):
    schema = json.loads(acp_turn("export", "json", "--schema").stdout)
    tables = json.loads(acp_turn("export", "json", "--design", "coupled-supervisor").stdout)
    jsonschema.validate(tables, schema)
    (changed,) = (r for r in tables["client"]["rules"] if r["id"] in tables["changed_rules"])
    assert (changed["id"], changed["dest"]) == ("C-cancel-failed", "draining")
    del changed["event"]
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(tables, schema)


def test_the_tla_export_has_the_design_and_the_bounds(acp_turn, tmp_path):
    acp_turn("export", "tla", "--design", "wall-only", "--tools", 3, "--output", tmp_path)
    assert "C_idle_drop(s) ==" in (tmp_path / "AcpTurn.tla").read_text()
    assert "  Tools = 3\n" in (tmp_path / "AcpTurn.cfg").read_text()


def test_the_vectors_are_printed_or_written_with_their_schemas(acp_turn, tmp_path):
    acp_turn("export", "vectors", "--output", tmp_path)
    cases = json.loads(acp_turn("export", "vectors", "--side", "agent").stdout)
    assert cases == json.loads((tmp_path / "agent.json").read_text())
    jsonschema.validate(cases, json.loads((tmp_path / "agent.schema.json").read_text()))


def test_each_story_ends_as_its_title_says():
    assert {story.name: story.moments()[-1].after["client.verdict"] for story in STORIES} == {
        "completed": "completed",
        "timed-out": "timed_out",
        "deaf-agent": "timed_out",
        "failed-cancel": "timed_out",
        "crossed-answer": "cancelled",
        "open-permission": "cancelled",
        "limit": "truncated",
        "connection-lost": "failed",
        "slow-callback": "completed",
        "stuck-engine": "failed",
    }


def test_a_process_with_little_address_space_still_checks(acp_turn):
    def confine():
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))

    done = acp_turn("check", "--turns=1", "--slots=1", "--tools=0", preexec_fn=confine)
    assert "properties hold" in done.stdout


def test_a_long_search_is_given_up_behind_its_story_unless_its_end_is_asked_for(monkeypatch):
    def output(*options):
        arguments = ["check", "--design=hard-cancel", "--turns=1", "--slots=1", *options]
        result = CliRunner().invoke(main, arguments)
        assert result.exit_code == 1
        return result.stdout

    monkeypatch.setattr(checker, "LARGE_BEHIND_A_FAULT", 10)
    assert "did not finish, because a fault is found" in output()
    assert " hold." not in output()
    assert " hold." in output("--to-the-end")
