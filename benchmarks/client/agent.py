"""The agent that every client is timed against. Its prompt names a workload and a size.

It writes prepared bytes, so that the client is the bottleneck. It notes in the file named by its
argument when it last read a cancel or wrote an answer, on the machine's monotonic clock.
"""

import json
import os
import sys
import time

out = sys.stdout.buffer
notes = os.open(sys.argv[1], os.O_WRONLY)


def frame(**message):
    return json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"


def update(session, name, **fields):
    params = {"sessionId": session, "update": {"sessionUpdate": name, **fields}}
    return frame(method="session/update", params=params)


def say(session, text):
    fields = {"messageId": "a"} if version == 2 else {}
    return update(session, "agent_message_chunk", **fields, content={"type": "text", "text": text})


def stream(session, workload, size):
    if workload == "text":
        thousand = say(session, "a word. ") * 1000
        out.writelines(thousand for _ in range(size // 1000))
    elif workload == "large":
        megabyte = say(
            session, "a line of text.\n" * (900_000 // 16)
        )  # under BenchFlow's 1 MiB cap
        out.writelines(megabyte for _ in range(size))
    elif workload in ("tools", "open"):
        name = "tool_call_update" if version == 2 else "tool_call"
        start = update(session, name, toolCallId="@", title="Read", kind="read")
        progress = update(session, "tool_call_update", toolCallId="@", status="in_progress")
        end = update(session, "tool_call_update", toolCallId="@", status="completed")
        # `tools` runs calls one after another. `open` has all of them open, then closes each.
        for step in [start + progress + end] if workload == "tools" else [start, progress, end]:
            out.writelines(step.replace(b"@", b"%d" % number) for number in range(size))


def note_time(less=0):
    os.pwrite(notes, b"%20.6f" % (time.monotonic() - less), 0)


def insert(session, request_id):
    """How a turn of v2 begins."""
    out.write(update(session, "user_message", messageId=f"u{request_id}"))
    out.write(frame(id=request_id, result={"messageId": f"u{request_id}"}))
    out.write(update(session, "state_update", state="running"))


def answer(session, request_id, reason):
    usage = {"totalTokens": 3, "inputTokens": 2, "outputTokens": 1}
    if version == 2:
        out.write(update(session, "state_update", state="idle", stopReason=reason, usage=usage))
    else:
        out.write(frame(id=request_id, result={"stopReason": reason, "usage": usage}))


hanging, version = {}, 1
for line in sys.stdin.buffer:
    message = json.loads(line)
    method, params = message.get("method"), message.get("params", {})
    if method == "initialize":
        version = params["protocolVersion"]
        more = {"info": {"name": "bench", "version": "1"}, "capabilities": {"session": {}}}
        result = {"protocolVersion": version} | (more if version == 2 else {})
        out.write(frame(id=message["id"], result=result))
    elif method == "session/new":
        out.write(frame(id=message["id"], result={"sessionId": f"s{message['id']}"}))
    elif method == "session/cancel" and params["sessionId"] in hanging:
        request_id, active_for = hanging.pop(params["sessionId"])
        note_time(less=active_for)
        answer(params["sessionId"], request_id, "cancelled")
    elif method == "session/prompt":
        workload, size = params["prompt"][0]["text"].split()
        session, began = params["sessionId"], time.monotonic()
        if version == 2:
            insert(session, message["id"])
        if workload in ("pause", "trail-off"):
            time.sleep(int(size) / 1000)
        if workload == "hang":
            hanging[session] = message["id"], 0
        elif workload == "trail-off":  # The idle deadline runs from this last word.
            out.write(say(session, "Well"))
            hanging[session] = message["id"], time.monotonic() - began
        else:
            stream(session, workload, int(size))
            note_time()
            answer(session, message["id"], "end_turn")
    out.flush()
