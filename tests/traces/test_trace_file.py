import json
import os
from base64 import b64decode, b64encode
from pathlib import Path

import pytest

from acp_turn.tracing import trace_file
from acp_turn.tracing.live_trace import LiveTrace
from acp_turn.tracing.redaction import Redactor
from acp_turn.tracing.trace_file import TraceFile
from acp_turn_tools.findings import Finding
from support.exchanges import answer, ask, audited, cancel, decide, found, prompt, say, tool, update

SECRET = "hunter2"


def messages(path):
    return [json.loads(line)["message"] for line in path.read_text().splitlines()]


def new_session(**params):
    return {"id": 1, "method": "session/new", "params": params}


def server(**fields):
    return new_session(mcpServers=[{"name": "files", **fields}])


def in_meta(**fields):
    return {"id": 1, "method": "session/prompt", "params": {"_meta": {"vendor": fields}}}


LEAKS = [
    server(env=[{"name": "ANYTHING", "value": SECRET}]),
    server(env={"name": SECRET, "type": SECRET}),
    server(headers=[{"name": "X-Tenant", "value": SECRET}]),
    server(args=["serve", SECRET]),
    server(command=f"serve --api-key {SECRET}"),
    server(url=f"https://me:{SECRET}@mcp.example/{SECRET}/mcp?x={SECRET}#{SECRET}"),
    server(url=f"https://me:a/{SECRET}@mcp.example"),
    server(url=f"https://{SECRET}/a@mcp.example"),
    server(_meta={"name": SECRET}),
    new_session(_meta={"vendor": {"anything": SECRET}}),
    {"id": 1, "method": "initialize", "params": {"_meta": {"anything": SECRET}}},
    {"id": 1, "method": "authenticate", "params": {"methodId": "key", "anything": SECRET}},
    {"id": 1, "method": "authenticate", "params": {"_meta": {"methodId": SECRET, "id": SECRET}}},
    {"id": 1, "method": "terminal/create", "params": {"env": [{"name": "A", "value": SECRET}]}},
    {"id": 1, "method": "terminal/create", "params": {"args": ["--password", SECRET]}},
    {"id": 1, "method": "terminal/create", "params": {"args": [f"--token={SECRET}"]}},
    {"id": 1, "result": {"_meta": {"accessToken": SECRET}}},
    in_meta(apiKey=SECRET),
    in_meta(OPENAI_API_KEY=SECRET),
    in_meta(key=SECRET),
    in_meta(tokens={"github": SECRET}),
    in_meta(credentials={"id": SECRET}),
    in_meta(kernel_env={"ANYTHING": SECRET}),
    in_meta(headers=[["X-Tenant", SECRET]]),
    in_meta(options=[{"name": "Authorization", "value": SECRET}]),
    in_meta(database=f"postgres://me:{SECRET}@db.example/x"),
    in_meta(config=json.dumps({"client_secret": SECRET})),
    say(f"curl -H 'Authorization: Bearer {SECRET}' https://x.example?access_token={SECRET}")[1],
    in_meta(command=["gh", "--token", SECRET]),
    in_meta(SECRET_KEY_BASE=SECRET),
    f"starting with API_KEY={SECRET}".encode(),
    json.dumps(server(args=[SECRET])).encode()[:-3],
    json.dumps([server(args=[SECRET])]).encode(),
]


@pytest.mark.parametrize("frame", LEAKS, ids=range(len(LEAKS)))
@pytest.mark.parametrize("keep_content", [False, True])
def test_a_credential_does_not_reach_the_file(frame, keep_content, tmp_path):
    before = repr(frame)
    with TraceFile(tmp_path / "trace", keep_content=keep_content) as trace:
        trace.write("client", frame, 0)
    assert len(messages(trace.path)) == 1
    assert SECRET not in trace.path.read_text()
    assert repr(frame) == before


