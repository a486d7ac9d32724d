"""A client of one turn in its adapter, with a fault of choice.

python careless_adapter.py FAULT DIRECTORY

Even with the fault `none`, it waits for an answer for ever, reads no stderr and ends no process.
It writes the ids of its processes into the directory, as the names of files.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

fault, directory = sys.argv[1], Path(sys.argv[2])


def say(**line):
    print(json.dumps(line), flush=True)


def send(method, **members):
    print(json.dumps({"jsonrpc": "2.0", "method": method, **members}), file=agent.stdin, flush=True)


def is_first_time():
    mark = directory / "seen"
    return not mark.exists() and not mark.touch()


def take_turn(command):
    if fault == "crashes":
        sys.exit("out of cheese")
    if fault == "logs-on-stdout":
        print("\x1b[31mStarting turn", flush=True)
    if fault == "hangs-in-turn":
        time.sleep(600)
    session = {"sessionId": "session-1"}
    prompt = [{"type": "text", "text": command["prompt"]}]
    send("session/prompt", id=3, params={**session, "prompt": prompt})
    ending = {"verdict": "completed"}
    if command["wall"]:
        is_late = fault == "late" or (fault == "late-once" and is_first_time())
        is_late |= fault == "late-by-turns" and len(list(directory.glob("*.pid"))) % 2 == 1
        time.sleep(command["wall"] / 1000 + is_late)
        send("session/cancel", params=session, **({"id": 4} if fault == "cancel-has-id" else {}))
        ending = {"verdict": "timed_out", "stop_condition": "wall_timeout", "trigger": "wall"}
    if fault == "wrong-once" and is_first_time():
        ending["verdict"] = "unknown"
    text, answer = "", {"stopReason": None}
    for line in agent.stdout:
        frame = json.loads(line)
        if "result" in frame and (line.endswith("\n") or fault != "drops-last-line"):
            answer = frame["result"]
            break
        if "params" in frame:
            text += frame["params"]["update"]["content"]["text"]
    usage = {key.replace("Tokens", "_tokens"): n for key, n in answer.get("usage", {}).items()}
    if fault == "adds-a-total":
        usage["total_tokens"] = sum(usage.values())
    return {
        **ending,
        "stop_reason": answer["stopReason"],
        "usage": usage or None,
        "usage_source": "response" if usage else "unavailable",
        "text": text,
        "tool_calls": [],
        "pending_tool_call_ids": [],
        "terminal_trajectory_complete": True,
    }


pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
encoding = "latin-1" if fault == "reads-latin-1" else "utf-8"
argv = json.loads(input())["agent"]
agent = subprocess.Popen(argv, start_new_session=True, encoding=encoding, **pipes)
helper = subprocess.Popen(["sleep", "600"], **pipes)
for pid in (os.getpid(), agent.pid, helper.pid):
    (directory / f"{pid}.pid").touch()
for id, method in enumerate(("initialize", "session/new")):
    send(method, id=id)
    agent.stdout.readline()
if fault == "hangs-at-start":
    time.sleep(600)
say(features=["wall"])
outcomes = []
for line in sys.stdin:
    outcomes.append(take_turn(json.loads(line)))
    say(turn=1, outcome=outcomes[0])
if fault == "hangs-at-exit":
    time.sleep(600)
if outcomes and fault != "prints-once":
    say(turn=1, outcome=outcomes[0])
