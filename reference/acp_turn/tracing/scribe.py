"""The process behind a `LiveTrace`: frames come in on stdin, and the trace goes out on stdout.

Each line of input is `SECONDS SENDER ENDING FRAME`, where ENDING is `whole` or `cut`. It runs until
its input ends, so it finishes the trace even when the traced program was killed.
"""

import sys
from io import FileIO

from acp_turn.tracing.format import Sender
from acp_turn.tracing.trace_file import TraceFile


def main(path: str, keep_content: bool) -> None:
    with TraceFile(path, keep_content=keep_content, file=FileIO(1, "w")) as trace:
        for line in sys.stdin.buffer:
            if len(fields := line.removesuffix(b"\n").split(b" ", 3)) == 4:
                t, sender, ending, frame = fields
                is_whole = ending == b"whole" and line.endswith(b"\n")
                side: Sender = "client" if sender == b"client" else "agent"
                trace.write(side, frame, float(t), is_whole=is_whole)


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2] == "full")
