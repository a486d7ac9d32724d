"""The process that a client starts as its agent: `python -I -S stand_in.py SOCKET`.

It hands its stdin and stdout to the runner, which then reads and writes the real pipes with no
relay to add delay. It lives until the runner hangs up, so it cannot be left behind.
"""

import _socket  # `socket` alone would double the time to start.
import os
import struct
import sys

if __name__ == "__main__":
    runner = _socket.socket(_socket.AF_UNIX)
    runner.connect(sys.argv[1])
    runner.sendmsg([b"\0"], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, struct.pack("2i", 0, 1))])
    os.close(0)
    os.close(1)
    runner.recv(1)
    os._exit(0)
