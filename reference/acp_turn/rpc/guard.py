"""End an agent's process group if we die without the chance to, as of SIGKILL (P-close).

A shell reads from a pipe whose other end only we hold. However we die, the kernel closes that end,
and the shell goes on to its `kill`. Unlike a parent-death signal, this works on any POSIX system,
reaches the agent's children, and runs no Python between fork and exec.
"""

import os
import subprocess
from contextlib import suppress

_SCRIPT = """
read group || exit
read nothing
kill -s TERM -- "-$group" && sleep 1 && kill -s KILL -- "-$group"
"""


class Guard:
    """Make it before the agent starts, so that its own start is no time without a guard."""

    def __init__(self) -> None:
        self._shell = subprocess.Popen(
            ["/bin/sh", "-c", _SCRIPT, "acp-turn-guard"],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            cwd="/",
            env={"PATH": os.defpath},
            start_new_session=True,  # What kills our process group must not kill it too.
        )

    def watch(self, group: int) -> None:
        assert self._shell.stdin
        with suppress(BrokenPipeError):
            self._shell.stdin.write(b"%d\n" % group)

    def dismiss(self) -> None:
        """The group is gone, and its id may be reused. A killed shell is reaped at once."""
        with self._shell:
            self._shell.kill()
