import subprocess
import sys

import pytest
from click.testing import CliRunner

import acp_turn
import acp_turn.agent
from acp_turn_tools.cli import COMMANDS, main


def test_the_clients_public_names():
    assert " ".join(acp_turn.__all__) == (
        "AcpError Agent AuthenticationRequired Choice ConnectionLost Cost Deadlines Error "
        "HandshakeFailed Outcome PermissionOption PermissionRequest PromptRefused Request RpcError "
        "Session SpawnFailed ToolCall Turn Usage connect spawn"
    )


def test_the_agents_public_names():
    assert (
        " ".join(acp_turn.agent.__all__)
        == "Agent Engine Limits Request Run Session Stop Tool serve_stdio"
    )


@pytest.mark.parametrize("package", [acp_turn, acp_turn.agent])
def test_each_public_name_exists_and_is_described(package):
    public = (getattr(package, name) for name in package.__all__ if name != "Engine")  # an alias
    assert [each for each in public if not each.__doc__] == []


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "acp_turn_tools", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert imported.isdisjoint({"anyio", "pydantic", "transitions", "jinja2", "rich", "graphviz"})


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help(name):
    done = CliRunner().invoke(main, [name, "--help"], prog_name="acp-turn")
    assert done.stdout.startswith(f"Usage: acp-turn {name} ")
