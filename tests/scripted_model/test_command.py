"""`acp-turn model` and `test-agent --scripted-model`, on real processes."""

import json
import os
import subprocess
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

from acp_turn_tools.scripted_model.scripts import SCRIPTS

TOOLS = [sys.executable, "-m", "acp_turn_tools"]
SOUND = [sys.executable, Path(__file__).parents[1] / "support/model_agent.py"]


def test_the_model_alone_serves_run_and_refuses_what_it_cannot_read(acp_turn):
    command = [*TOOLS, "model", "--script", "output-limit"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as model:
        try:
            exports = dict(model.stdout.readline().split()[1].split("=") for _ in range(6))
            options = "--json", "--permission", "allow"
            run = acp_turn("run", *options, "--", *SOUND, env=os.environ | exports)
            url = exports["OPENAI_BASE_URL"]
            for path, status in ("/chat/completions", 400), ("/embeddings", 404):
                with pytest.raises(HTTPError, match=str(status)) as raised:
                    urlopen(url + path, b"{not JSON")
                raised.value.close()
            busy = acp_turn("model", "--port", url.removesuffix("/v1").rpartition(":")[2])
        finally:
            model.terminate()
        log = model.stderr.read()
    outcome = json.loads(run.stdout)
    assert (outcome["verdict"], outcome["usage"]["total_tokens"]) == ("truncated", 1121 + 1222)
    assert "request 2: output-limit, step 2: length, 1222 tokens" in log
    assert (busy.returncode, "Address already in use" in busy.stderr) == (2, True)
    assert model.returncode == 0


def test_the_models_address_is_filled_into_the_command(acp_turn, tmp_path):
    options = "--scripted-model", "--strict", "--listen", 0
    options += "--prompt", "[script: refusal]", "--expect", "refusal"
    agent = "env", "-u", "OPENAI_BASE_URL", *SOUND, "{model_url}/v1"
    result = acp_turn("test-agent", *options, "--", *agent, cwd=tmp_path)
    assert (result.returncode, result.stdout.splitlines()[-1]) == (0, "Passed: 1 passed.")


def test_an_agent_that_never_calls_the_model_is_told_so(acp_turn, tmp_path):
    agent = *TOOLS, "agent", "--scenario", "finish"
    result = acp_turn("test-agent", "--scripted-model", "--", *agent, cwd=tmp_path)
    assert result.returncode == 1
    assert 'never called the scripted model: its turn ended with "end_turn"' in result.stdout
    assert "passed" not in result.stdout


def test_the_page_names_every_script():
    page = (Path(__file__).parents[2] / "docs/test-agent.md").read_text("utf-8")
    assert [name for name in SCRIPTS if f"`{name}`" not in page] == []