@pytest.mark.parametrize(
    "text",
    [
        'API_KEY = "%" # stays',
        'PASSWORD="%" stays',
        'gh --token "%" stays',
        "login --db-password  '%' stays",
        r"{\"api_key\":\"%\",\"stays\":1}",
        '["gh", "--token", "%", "stays"]',
        "os.environ['OPENAI_KEY'] = '%'",
        'password: "%',
    ],
)
def test_a_quoted_value_goes_whole(text):
    assert Redactor().text(text.replace("%", "two words")) == text.replace("%", "[redacted]")


@pytest.mark.parametrize(
    "text",
    [
        *(f"{name}=% stays" for name in ("STRIPE_KEY", "DB_PASS", "GH_PAT", "SECRET_KEY_BASE")),
        "https://x.example/a?token=%&page=2",
        "curl -u me:% stays",
        "Cookie: %",
        "-----BEGIN PRIVATE KEY-----%-----END PRIVATE KEY-----",
    ],
)
def test_a_named_value_goes(text):
    assert Redactor().text(text.replace("%", "a=1/b")) == text.replace("%", "[redacted]")


@pytest.mark.parametrize("secret", ["Tr0ub&dor!x", "ab/Cd+ef/12=", "/kQZ7abcdefghij12", "x1" * 75])
@pytest.mark.parametrize("others", [0, 200])
def test_a_repeat_goes_whatever_stands_beside_it(secret, others):
    redactor = Redactor()
    values = [secret, "/usr/local/bin", "production", *(f"{n}-other-one" for n in range(others))]
    redactor.message("client", server(env=[{"name": "A", "value": each} for each in values]))
    text = "\x1b[31m%\x1b[0m y-% %.json in production from /usr/local/bin"
    assert redactor.text(text.replace("%", secret)) == text.replace("%", "[redacted]")


def test_a_name_that_was_removed_still_gives_its_value_away():
    redactor = Redactor()
    redactor.message("client", server(args=["-e", "GITHUB_TOKEN"]))
    assert SECRET not in redactor.text(f"GITHUB_TOKEN={SECRET}")


def test_nor_does_the_result_of_a_login():
    redact = Redactor().message
    redact("client", {"id": 1, "method": "authenticate", "params": {}})
    redact("client", {"id": 1, "result": {}})  # for a request of the agent's
    assert SECRET not in str(redact("agent", {"id": 1.0, "result": {"_meta": {"x": SECRET}}}))


def test_nor_does_a_credential_that_the_agent_repeats():
    redact = Redactor().message
    redact("client", server(args=[SECRET], env=[{"name": "A", "value": "ghp_0123456789"}]))
    failure = {"code": -32602, "message": "Bad ghp_0123456789", "data": {"input": SECRET}}
    assert redact("agent", {"id": 1, "error": failure})["error"] == {
        "code": -32602, "message": "Bad [redacted]", "data": {"input": "[redacted]"}
    }  # fmt: skip
    assert redact(*say("Use ghp_0123456789.")) == say("Use [redacted].")[1]


def test_everything_that_a_turn_is_judged_by_stays():
    redactor = Redactor()
    same_words = ["token_budget", "session-12345", "agent_message_chunk", "max_tokens"]
    redactor.message("client", server(args=same_words))
    quota = {"token_count": {"input_tokens": 3}, "tokens": 7, "tokenUsage": {}}
    for sender, message in [
        prompt(session="session-12345"),
        say("The token limit is near. See https://example.org/docs?page=2", "session-12345"),
        say('{"input_tokens": 30, "token_count": 3} MAX_TOKENS=5 --max-tokens 9 token == other'),
        tool("in_progress"),
        ask(),
        cancel(),
        decide("cancelled"),
        update("token_usage", usage={"totalTokens": 5}, _meta=quota),
        answer("max_tokens", cause="token_budget"),
    ]:
        assert redactor.message(sender, message) == message


