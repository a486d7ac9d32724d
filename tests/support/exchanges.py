"""Short exchanges for the audit's tests, and the forms in which loggers save them."""

import io
import json
from contextlib import closing
from datetime import UTC, datetime

import pytest

from acp_turn_tools.audit.report import LogReport

USAGE = {"totalTokens": 30, "inputTokens": 20, "outputTokens": 10}


def client(**message):
    return "client", {"jsonrpc": "2.0", **message}


def agent(**message):
    return "agent", {"jsonrpc": "2.0", **message}


def handshake(version=1, **capabilities):
    return [
        client(id="hello", method="initialize", params={"protocolVersion": version}),
        agent(id="hello", result={"protocolVersion": version, "agentCapabilities": capabilities}),
    ]


def prompt(id=1, session="s"):
    return client(id=id, method="session/prompt", params={"sessionId": session, "prompt": []})


def cancel(session="s", **fields):
    return client(method="session/cancel", params={"sessionId": session}, **fields)


def update(name, session="s", **fields):
    body = {"sessionUpdate": name, **fields}
    return agent(method="session/update", params={"sessionId": session, "update": body})


def say(text="Hello", session="s"):
    return update("agent_message_chunk", session, content={"type": "text", "text": text})


def tool(status, id="call"):
    return update("tool_call_update", toolCallId=id, status=status)


def ask(id=0):
    return agent(id=id, method="session/request_permission", params={"sessionId": "s"})


def decide(outcome, id=0):
    return client(id=id, result={"outcome": {"outcome": outcome}})


def answer(reason, id=1, usage=USAGE, cause=None):
    snapshot = {"_meta": {"vendor/session": {"last_stop_reason": cause}}} if cause else {}
    return agent(id=id, result={"stopReason": reason, "usage": usage, **snapshot})


def error(code, id=1):
    return agent(id=id, error={"code": code, "message": "Stopped", "data": {"usage": USAGE}})


def timed(story):
    """Frames are 10 ms apart, and a number in the story is a pause in seconds."""
    t = 1.0
    for step in story:
        t = round(t + (0.01 if isinstance(step, tuple) else step), 3)
        if isinstance(step, tuple):
            yield t, *step


def iso(t):
    return datetime.fromtimestamp(1_800_000_000 + t, UTC).isoformat(timespec="milliseconds")


def kind(message):
    if "method" not in message:
        return "response"
    return "request" if "id" in message else "notification"


def body(message):
    return next((message[key] for key in ("params", "result", "error") if key in message), None)


def zed(frames, **layout):
    stderr = {"_direction": "stderr", "_type": "stderr", "params": json.dumps(answer("x")[1])}
    records = [
        {
            "_direction": "outgoing" if sender == "client" else "incoming",
            "_type": kind(message),
            "id": message.get("id"),
            "method": message.get("method", "session/prompt"),
            "params": body(message),
        }
        for _, sender, message in frames
    ]
    return json.dumps([stderr, *records], **layout)


def conductor(t, sent, message):
    event = {"type": kind(message), "ts": t} | {k: v for k, v in message.items() if k != "jsonrpc"}
    if kind(message) == "response":
        event = {"type": "response", "ts": t, "id": message["id"]}
        event |= {"is_error": "error" in message, "payload": body(message)}
    hops = [("Client", "Proxy(0)"), ("Proxy(0)", "Agent")]
    hops = hops if sent else [hop[::-1] for hop in hops[::-1]]
    return "\n".join(json.dumps(event | {"from": a, "to": b}) for a, b in hops)


def kit_report(frames):
    transcript = [
        {"dir": "sent" if sender == "client" else "received", "t": t, "raw": json.dumps(message)}
        for t, sender, message in frames
    ]
    return json.dumps({"requirements": [{"tests": [{"transcript": transcript}]}]}, indent=1)


def lines(line, title=""):
    return lambda frames: (
        title + "".join(f"{line(t, by == 'client', message)}\n" for t, by, message in frames)
    )


def wrapper(time_key, stamp, label_key, labels, key, encode=lambda message: message):
    return lines(
        lambda t, sent, message: json.dumps(
            {time_key: stamp(t), label_key: labels[not sent], key: encode(message)}
        )
    )


def text(stamp, labels, title=""):
    return lines(lambda t, sent, m: f"{stamp(t)}{labels[not sent]}{json.dumps(m)}", title)


TIMED_FORMS = {
    "trace": wrapper("t", float, "from", ("client", "agent"), "message"),
    "acpdbg": wrapper("ts", iso, "direction", ("sent", "received"), "frame"),
    "inspector": wrapper("ts", iso, "direction", ("fromClient", "fromAgent"), "json", json.dumps),
    "epoch-ms": wrapper(
        "timestamp",
        lambda t: 1_800_000_000_000 + round(t * 1000),
        "dir",
        ("client_to_agent", "agent_to_client"),
        "payload",
    ),
    "conductor": lines(conductor),
    "kit-report": kit_report,
    "arrows": text(lambda t: f"{t:8.3f} ", ("--> ", "<-- "), f"# e.g. {json.dumps(prompt()[1])}\n"),
    "coloured": text(lambda t: f"\x1b[2m{t}\x1b[0m \x1b[32m", ("out\x1b[0m ", "in\x1b[0m ")),
    "clock": text(lambda t: f"[{iso(t)[11:23]}] INFO agent: ", ("", "")),
    "codecompanion": text(
        lambda t: iso(t)[:23].replace("T", " ") + "\n", ("Sent:\n", "Received:\n")
    ),
}
UNTIMED_FORMS = {
    "bare": text(lambda t: "", ("", "")),
    "bare-indented": lines(lambda t, sent, message: json.dumps(message, indent=2)),
    "zed": lambda frames: zed(frames, indent=2),
    "zed-on-one-line": zed,
    "send-recv": text(lambda t: "", ("[SEND] ", "[RECV] "), "Log of a {short} session\n"),
}
FORMS = TIMED_FORMS | UNTIMED_FORMS


def saved(story, form="trace"):
    return FORMS[form](list(timed(story)))


def audited(log, **options):
    """What `audit --json` prints for this text."""
    with closing(LogReport("log", as_json=True)) as report:
        report.read(io.StringIO(log), **options)
        report.write(out := io.StringIO())
    return json.loads(out.getvalue(), parse_constant=pytest.fail)


def found(report):
    return [f"{each['level']} {each['side']} {each['rule']}" for each in report["findings"]]
