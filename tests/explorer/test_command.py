import webbrowser
from functools import partial
from pathlib import Path

import pytest
from click.testing import CliRunner

from acp_turn_model.checker import Check
from acp_turn_model.protocols import load_design
from acp_turn_model.v1.spec import INTENDED
from acp_turn_tools.cli.explore import command
from acp_turn_tools.explorer import data


def test_the_page_is_written_with_no_other_program_on_the_path(acp_turn, tmp_path, shipped):
    result = acp_turn("explore", "--output", tmp_path / "page.html", env={"PATH": ""})
    assert (result.returncode, result.stdout) == (0, "")
    assert (tmp_path / "page.html").read_bytes() == shipped.read_bytes()


@pytest.mark.parametrize("starts", [True, False])
def test_without_an_output_the_page_goes_to_the_browser(monkeypatch, tmp_path, starts):
    opened = []
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(webbrowser, "open", lambda url: opened.append(url) or starts)
    result = CliRunner().invoke(command, ["--design", "hard-cancel"])

    (page,) = tmp_path.rglob("*.html")
    assert opened == [page.as_uri()]
    assert '"opening": "hard-cancel"' in page.read_text(encoding="utf-8")
    assert str(page) in result.stderr
    assert ("No browser" in result.stderr) != starts


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--output", "missing/page.html"], "missing/page.html: No such file"),
        (["--output", "page.html", "--design", "hard-cancle"], "did you mean 'hard-cancel'?"),
    ],
)
def test_bad_input_is_named(monkeypatch, tmp_path, arguments, message):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(command, arguments)
    assert result.exit_code == 2
    assert message in result.stderr
    assert not Path("page.html").exists()


@pytest.mark.parametrize("output", ["mine", "./link.html", "base.toml"])
def test_a_design_file_is_never_overwritten(monkeypatch, tmp_path, output):
    monkeypatch.chdir(tmp_path)
    for name in "mine", "base.toml":
        Path(name).write_text("durations.grace = 9")
    Path("link.html").symlink_to("mine")
    result = CliRunner().invoke(command, ["--design", "mine", "--output", output])
    assert result.exit_code == 2
    assert "that is a design file" in result.stderr
    assert Path(output).read_text() == "durations.grace = 9"


def checked(tmp_path, text):
    (tmp_path / "mine.toml").write_text(text)
    return data.model(load_design(tmp_path / "mine.toml"))["designs"][1]


def test_an_unfinished_check_is_not_shown_as_a_pass(monkeypatch, tmp_path):
    monkeypatch.setattr(data, "Check", partial(Check, max_states=200))
    verdict = checked(tmp_path, "durations.cleanup = 2")["checked"]
    assert "did not finish, because it passed the limit of 200 states" in verdict
    assert "holds" not in verdict


def test_a_design_file_gets_the_story_that_it_expects(tmp_path):
    text = (
        'durations.grace = 9\nreplace.C-cancel-failed = { outputs = ["SEAL"], dest = "draining" }'
    )
    assert checked(tmp_path, text)["stories"][0]["name"] == "within-budget"
    design = checked(tmp_path, f'breaks = "grace-kept"\n{text}')
    assert design["stories"][0]["name"] == "grace-kept"


def test_a_design_is_sent_only_where_it_differs_from_the_intended_one():
    designs = {each["name"]: each["patch"] for each in data.model(INTENDED)["designs"]}
    assert list(designs["coupled-supervisor"]["procedures"]["own"]) == ["C_cancel_failed"]
    assert designs["long-grace"]["procedures"] == {"own": {}, "names": None}