def test_the_file_is_private_and_an_existing_one_is_left_alone(tmp_path, capsys):
    wanted = tmp_path / "trace.jsonl"
    wanted.write_text("precious")
    (tmp_path / "trace.2.jsonl").symlink_to(tmp_path / "elsewhere")
    umask = os.umask(0)
    try:
        with TraceFile(wanted, keep_content=True) as trace:
            trace.write("client", prompt()[1], t=1.5)
            written = json.loads(trace.path.read_text())  # before it is closed
    finally:
        os.umask(umask)
    assert written == {"t": 1.5, "from": "client", "message": prompt()[1]}
    assert (trace.path.name, trace.path.stat().st_mode & 0o777) == ("trace.3.jsonl", 0o600)
    assert (wanted.read_text(), (tmp_path / "elsewhere").exists()) == ("precious", False)
    assert "trace.3.jsonl" in capsys.readouterr().err


@pytest.mark.parametrize("cut", [1, 7, 1000])
def test_bytes_may_be_cut_anywhere(cut, tmp_path):
    frames = [say("é\u2028")[1], say("\ud83d")[1]]
    wire = f"{json.dumps(frames[0], ensure_ascii=False)}\r\n\nLoading\n{json.dumps(frames[1])}"
    with LiveTrace(tmp_path / "trace", keep_content=True) as trace:
        for start in range(0, len(wire.encode()), cut):
            trace.feed("agent", wire.encode()[start : start + cut])
    assert messages(trace.path) == [frames[0], "Loading", frames[1]]


def audit_of(wire, tmp_path):
    with TraceFile(tmp_path / "trace") as trace:
        trace.write(*prompt(), 0)
        trace.write(*tool("pending"), 0)
        for line in wire.encode().splitlines(keepends=True):
            trace.write("agent", line, 0, is_whole=line.endswith(b"\n"))
    return audited(trace.path.read_text())


def holding(frame, value):
    return json.dumps(frame[1] | {"_meta": "%"}).replace('"%"', value) + "\n"


def test_a_deep_answer_is_stored_without_its_depths(tmp_path):
    report = audit_of(holding(answer("refusal"), "[" * 600 + "]" * 600), tmp_path)
    assert (report["turns"][0]["stop_reason"], report["skipped"]) == ("refusal", 0)


@pytest.mark.parametrize(
    "value", ["[" * 50_000 + "]" * 50_000, "9" * 5000, f'"{"x" * 200_000}"'], ids=len
)
@pytest.mark.parametrize("lost", ["answer", "update"])
def test_what_could_not_be_stored_is_held_against_nobody(value, lost, tmp_path, monkeypatch):
    monkeypatch.setattr(trace_file, "LONGEST_FRAME", 150_000)
    wire = holding(answer("end_turn"), value)
    if lost == "update":
        wire = holding(tool("completed"), value) + holding(answer("end_turn"), "0")
    report = audit_of(wire, tmp_path)
    assert (found(report), report["first_skipped_line"]) == ([], 3)


def test_broken_json_is_the_senders_fault_unless_the_recording_ended_first(tmp_path):
    assert "violation agent ACP-stdout" in found(audit_of('{"id": 1,\n', tmp_path))
    assert found(audit_of('{"id": 1,', tmp_path)) == []


def test_a_full_disk_is_reported_once(need, capsys):
    with TraceFile(need(Path("/dev/full"))) as trace:
        trace.write("client", prompt()[1], 0)
        trace.write("client", cancel()[1], 0)
    assert capsys.readouterr().err.count("No space left") == 1


def test_a_finding_must_cite_a_rule_that_exists():
    assert Finding.of("ACP-halt", "agent", "", "").level == "warning"
    with pytest.raises(ValueError, match="did you mean 'ACP-cancelled'"):
        Finding("ACP-canceled", "agent", "violation", "", "")


def test_a_secret_in_a_terminals_output_is_taken_out_of_its_base64():
    output = {"data": b64encode(f"API_KEY={SECRET}\n".encode() + b"\xff").decode()}
    chunk = Redactor().value({"sessionUpdate": "terminal_output_chunk", **output})
    whole = Redactor().value({"sessionUpdate": "terminal_update", "output": output})["output"]
    assert b64decode(chunk["data"]) == b64decode(whole["data"]) == b"API_KEY=[redacted]\n\xff"
