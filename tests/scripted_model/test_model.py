"""How the scripted model reads a request: its shell, its place in the script, and what is aside."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from acp_turn_tools.scripted_model.environment import agent_environment
from acp_turn_tools.scripted_model.model import FINISHED, ScriptedModel

TEXT = {"type": "string"}
RESULT = {"role": "tool", "content": "ok"}


def tool(name, required=(), **properties):
    return {"name": name, "parameters": {"properties": properties, "required": list(required)}}


SHELL = tool("bash", command=TEXT)


def user(text):
    return {"role": "user", "content": text}


def ask(model, *messages, tools=(SHELL,)):
    return model.take({"messages": list(messages), "tools": list(tools)})


@pytest.mark.parametrize(
    ("shell", "arguments"),
    [
        (tool("Bash", command=TEXT, timeout={"type": "number"}), {"command": "echo step 1"}),
        (tool("shell", command={"type": "array"}), {"command": ["sh", "-c", "echo step 1"]}),
        (
            tool("exec_command", cmd=TEXT, yield_time_ms={"type": "number", "maximum": 9000}),
            {"cmd": "echo step 1", "yield_time_ms": 9000},
        ),
        (
            tool("terminal", ["cd", "detach"], command=TEXT, cd=TEXT, detach={"type": "BOOLEAN"}),
            {"command": "echo step 1", "cd": ".", "detach": False},
        ),
    ],
)
def test_the_shell_is_picked_from_the_request_and_given_what_it_requires(shell, arguments):
    others = tool("run_editor", command={"enum": ["view"]}), tool("read_shell_log", path=TEXT)
    call = ask(ScriptedModel(), user("Work."), tools=[*others, shell])
    assert call.tool == (shell["name"], arguments)


def test_only_the_approval_script_uses_a_shells_way_to_ask():
    tools = [tool("exec_command", cmd=TEXT, sandbox_permissions=TEXT, justification=TEXT)]
    for script, asks in ("approval", True), ("long-command", False):
        _, arguments = ask(ScriptedModel(script), user("Work."), tools=tools).tool
        assert ("sandbox_permissions" in arguments) == asks
    assert ask(ScriptedModel("approval"), user("Work.")).tool[1].keys() == {"command"}


def test_each_prompt_starts_its_script_afresh():
    model, earlier = ScriptedModel(), [user("Work."), RESULT, {"content": FINISHED}]
    assert ask(model, *earlier, user("Again.")).ending == "tool"
    assert ask(model, *earlier, user("[script: refusal]"), RESULT).ending == "refusal"
    assert ask(model, user("[script: refusal]"), RESULT, user("Go on.")).ending == "refusal"
    assert ask(model, user("[script: overflow]"), *earlier[1:], user("Again.")).cue == model.default


def test_side_requests_follow_no_script():
    model, prompt = ScriptedModel(), user("Work. [script: stall 1]")
    assert ask(model, user("Write a title for this."), prompt, tools=[]).cue is None
    assert ask(model, prompt).ending == "stall"
    assert ask(model, user("Is this safe?"), prompt, tools=[]).cue is None
    assert ask(model, prompt, user("[SUGGESTION MODE: guess]")).cue is None
    assert ask(model, prompt, {"content": FINISHED}, user("What have you learnt?")).cue is None


def test_an_overflow_lasts_until_a_summary_takes_the_place_of_the_history():
    model, history = (
        ScriptedModel(),
        [user("[script: overflow 1]"), RESULT | {"content": "A summary"}],
    )
    assert [ask(model, *history).ending for _ in range(2)] == ["overflow", "overflow"]
    summary = ask(model, *history, user("Summarise all this."))
    last = ask(model, user(summary.text))
    assert (summary.cue, last.cue.turn, last.ending) == (None, 1, "done")


KEYS = "messages input contents tools name parameters properties required command enum type role"
ANY_JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["bash", "command", "user", "[script: stall]"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(KEYS.split()), inner),
    max_leaves=12,
)


@settings(max_examples=50)
@given(st.dictionaries(st.sampled_from(KEYS.split()[:4]), ANY_JSON))
def test_any_request_gets_a_reply(request):
    assert ScriptedModel().take(request).text


def test_no_real_key_or_other_route_reaches_the_agent():
    real = ["OPENAI_API_KEY", "GOOGLE_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"]
    real += ["CLAUDE_CODE_USE_BEDROCK", "OPENAI_BASE_URL"]
    given = agent_environment("http://127.0.0.1:1", dict.fromkeys(real, "real") | {"PATH": "/bin"})
    assert "real" not in given.values()
    assert (given["PATH"], given["OPENAI_BASE_URL"]) == ("/bin", "http://127.0.0.1:1/v1")
    assert given["NO_PROXY"] == "127.0.0.1"
