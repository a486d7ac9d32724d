"""A live trace takes frames at once, however slowly they can be written."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

from acp_turn.tracing import live_trace
from acp_turn.tracing.live_trace import LiveTrace
from support.exchanges import audited, found, prompt, say


def test_frames_past_the_backlog_are_counted_and_held_against_nobody(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(live_trace, "LONGEST_BACKLOG", 10**6)
    os.mkfifo(path := tmp_path / "stalled")
    reading = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    os.set_blocking(reading, True)
    with os.fdopen(reading) as file, ThreadPoolExecutor() as pool:
        with LiveTrace(path, keep_content=True) as trace:
            trace.tap("sent", json.dumps(prompt()[1]).encode())
            for _ in range(100):
                trace.tap("received", json.dumps(say("x" * 100_000)[1]).encode())
            written = pool.submit(file.read)
        report = audited(written.result())
    assert (report["skipped"], found(report)) == (1, [])
    assert f"lacks {101 - report['frames']} frames" in capsys.readouterr().err
