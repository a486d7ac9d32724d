"""For tests in which an agent must get something done, however busy the machine is.

Run as a program, this is `acp-turn` with the waits of `LONG_WAITS`.
"""

from unittest.mock import patch

# The client gives a process a moment to exit, and then goes on without it. Each of these waits also
# ends with its event, so a long one costs nothing if the process does exit.
LONG_WAITS = patch.multiple(
    "acp_turn.rpc.process",
    EXIT_STATUS_WAIT_S=60,
    WAIT_BEFORE_SIGTERM_S=60,
    STDERR_END_WAIT_S=60,
)
MOST_RUNS = 10


def run_until_shown(sign, run):
    """The first run whose output has `sign`, for a deadline that a starved agent can miss."""
    for _ in range(MOST_RUNS):
        if sign in (done := run()).stdout:
            break
    return done


if __name__ == "__main__":
    from acp_turn_tools.cli import main

    with LONG_WAITS:
        main(prog_name="acp-turn")
