"""Parts for the scripts that try every input in every situation, and so miss no rule.

Random scripts miss short timing bugs. In a part, `at` is the pause before the input.
"""

from dataclasses import replace

from acp_turn_model.timed.script import Receive, Writes

STALL, FLOW = Writes(0, "stall"), Writes(0, "flow")


def peer(*frames):
    return Receive(10, frames)


def timed(*parts):
    now = 0
    return [replace(step, at=(now := now + step.at)) for part in parts for step in part]
