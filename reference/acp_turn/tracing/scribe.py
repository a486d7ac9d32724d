"""The process behind a `LiveTrace`: frames come in on stdin, and the trace goes out on stdout.

The first line of input holds the arguments of `TraceFile`, as JSON. Each later line is
`SECONDS SENDER ENDING FRAME`, where ENDING is `whole` or `cut`. The scribe runs until its input
ends, so it finishes the trace even when the traced program was killed.
"""

import json
import sys
from io import FileIO

from acp_turn.tracing.format import Sender
from acp_turn.tracing.trace_file import TraceFile


def main() -> None:
    with TraceFile(**json.loads(sys.stdin.buffer.readline()), file=FileIO(1, "w")) as trace:
        for line in sys.stdin.buffer:
            if len(fields := line.removesuffix(b"\n").split(b" ", 3)) == 4:
                t, sender, ending, frame = fields
                is_whole = ending == b"whole" and line.endswith(b"\n")
                side: Sender = "client" if sender == b"client" else "agent"
                trace.write(side, frame, float(t), is_whole=is_whole)


if __name__ == "__main__":
    main()
