"""The manual's commands do what it shows, and its links and options exist."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from acp_turn_tools.cli import COMMANDS, main
from support.patience import run_until_shown

ROOT = Path(__file__).parents[2]
COURSE = ROOT / "docs/course"
# tests/run/test_run.py holds the README's timeline to the command.
PAGES = [ROOT / "docs/checking.md", *sorted(COURSE.glob("*.md"))]

EXAMPLES = [
    pytest.param(block, id=f"{page.name}: {block.splitlines()[0].removeprefix('$ ')}")
    for page in PAGES
    for block in re.findall(r"(?s)```console\n(.*?)```", page.read_text())
]


@pytest.mark.parametrize("block", EXAMPLES)
def test_a_command_prints_what_its_page_shows(block, need, tmp_path):
    for sign, program in (".svg", "dot"), (" node ", "node"):
        if sign in block:
            need(program)
    for name in ("docs", "examples", "tests", "pyproject.toml"):
        (tmp_path / name).symlink_to(ROOT / name)
    for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", block):
        run_and_compare(command, shown, tmp_path)


def run_and_compare(command, shown, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    options = {"cwd": folder, "env": os.environ | {"PATH": path}, "encoding": "utf-8"}
    done = run_until_shown(
        "Run the tests: failed" if command == "acp-turn run --wall 1" else "",
        lambda: subprocess.run(command, shell=True, capture_output=True, **options),
    )
    assert done.returncode in (0, 1), done.stderr
    assert "Traceback" not in done.stderr
    # "..." stands for any output, and a time at the start of a line for any time.
    timeless = re.compile(r"(?m)^ *\d+\.\d{3}s")
    pieces = map(re.escape, timeless.sub("", shown).split("...\n"))
    assert re.fullmatch(".*".join(pieces), timeless.sub("", done.stdout), re.DOTALL)


def test_the_worked_proposal_is_the_file_that_it_names():
    proposal = (ROOT / "examples/designs/extend-grace.toml").read_text()
    assert f"```toml\n{proposal}```" in (ROOT / "docs/checking.md").read_text()


def test_ci_runs_the_readmes_test_command():
    command = (ROOT / ".ci/run").read_text().splitlines()[-1]
    assert f"\n{command}\n" in (ROOT / "README.md").read_text()


def anchors(page):
    text = page.read_text()
    headings = re.findall(r"(?m)^#+ (.*)", text)
    slugs = {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
    return slugs | set(re.findall(r'<a (?:id|name)="([^"]+)"', text))


@pytest.mark.parametrize(
    "page",
    [*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"


@pytest.mark.parametrize("command", sorted(set(COMMANDS) - {"export"}))  # That one is a group.
def test_the_manual_gives_a_command_only_options_that_it_has(command):
    manual = "\n".join(page.read_text() for page in (ROOT / "docs").rglob("*.md"))
    uses = re.findall(rf"(?m)acp-turn {command} (.*?)(?:(?<= )-- |`|$)", manual)
    offered = CliRunner().invoke(main, [command, "--help"]).stdout
    option = re.compile(r"--[a-z-]+")
    assert set(option.findall(" ".join(uses))) <= set(option.findall(offered))


def test_the_architecture_pages_programs_run():
    programs = re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/architecture.md").read_text())
    assert len(programs) == 2
    for program in programs:
        exec(program, {})
