"""Small questions about a design, at the least bounds and with our own two peers."""

from pathlib import Path

from acp_turn_model.checker import Check
from acp_turn_model.designs.finding import GOAL, seeking
from support.designs import SMALLEST, design_from

ROOT = Path(__file__).parents[2]
PROPOSALS = ROOT / "examples/proposals"

# The client may ask once while its turn runs, and the agent replies.
ASKING = """
[frames.query]
from = "client"
[frames.reply]
from = "agent"
[add.A-reply]
source = "any"
event = "query"
outputs = "send reply"
[actions.asks]
at = "client"
when = "client.state == 'prompting'"
do = "send query"
"""


def proposal(directory, text):
    return design_from(directory, f"version = 2\n{text}")


def run_to(design, condition, **bounds):
    """The steps of the shortest run that makes the condition true, or None if there is none."""
    check = Check(seeking(design, condition).with_our_peers_only(), SMALLEST._replace(**bounds))
    story = check.first_story(GOAL)
    assert story or not check.stopped
    return story and story.path


def broken_in(design, **bounds):
    report = Check(design.with_our_peers_only(), SMALLEST._replace(**bounds)).report()
    assert not report.stopped
    # Only another make of agent can bring about the verdict `unknown`.
    return [id for id in report.broken if id != "every-ending"]
