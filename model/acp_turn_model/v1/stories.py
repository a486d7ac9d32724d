"""The main ways in which a turn ends, as runs of the intended design."""

from typing import NamedTuple

from acp_turn_model.language.composition import model_of
from acp_turn_model.language.interpreter import Moment, play
from acp_turn_model.v1.spec import INTENDED


class Story(NamedTuple):
    name: str
    title: str
    path: list[str]  # names of the world's steps

    def moments(self) -> list[Moment]:
        return play(model_of(INTENDED), self.path)


PROMPT = "submit:wall start_prompt end_prompt:written agent_reads"
TOOL = "open_tool client_reads"
CANCEL = "write:written agent_reads"
ANSWER = "flush client_reads"

STORIES = [
    Story(name, title, path.split())
    for name, title, path in (
        (
            "completed",
            "The agent finishes",
            f"{PROMPT} {TOOL} close_tool client_reads engine_stops:done {ANSWER} "
            "tasks_end map map map",
        ),
        (
            "timed-out",
            "A deadline, and an agent that cooperates",
            f"{PROMPT} {TOOL} wall_expires {CANCEL} engine_stops:done client_reads {ANSWER} "
            "tasks_end map",
        ),
        (
            "deaf-agent",
            "A deadline, an agent that never answers, and the fence",
            f"{PROMPT} {TOOL} wall_expires {CANCEL} grace_expires tasks_end map submit:wall",
        ),
        (
            "failed-cancel",
            "The cancel's write fails, and the usage is still kept",
            f"{PROMPT} wall_expires write:failed engine_stops:done {ANSWER} tasks_end map",
        ),
        (
            "crossed-answer",
            "The cancel crosses the answer",
            f"{PROMPT} engine_stops:done flush user_cancels {CANCEL} client_reads tasks_end map",
        ),
        (
            "open-permission",
            "The user cancels while a permission request is open",
            f"{PROMPT} ask client_reads user_cancels {CANCEL} write:written agent_reads "
            f"engine_stops:done {ANSWER} tasks_end map",
        ),
        (
            "limit",
            "The agent runs into a token limit",
            f"{PROMPT} engine_stops:max_total_tokens {ANSWER} tasks_end map map",
        ),
        (
            "connection-lost",
            "The agent dies in a tool call",
            f"{PROMPT} {TOOL} output_ends tasks_end map map map",
        ),
    )
]
