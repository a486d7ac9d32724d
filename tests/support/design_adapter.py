"""An adapter whose client is a design's own tables, on real pipes and a real clock.

python design_adapter.py DESIGN
"""

import json
import os
import subprocess
import sys
import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread

from acp_turn.rpc.framing import encode, parse
from acp_turn_model.protocols import intended, load_design
from acp_turn_model.timed import script
from acp_turn_model.timed.versions import CLIENTS

FEATURES = "wall idle user_cancel abort permissions resisting_task several_turns token_usage cause"


def say(**line):
    print(json.dumps(line), flush=True)


def in_background(function, *arguments):
    Thread(target=function, args=arguments, daemon=True).start()


class Client:
    def __init__(self, design, start):
        usual = intended(design.protocol).durations._asdict()
        durations = {k: v for k, v in design.durations._asdict().items() if v != usual[k]}
        self.handler = start["handler"]
        self.model = CLIENTS[design.protocol](
            design.client, durations, permission_handler=self.handler != "none"
        )
        self.model.apply(script.Writes(0, "stall"))  # A write ends when the real one does.
        self.agent = subprocess.Popen(start["agent"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.events = SimpleQueue()  # each makes an input from the time, and None ends the run
        self.prompts, self.reported, self.writing = {}, set(), None
        self.began = time.monotonic()

    def now(self):
        return int(1000 * (time.monotonic() - self.began))

    def shake_hands(self):
        for method in ("initialize", "session/new"):
            params = {"protocolVersion": self.model.protocol}
            request = {"id": method, "method": method, "params": params}
            os.write(self.agent.stdin.fileno(), encode(request))
            self.agent.stdout.readline()

    def read_commands(self):
        for line in sys.stdin:
            self.events.put(lambda at, line=line: self.input_for(at, **json.loads(line)))
        self.events.put(None)

    def input_for(self, at, do, turn=None, prompt=None, option=None, **deadlines):
        if do == "submit":
            self.prompts[turn] = prompt
            return script.Submit(at, **deadlines)
        if do == "decide":
            return script.Decide(at, next(iter(self.model.handlers), ""), option)
        return script.Cancel(at, turn) if do == "cancel" else script.Abort(at)

    def read_frames(self):
        for line in self.agent.stdout:
            self.events.put(lambda at, line=line: script.Receive(at, (parse(line) or "noise",)))
        self.events.put(script.EndOutput)

    def write(self, outgoing):
        data = encode(outgoing.frame)
        if outgoing.frame.get("method") == "session/prompt":
            data = data.replace(b"turn %d" % outgoing.turn, self.prompts[outgoing.turn].encode())
        result = "fail_one"
        with suppress(OSError):
            if os.write(self.agent.stdin.fileno(), data) == len(data):
                result = "finish_one"
        self.events.put(lambda at: script.Writes(at, result))

    def next_event(self):
        timers = self.model.deadlines()
        try:
            return self.events.get(
                timeout=max(0, timers[0][0] - self.now()) / 1000 if timers else None
            )
        except Empty:
            return script.Wait

    def report(self):
        for turn, outcome in enumerate(self.model.view()["outcomes"], 1):
            if outcome and turn not in self.reported:
                self.reported.add(turn)
                say(turn=turn, outcome=None if outcome == "refused" else outcome)

    def run(self):
        in_background(self.read_commands)
        in_background(self.read_frames)
        while event := self.next_event():
            self.model.apply(event(self.now()))
            for request in list(self.model.handlers) if self.handler == "resists" else ():
                self.model.apply(script.Resist(self.now(), request))
            if self.model.writing not in (None, self.writing):
                self.writing = self.model.writing
                in_background(self.write, self.writing)
            self.report()
        self.model.apply(script.EndOutput(self.now()))
        self.reported.clear()
        self.report()


if __name__ == "__main__":
    start = json.loads(sys.stdin.readline())
    client = Client(load_design(sys.argv[1], start.get("protocol", 1)), start)
    client.shake_hands()
    say(features=[*FEATURES.split(), "v2"])
    client.run()
    os._exit(0)  # Its threads are still reading.
