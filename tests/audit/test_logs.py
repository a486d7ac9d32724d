"""Logs as people save them, and the audit as a command."""

import cProfile
import io
import json
import subprocess
import sys
import tracemalloc
from contextlib import closing, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acp_turn_tools.audit import sessions
from acp_turn_tools.audit import turn as turn_module
from acp_turn_tools.audit.connection import CannotJudge
from acp_turn_tools.audit.judge import Judge
from acp_turn_tools.audit.report import LogReport
from acp_turn_tools.traces import scanning
from acp_turn_tools.traces.scanning import Unreadable
from support import exchanges_v2 as v2
from support.exchanges import (
    FORMS,
    answer,
    ask,
    audited,
    cancel,
    client,
    decide,
    error,
    found,
    handshake,
    prompt,
    saved,
    say,
    tool,
    update,
)

TRICKY = 'a {"brace": [1, "é\u2028\ud83d"]}\n'
GOOD = [*handshake(), prompt(), say(TRICKY), ask(), cancel(), decide("cancelled")]
BAD = [*GOOD, answer("end_turn")]
GOOD += [answer("cancelled"), prompt(2), say(), answer("end_turn", 2)]


@pytest.fixture
def log(tmp_path):
    def write(text, name="log"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("chunk", [1, 7, 64])
def test_the_report_does_not_depend_on_where_reads_end(form, chunk, monkeypatch):
    expected = audited(saved(BAD, form))
    monkeypatch.setattr(scanning, "CHUNK", chunk)
    assert audited(saved(BAD, form)) == expected


@pytest.mark.parametrize("form", ["trace", "bare", "zed", "zed-on-one-line", "codecompanion"])
def test_a_log_cut_at_any_character_is_no_violation(form):
    text = saved(GOOD, form)
    for end in range(text.index("session/prompt", text.index("agentCap")), len(text), 3):
        for part in (text[:end], text[len(text) - end :]):
            assert not [each for each in found(audited(part)) if "violation" in each], part


@pytest.mark.parametrize("form", ["trace", "bare", "send-recv"])
def test_a_damaged_line_is_reported_and_blames_nobody(form):
    lines = saved(GOOD, form).splitlines()
    for number, line in enumerate(lines):
        if "jsonrpc" in line:
            report = audited("\n".join([*lines[:number], line[:-9], *lines[number + 1 :]]))
            assert (report["skipped"], report["first_skipped_line"]) == (1, number + 1)
            assert {each["level"] for each in report["findings"]} <= {"unclear"}


@pytest.mark.parametrize("form", ["bare", "codecompanion"])
@pytest.mark.parametrize("noise", ["[stderr] Loaded settings:\n", "stderr: Aborting:\n"])
def test_a_line_of_stderr_does_not_swallow_the_frame_below(form, noise):
    report = audited(
        saved(BAD, form).replace("}\n", "}\n" + noise).replace("\nSent", f"\n{noise}Sent")
    )
    assert (report["frames"], found(report)) == (len(BAD), ["violation agent ACP-cancelled"])


@pytest.mark.parametrize("form", ["bare", "send-recv", "clock", "acpdbg"])
@pytest.mark.parametrize("words", ["INFO prompt finished: ", "agent received in 3 s:\n"])
def test_a_quoted_frame_is_no_second_frame_but_one_sent_twice_is(form, words):
    story = [prompt(), cancel(), answer("cancelled")]
    text = saved(story, form)
    for quoted in (
        *(frame for _, frame in story),
        {"id": 1, "result": {"stopReason": "cancelled"}},
    ):
        text += f"{words}{json.dumps(quoted)}\n"
    assert (audited(text)["frames"], found(audited(text))) == (3, [])
    for second in ("cancelled", "end_turn"):
        twice = audited(text + saved([answer(second)], form))
        assert found(twice) == ["violation agent ACP-answer"]


@pytest.mark.parametrize(
    ("cancelled_at", "answered_at", "seconds", "findings"),
    [
        ("23:59:59.000", "00:00:09.000", 10, ["violation", "warning"]),
        ("00:00:00.001", "23:59:59.999", -0.002, ["unclear"]),  # logged out of order
    ],
)
def test_times_of_day_run_on_past_midnight(cancelled_at, answered_at, seconds, findings):
    times = ("23:59:50.000", cancelled_at, answered_at)
    frames = zip(times, (prompt(), cancel(), answer("end_turn")), strict=True)
    report = audited("".join(f"{t} {json.dumps(frame)}\n" for t, (_, frame) in frames))
    assert report["turns"][0]["cancel_to_answer_s"] == seconds
    assert [each["level"] for each in report["findings"]] == findings


@pytest.mark.parametrize("form", FORMS)
def test_an_id_is_the_same_with_a_fraction_of_zero(form):
    report = audited(saved([*handshake(), prompt(2), answer("end_turn", 2.0)], form))
    assert (report["turns"][0]["verdict"], found(report)) == ("completed", [])


def test_counts_too_large_to_print_are_malformed():
    spend = update("token_usage", usage={"totalTokens": 10**4300 - 1})
    report = audited(saved([prompt(), spend, spend, answer("end_turn", usage=None)]))
    assert report["turns"][0]["usage"] is None


def test_a_closed_standard_input_is_bad_input():
    command = ["sh", "-c", '"$0" -m acp_turn_tools audit - <&-', sys.executable]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (2, "Error: -: standard input is closed\n")


def test_a_wrapper_that_lost_its_message_is_reported():
    log = saved(GOOD, "acpdbg").splitlines()
    log[2] = json.dumps({"direction": "sent", "frame": "(elided)"})
    report = audited("\n".join(log))
    assert (report["first_skipped_line"], found(report)) == (3, [])


def test_a_bom_crlf_blank_lines_and_a_title_change_nothing(acp_turn, log):
    files = []
    for form in FORMS:
        text = saved(BAD, form)
        spaced = "Captured on Monday\n\n" + text.replace("}\n", "}\n\n").replace("\n", "\r\n")
        files += [log(text, form), log("\ufeff" + spaced, f"{form}.windows")]
    result = acp_turn("audit", "--json", *files)
    reports = [json.loads(line) for line in result.stdout.splitlines()]
    assert [found(each) for each in reports] == [["violation agent ACP-cancelled"]] * len(files)


def test_the_status_is_that_of_the_worst_file_and_every_file_is_judged(acp_turn, log):
    good, bad, other = log(saved(GOOD), "good"), log(saved(BAD), "bad"), log("Hello", "other")
    assert acp_turn("audit", good).returncode == 0
    assert acp_turn("audit", bad, good).returncode == 1
    result = acp_turn("audit", other, "missing", bad)
    assert result.returncode == 2
    assert "other: no ACP traffic" in result.stderr
    assert "missing: No such file" in result.stderr
    assert "turn 1, line 8: violation: ACP-cancelled (ACP MUST, agent)" in result.stdout
    assert "tokens 30 total, 20 input, 10 output" in result.stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no ACP traffic"),
        ('{"level": "info", "id": 1}', "no ACP traffic"),
        (saved([client(id=1, method="initialize", params={"protocolVersion": "2025"})]), "no ACP"),
        (saved(GOOD).encode("utf-16").decode(errors="replace"), "the file is in UTF-16"),
        (saved(handshake(version=3)), "line 2: this is ACP v3"),
        (saved([client(method="session/prompt")], "bare"), "line 1: a prompt has no id"),
        ('\n{"a": ' + "[" * 100_000, "line 2: the JSON is nested too deeply"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_a_file_that_cannot_be_judged_says_why(text, message):
    with pytest.raises((Unreadable, CannotJudge), match=message):
        audited(text)


def test_no_depth_of_nesting_gives_a_traceback(acp_turn, log):
    text = saved([prompt(), answer("%")], "bare")
    files = [log(text.replace('"%"', "[" * n + "]" * n), str(n)) for n in range(940, 1000)]
    assert "Traceback" not in acp_turn("audit", *files).stderr


def test_a_long_frame_is_read_and_an_endless_one_refused(monkeypatch):
    text = saved([prompt(), say("x" * 3_000_000), answer("end_turn")])
    assert audited(text)["frames"] == 3
    monkeypatch.setattr(scanning, "LONGEST_RECORD", 2**20)
    with pytest.raises(Unreadable, match="line 2: a record is longer than 1 MiB"):
        audited(text)


def test_text_from_the_wire_stays_text(acp_turn):
    story = [prompt(session="\x1b[2J\nforged\ud800"), answer("\x9b31m\ud800\n")]
    result = acp_turn("audit", "-", input=saved(story))
    assert "\\x1b[2J\\nforged" in result.stdout
    assert result.stdout.replace("\n", "").isprintable()


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=3,
)


VARIED = (
    [*GOOD, prompt(3), tool("pending"), update("token_usage", usage={}), error(1, 3)],
    [
        *(*v2.HANDSHAKE, prompt(), v2.echo(), v2.state("running"), v2.say(), ask(), cancel()),
        *(prompt(2), v2.echo(2), v2.withdraw(), v2.idle("cancelled"), v2.ack(), v2.ack(2)),
    ],
)


@given(
    st.data(), st.sampled_from(VARIED), st.sampled_from(["trace", "bare", "acpdbg", "conductor"])
)
def test_no_value_in_any_field_crashes_the_audit(data, story, form):
    records = [json.loads(line) for line in saved(story, form).splitlines()]
    for _ in range(6):
        holder = data.draw(st.sampled_from(records))
        key = data.draw(st.sampled_from([*holder]))
        while isinstance(holder[key], dict) and holder[key] and data.draw(st.integers(0, 3)):
            holder, key = holder[key], data.draw(st.sampled_from([*holder[key]]))
        holder[key] = data.draw(JSON)
    with (
        closing(LogReport("log", as_json=False, draws=True)) as report,
        suppress(Unreadable, CannotJudge),
    ):
        report.read(io.StringIO("\n".join(map(json.dumps, records))))
        report.write(io.StringIO())
        assert report.diagram() or not report.turns


def one_long_turn(size):
    return [prompt(), *(tool("completed", f"call {n}") for n in range(size))]


def many_faulty_turns(size):
    return [frame for n in range(size) for frame in (prompt(n, f"s{n}"), answer("?", n))]


def much_work_behind_a_held_prompt(size):
    turns = ((v2.echo(n), v2.state("running"), v2.idle("end_turn")) for n in range(size))
    return [prompt(), *(frame for turn in turns for frame in turn)]


@pytest.mark.parametrize(
    ("story", "form"),
    [
        (one_long_turn, "zed-on-one-line"),
        (many_faulty_turns, "trace"),
        (much_work_behind_a_held_prompt, "trace"),
    ],
)
def test_memory_does_not_grow_with_the_frames(story, form, log, monkeypatch):
    for module in (turn_module, sessions):
        monkeypatch.setattr(module, "MOST_REMEMBERED", 100)
    monkeypatch.setattr(scanning, "CHUNK", 2**14)

    def peak(size):
        with (
            log(saved(story(size), form)).open() as file,
            closing(LogReport("log", as_json=True)) as report,
        ):
            tracemalloc.start()
            try:
                report.read(file)
                return tracemalloc.get_traced_memory()[1]
            finally:
                tracemalloc.stop()

    assert peak(4500) < 1.25 * peak(1500)


def test_a_finished_session_does_not_keep_its_tool_calls():
    def kept(calls):
        judge = Judge(lambda turn: None, lambda finding, spot, turn: None)
        tracemalloc.start()
        try:
            for n in range(100):
                tools = (update("tool_call", f"s{n}", toolCallId=f"t{k}") for k in range(calls))
                for frame in (prompt(n, f"s{n}"), *tools, answer("end_turn", n)):
                    judge.feed(None, *frame)
            return tracemalloc.get_traced_memory()[0]
        finally:
            tracemalloc.stop()

    assert kept(50) < 1.25 * kept(1)


@pytest.mark.parametrize(
    "turn",
    [
        lambda n: [say(session=f"s{n}"), answer("end_turn", n)],
        lambda n: [answer("end_turn", n), say(session=f"s{n}"), say(session=f"t{n}")],
        lambda n: [prompt(n, f"s{n}"), answer("end_turn", n), answer("end_turn", f"stray{n}")],
        lambda n: [prompt(n), cancel()],
        lambda n: [prompt(n), cancel(id=f"c{n}")],
        lambda n: [prompt(n), cancel(), v2.state("running"), v2.idle("cancelled")],
        lambda n: [prompt(n), v2.ack(n, f"-{n}"), v2.echo(n), v2.state("running")],
    ],
    ids=[
        "agent's side",
        "many running",
        "stray answers",
        "unanswered",
        "faulty cancels",
        "never acknowledged",
        "never echoed",
    ],
)
def test_work_grows_no_faster_than_the_log(turn):
    def calls(size):
        text = saved([frame for n in range(size) for frame in turn(n)])
        with cProfile.Profile() as profile:
            audited(text)
        return sum(each.callcount for each in profile.getstats())

    assert calls(900) < 3.3 * calls(300)


def test_the_diagram_shows_the_faulty_turn_or_the_one_asked_for(acp_turn, log, tmp_path):
    tools = [tool("completed", f"call{n}") for n in range(100)]
    long_turn = [prompt(2), *[say()] * 500, *tools, cancel(), *tools, error(-32800, 2)]
    file, diagram = log(saved([prompt(), answer("refusal"), *long_turn])), tmp_path / "turn.mmd"
    assert acp_turn("audit", file, "--diagram", diagram).returncode == 1
    drawn = diagram.read_text().replace("<br/>", " ")
    for expected in ("500 times", "steps left out", "session/cancel\n", "ACP-abort-not-error"):
        assert expected in drawn
    assert len(drawn.splitlines()) < 80
    acp_turn("audit", file, "--diagram", diagram, "--turn", 1)
    assert "refusal" in diagram.read_text()
    result = acp_turn("audit", file, "--diagram", diagram, "--turn", 3)
    assert (result.returncode, "no turn 3 to draw; it has 2" in result.stderr) == (2, True)
