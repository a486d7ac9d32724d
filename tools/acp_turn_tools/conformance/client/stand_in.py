"""The process that a client starts as its agent: `python -I -S stand_in.py SOCKET QUIRK`.

It hands its stdio and the client's process id to the runner, which then reads and writes the real
pipes with no relay to add delay. It lives until the runner says a word or hangs up, so it cannot be
left behind. One that outlasts SIGTERM tells the runner of it.
"""

import _socket  # `socket` alone would double the time to start.
import os
import struct
import sys

if __name__ == "__main__":
    runner = _socket.socket(_socket.AF_UNIX)
    runner.connect(sys.argv[1])
    stdio = (_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("3i", 0, 1, 2))
    runner.sendmsg([b"%10d" % os.getppid()], [stdio])
    os.closerange(0, 3)
    if sys.argv[2] in ("stubborn", "orphan"):
        import signal
        import time

        signal.signal(signal.SIGTERM, lambda *_: runner.send(b"T"))
        if not os.fork():
            while runner.recv(1, _socket.MSG_PEEK):  # A word is for the parent alone.
                time.sleep(0.01)
            os._exit(0)
    runner.recv(1)
    os._exit(0)
