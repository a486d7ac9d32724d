"""An agent that misbehaves as its first argument says. The second is a folder for its notes."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

USAGE = {"totalTokens": 30, "inputTokens": 20, "outputTokens": 10}
DEAF_CHILD = "import signal, time; signal.signal(15, signal.SIG_IGN); print(); time.sleep(300)"
STOPS_READING = ("closes stdin at once", "never reads")
writing = threading.Lock()


def command(fault, folder):
    return [sys.executable, "-S", __file__, fault, str(folder)]


def write(data):
    with writing:
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()


def frame(**message):
    return json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n"


def update(name, **fields):
    params = {"sessionId": "s", "update": {"sessionUpdate": name, **fields}}
    return frame(method="session/update", params=params)


def chunk(text):
    return update("agent_message_chunk", content={"type": "text", "text": text})


def answer(request, reason="end_turn"):
    return frame(id=request["id"], result={"stopReason": reason, "usage": USAGE})


def forever(data):
    while True:
        write(data)


def note(pid):
    with Path(sys.argv[2], "pids").open("a") as pids:
        print(pid, file=pids)


def start_child(**options):
    child = subprocess.Popen([sys.executable, "-Sc", DEAF_CHILD], **options)
    note(child.pid)
    return child


def handshake(fault, request, authenticated):
    if fault == "silent":
        print("Opening a browser to log in", file=sys.stderr, flush=True)
        time.sleep(300)
    if fault == "crashes at start":
        sys.exit("ImportError: no module named model")
    if request["method"] == "initialize":
        if fault == "refuses v1":
            return {"error": {"code": -32022, "message": "Only v2", "data": {"supported": [2]}}}
        version = 2 if fault == "answers v2" else 1
        return {"result": {"protocolVersion": version, "authMethods": [{"id": "api-key"}]}}
    if fault == "wants authentication" and not authenticated:
        return {"error": {"code": -32000, "message": "Authentication required"}}
    if fault == "closes stdin at once":
        os.close(0)
    return {"result": {"sessionId": "s"}}


def prompted(fault, request):
    if fault != "speaks in dialects":
        write(chunk("so far") + update("token_usage", usage={"totalTokens": 7}))
    match fault:
        case "closes stdin":
            os.close(0)
            while not Path(sys.argv[2], "grace").exists():
                time.sleep(0.01)
            write(answer(request))
            time.sleep(300)
        case "closes stdout":
            os.close(1)
        case "floods stderr":
            sys.stderr.write("warning\n" * 2_000_000)
            write(answer(request))
        case "logs to stdout":
            write(b"Loaded credentials.\n\xff\xfe\x80\n" + answer(request))
        case "sends large frames":
            write(chunk(request["params"]["prompt"][0]["text"]) + answer(request))
        case "sends an endless line":
            forever(b"x" * 2**20)
        case "asks and never reads":
            forever(frame(id="x" * 2**20, method="_unknown"))
        case "floods":
            forever(chunk(".") * 100)
        case "floods and answers":
            threading.Thread(target=forever, args=[chunk(".") * 100], daemon=True).start()
        case "dies mid-frame":
            print("Out of memory", file=sys.stderr, flush=True)
            write(answer(request)[:30])
            os.kill(os.getpid(), signal.SIGKILL)
        case "exits without a line feed":
            write(answer(request).strip())
            sys.exit()
        case "ignores SIGTERM":
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            write(answer(request))
            time.sleep(300)
        case "leaves a child":
            start_child(stdout=subprocess.PIPE).stdout.readline()
            write(answer(request))
        case "dies while a child holds its pipe":
            start_child()
            sys.exit(3)
        case "answers a little later":
            time.sleep(0.05)
            write(chunk(".") * 300 + answer(request))
            Path(sys.argv[2], "answered").touch()
        case "sends control characters":
            evil = "\x1b]0;owned\x07\x9b2J\r\u202e[bold]\n  9.999s  done         completed"
            write(chunk(evil) + update("tool_call", toolCallId=evil, title=evil, status=evil))
            options = [{"optionId": "a", "name": evil, "kind": evil}]
            params = {"sessionId": "s", "toolCall": {"title": evil}, "options": options}
            write(frame(id=0, method="session/request_permission", params=params))
            sys.stdin.readline()
            sys.exit(evil)
        case "wants authentication":
            write(answer(request))
        case "waits with a child":
            start_child(stdout=subprocess.PIPE).stdout.readline()
            write(chunk("started"))
            Path(sys.argv[2], "started").touch()
        case "thinks 100 MB":
            thought = {"type": "text", "text": "x" * 10**6 + "!"}
            for _ in range(100):
                write(update("agent_thought_chunk", content=thought))
            write(answer(request))
            Path(sys.argv[2], "answered").touch()
        case "speaks behind its answer":
            write(answer(request) + update("session_info_update", title="Housekeeping"))
            sys.stdin.read()
            write(chunk("late"))
        case "answers on its way out":
            sys.stdin.read()
            write(answer(request, "cancelled"))
        case "speaks in dialects":
            meta = {"codex": {"threadStatus": {"type": "systemError"}}, "usage": USAGE}
            write(update("usage_update", cost={"amount": 0.0125, "currency": "USD"}, _meta=meta))
            write(frame(id=request["id"], result={"stopReason": "end_turn"}))
        case "offers only always":
            options = [{"optionId": kind, "kind": kind} for kind in ("allow_always", "reject_once")]
            params = {"sessionId": "s", "toolCall": {"toolCallId": "call"}, "options": options}
            write(frame(id=0, method="session/request_permission", params=params))
            sys.stdin.readline()
            write(answer(request))
        case "logs its keys and dies":
            sys.exit(f"Refused {sys.argv[-1]} and {os.environ['MODEL_TOKEN']}")


def main(fault):
    note(os.getpid())
    authenticated = False
    for line in sys.stdin:
        request = json.loads(line)
        match request.get("method"):
            case "authenticate":
                authenticated = request["params"]["methodId"] == "api-key"
                write(frame(id=request["id"], result={}))
            case "initialize" | "session/new":
                write(frame(id=request["id"], **handshake(fault, request, authenticated)))
                if request["method"] == "session/new" and fault in STOPS_READING:
                    time.sleep(300)
            case "session/prompt":
                prompted(fault, prompt := request)
            case "session/cancel" if fault != "deaf":
                Path(sys.argv[2], "cancelled").touch()
                write(answer(prompt, "cancelled"))


if __name__ == "__main__":
    main(sys.argv[1])
