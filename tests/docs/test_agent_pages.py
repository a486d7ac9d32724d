"""The examples and tables of the agent's two pages."""

import json
import re
import subprocess
import sys
from pathlib import Path

from acp_turn_tools.conformance.agent.probes import PROBES

DOCS = Path(__file__).parents[2] / "docs"
LIBRARY, RUNNER = ((DOCS / name).read_text("utf-8") for name in ("agent.md", "test-agent.md"))
EXAMPLES = re.findall(r"```python\n(.*?)```", LIBRARY, re.DOTALL)
WHOLE_AGENT, CLEANING_UP, WITH_CHILDREN, WITH_HANDLER = EXAMPLES


def outcome_of(acp_turn, source, *options):
    result = acp_turn("run", "--json", *options, "--", sys.executable, "-c", source)
    return json.loads(result.stdout)


def test_the_whole_agent_times_out_with_its_usage(acp_turn):
    outcome = outcome_of(acp_turn, WHOLE_AGENT, "--wall", 0.1, "--prompt", "Tidy this up")
    assert (outcome["verdict"], outcome["stop_reason"]) == ("timed_out", "cancelled")
    assert outcome["usage"]["input_tokens"] == 3


def test_the_whole_agent_passes_a_probe(acp_turn, tmp_path):
    (tmp_path / "my_agent.py").write_text(WHOLE_AGENT)
    options = "--strict", "--case", "cancel-mid-stream"
    result = acp_turn("test-agent", *options, "--", sys.executable, "my_agent.py", cwd=tmp_path)
    assert result.returncode == 0, result.stdout


def test_the_clean_up_runs_after_a_cancel_and_its_usage_counts(acp_turn):
    outcome = outcome_of(acp_turn, CLEANING_UP, "--wall", 0.1)
    assert (outcome["stop_reason"], outcome["text"]) == ("cancelled", "Cleaned up.")
    assert outcome["usage"]["total_tokens"] == 42


def test_the_handler_replays_a_stored_session():
    stored = {"sessionId": "monday", "cwd": "/", "mcpServers": []}
    with subprocess.Popen([sys.executable, "-c", WITH_HANDLER], stdin=-1, stdout=-1) as agent:
        for method, params in ("initialize", {"protocolVersion": 1}), ("session/load", stored):
            request = {"jsonrpc": "2.0", "id": method, "method": method, "params": params}
            agent.stdin.write(json.dumps(request).encode() + b"\n")
        agent.stdin.flush()
        hello, replay, loaded = (json.loads(agent.stdout.readline()) for _ in range(3))
    assert hello["result"]["agentCapabilities"]["loadSession"]
    assert replay["params"]["update"]["content"]["text"] == "We chose the blue one."
    assert loaded["result"] == {}


def test_the_children_end_as_the_page_says(acp_turn):
    outcome = outcome_of(acp_turn, WITH_CHILDREN)
    assert (outcome["stop_reason"], outcome["cause"]) == ("max_tokens", "max_total_tokens")
    assert (outcome["text"], outcome["usage"]["total_tokens"]) == ("causes: token_budget. ", 600)


def test_the_runners_page_names_every_case():
    assert [name for name in PROBES[1] | PROBES[2] if f"| `{name}`" not in RUNNER] == []
