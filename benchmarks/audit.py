"""Speed and memory of `acp-turn audit` in each form of log, and the cost of `acp-turn record`.

python benchmarks/audit.py [FRAMES]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from itertools import count, islice
from pathlib import Path

ACP_TURN = [sys.executable, "-m", "acp_turn_tools"]
SESSIONS, RUNS = 4, 3


def update(session, number, version=1):
    body = {
        "sessionUpdate": "agent_message_chunk",
        "content": {"type": "text", "text": "A few words of the agent's message. "},
    }
    if number % 20 < 2:
        name = "tool_call" if version == 1 else "tool_call_update"
        status = "completed" if number % 20 else "pending"
        body = {"sessionUpdate": name, "toolCallId": f"t{number // 20}", "status": status}
    elif version == 2:
        body["messageId"] = f"a{number // 20}"
    return notification(session, body)


def notification(session, body):
    return {"method": "session/update", "params": {"sessionId": f"s{session}", "update": body}}


def v2_opening(session, id):
    yield notification(session, {"sessionUpdate": "user_message", "messageId": f"u{id}"})
    yield {"id": id, "result": {"messageId": f"u{id}"}}
    yield notification(session, {"sessionUpdate": "state_update", "state": "running"})


def traffic(updates, version):
    """Turns of four interleaved sessions, in which a tenth of the updates are for tools."""
    usage = {"totalTokens": 30, "inputTokens": 20, "outputTokens": 10}
    for first_id in count(0, SESSIONS):
        for session in range(SESSIONS):
            params = {"sessionId": f"s{session}", "prompt": [{"type": "text", "text": "Go on."}]}
            yield "client", {"id": first_id + session, "method": "session/prompt", "params": params}
            if version == 2:
                yield from (("agent", each) for each in v2_opening(session, first_id + session))
        for number in range(updates):
            yield from (("agent", update(session, number, version)) for session in range(SESSIONS))
        for session in range(SESSIONS):
            result = {"stopReason": "end_turn", "usage": usage}
            if version == 1:
                yield "agent", {"id": first_id + session, "result": result}
            else:
                idle = {"sessionUpdate": "state_update", "state": "idle"}
                yield "agent", notification(session, idle | result)


def zed(t, sent, message):
    kind = "response" if "result" in message else "request" if "id" in message else "notification"
    record = {"_direction": "outgoing" if sent else "incoming", "_type": kind}
    record |= {"id": message.get("id"), "method": message.get("method", "session/prompt")}
    return json.dumps(record | {"params": message.get("params", message.get("result"))}, indent=2)


def wrapped(t, sent, message):
    stamp = datetime.fromtimestamp(t, UTC).isoformat()
    return json.dumps({"ts": stamp, "direction": "send" if sent else "recv", "payload": message})


FORMS = {
    "trace": lambda t, sent, message: json.dumps(
        {"t": t, "from": "client" if sent else "agent", "message": message}
    ),
    "bare": lambda t, sent, message: json.dumps(message),
    "zed": zed,
    "wrapped": wrapped,
    "text": lambda t, sent, message: f"{t:.3f} {'-->' if sent else '<--'} {json.dumps(message)}",
}


def write_log(path, form, updates, version, frames):
    opening, between, closing = ("[\n", ",\n", "\n]") if form == "zed" else ("", "\n", "\n")
    with path.open("w") as file:
        for number, (sender, message) in enumerate(islice(traffic(updates, version), frames)):
            record = FORMS[form](number / 1000, sender == "client", {"jsonrpc": "2.0"} | message)
            file.write((between if number else opening) + record)
        file.write(closing)


def audit(path, frames):
    """Seconds on the clock and of CPU, start-up included, and peak memory in MiB."""
    started = time.perf_counter()
    with subprocess.Popen([*ACP_TURN, "audit", "--json", path], stdout=subprocess.PIPE) as process:
        head = process.stdout.read(1000)
        while process.stdout.read(2**16):
            pass
        _, status, used = os.wait4(process.pid, 0)
    assert status == 0
    assert f'"frames": {frames},'.encode() in head
    peak = used.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return time.perf_counter() - started, used.ru_utime + used.ru_stime, peak


def echo_times(command, rounds=2000):
    """Milliseconds to the first echo of a frame, and the median of the later ones."""
    frame = json.dumps({"jsonrpc": "2.0"} | update(0, 5)).encode() + b"\n"
    times = [time.perf_counter()]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        for _ in range(rounds):
            os.write(process.stdin.fileno(), frame)
            assert process.stdout.readline() == frame
            times.append(time.perf_counter())
    first, *rest = (1000 * (times[i + 1] - times[i]) for i in range(rounds))
    return first, statistics.median(rest)


def main(frames, scratch):
    print(f"audit, {frames:,} frames, best of {RUNS}, start-up included\n")
    print(
        "| Form | Updates a turn | Frames/s | Frames/s of CPU | Peak MiB | Same, a tenth as long |"
    )
    print("|---|--:|--:|--:|--:|--:|")
    log = scratch / "log"
    cases = [*((form, 200, 1) for form in FORMS), ("trace", 8, 1)]
    for form, updates, version in [*cases, ("trace", 200, 2), ("trace", 8, 2)]:
        write_log(log, form, updates, version, frames // 10)
        small = audit(log, frames // 10)[-1]
        write_log(log, form, updates, version, frames)
        wall, cpu, peak = map(min, zip(*(audit(log, frames) for _ in range(RUNS)), strict=True))
        figures = (updates, frames / wall, frames / cpu, peak, small)
        print(
            f"| {form}{', v2' if version == 2 else ''} |",
            *(f"{figure:,.0f} |" for figure in figures),
        )

    print(f"\nrecord, with `cat` for an agent, best of {RUNS}\n")
    print("| | Start to first echo, ms | Median round trip, ms |\n|---|--:|--:|")
    for name in ("direct", "recorded"):
        recorders = ([*ACP_TURN, "record", scratch / f"{run}.jsonl", "--"] for run in range(RUNS))
        runs = [echo_times([*each, "cat"] if name == "recorded" else ["cat"]) for each in recorders]
        first, later = map(min, zip(*runs, strict=True))
        print(f"| {name} | {first:.0f} | {later:.3f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        main(int(sys.argv[1]) if sys.argv[1:] else 1_000_000, Path(directory))
