"""The main ways in which a turn ends, as runs of the intended design, and the point of each."""

from typing import NamedTuple

from acp_turn_model.language.composition import model_of
from acp_turn_model.language.interpreter import Moment, play
from acp_turn_model.language.spec import Spec
from acp_turn_model.v1.spec import INTENDED


class Story(NamedTuple):
    name: str
    title: str
    path: list[str]  # names of the world's steps
    point: str = ""  # what happened, and why it matters

    def moments(self, spec: Spec = INTENDED) -> list[Moment]:
        return play(model_of(spec), self.path)


PROMPT = "submit:wall start_prompt end_prompt:written agent_reads"
TOOL = "open_tool client_reads"
CANCEL = "write:written agent_reads"
ANSWER = "flush client_reads"

# The explorer opens on the first.
STORIES = [
    Story(name, title, path.split(), point)
    for name, title, path, point in (
        (
            "timed-out",
            "A deadline, and an agent that cooperates",
            f"{PROMPT} {TOOL} wall_expires {CANCEL} engine_stops:done client_reads {ANSWER} "
            "tasks_end map",
            "The client asked the agent to stop and waited for its answer, so the turn is "
            "reported as a timeout and the caller still learns what it cost.",
        ),
        (
            "completed",
            "The agent finishes",
            f"{PROMPT} {TOOL} close_tool client_reads engine_stops:done {ANSWER} "
            "tasks_end map map map",
            "The agent answered `end_turn` and nothing had stopped it, which is the only way in "
            "which a turn counts as completed.",
        ),
        (
            "deaf-agent",
            "A deadline, an agent that never answers, and the fence",
            f"{PROMPT} {TOOL} wall_expires {CANCEL} grace_expires tasks_end map submit:wall",
            "The agent never answered, so the client ended the turn within its budget, and "
            "refused the next prompt, into which the old turn's updates could have leaked.",
        ),
        (
            "failed-cancel",
            "The cancel's write fails, and the usage is still kept",
            f"{PROMPT} wall_expires write:failed engine_stops:done {ANSWER} tasks_end map",
            "The cancel could not be sent, but the client went on listening, so the agent's "
            "answer and its token usage were not lost with it.",
        ),
        (
            "crossed-answer",
            "The cancel crosses the answer",
            f"{PROMPT} engine_stops:done flush user_cancels {CANCEL} client_reads tasks_end map",
            "The agent had answered before it read the cancel, so it dropped the cancel, which "
            "cannot then stop the next turn. The client reports what it saw first: the cancel.",
        ),
        (
            "open-permission",
            "The user cancels while a permission request is open",
            f"{PROMPT} ask client_reads user_cancels {CANCEL} write:written agent_reads "
            f"engine_stops:done {ANSWER} tasks_end map",
            "The client answered the open request with `cancelled`, so the agent was not left "
            "waiting for a dialog that nobody would close.",
        ),
        (
            "limit",
            "The agent runs into a token limit",
            f"{PROMPT} engine_stops:max_total_tokens {ANSWER} tasks_end map map",
            "The agent named the limit that stopped it, so the caller knows that the work is "
            "unfinished, and which limit to raise.",
        ),
        (
            "connection-lost",
            "The agent dies in a tool call",
            f"{PROMPT} {TOOL} output_ends tasks_end map map map",
            "No answer could come any more, so the turn failed at once. The tool call stays open "
            "in the evidence, since nobody knows whether it ran.",
        ),
        (
            "slow-callback",
            "The caller's callback is slower than the agent",
            f"{PROMPT} update:content client_reads engine_stops:done {ANSWER} callback_returns "
            "tasks_end map map map",
            "The answer came while the callback was still at work, and the client waited for it "
            "to catch up, so the caller saw every update before the outcome.",
        ),
        (
            "stuck-engine",
            "The agent's engine ignores the cancel",
            f"{PROMPT} user_cancels {CANCEL} agent_grace_expires client_reads tasks_end map "
            f"{PROMPT} client_reads tasks_end map map map",
            "The agent answered the cancel without waiting for its stuck engine, and then refused "
            "the second prompt, so that two turns could never be at work in one session.",
        ),
    )
]

# Why each rejected design's counterexample matters.
REJECTED_POINTS = {
    "hard-cancel": "The agent was never told to stop, so it works on and spends tokens that "
    "nobody counts.",
    "wall-only": "Only one of the two deadlines tells the agent, so after a silence it works on "
    "with nobody listening.",
    "coupled-supervisor": "One failed write made the client stop listening, so an answer that is "
    "on its way is lost, and the token usage with it.",
    "collect-after-disconnect": "The usage went with the connection, so the caller sees none for "
    "a turn that cost tokens.",
    "await-cancel": "No timer runs while the cancel is being written, so an agent that has "
    "stopped reading can hold the caller for ever.",
    "long-grace": "The client may wait far longer than it promised, so its caller cannot plan on "
    "the deadline.",
    "restarted-grace": "Each cancel buys the agent more time, so the more a user presses Stop, "
    "the longer the wait.",
    "unbounded-drain": "One task that ignores its cancellation holds the caller for ever, "
    "whatever the deadline was.",
    "cancel-as-success": "A turn that ran out of time is counted as a success, so unfinished work "
    "passes for finished.",
    "invented-terminal": "The client recorded an end that the agent never reported, so the "
    "evidence says that a tool has stopped when it may still be running.",
    "occupancy-as-usage": "How full the context is was taken for what the turn spent, so the "
    "caller is given a cost that is not real.",
    "generic-first": "The general stop reason won over the exact cause, so the caller would raise "
    "the wrong limit.",
    "stale-timer": "A timer left over from the first turn stopped the second, which had done "
    "nothing wrong.",
    "sticky-cancel": "A cancel that was meant for one turn stopped the next, which nobody had "
    "asked to stop.",
    "unfenced-session": "An update names its session and not its turn, so the old turn's work is "
    "taken for the new one's.",
    "unanswered-permission": "The agent still waits for its permission answer, so it may never "
    "get as far as answering the cancel.",
    "limits-as-end-turn": "The agent said that it had finished when a limit had stopped it, so a "
    "client that reads only the stop reason takes half the work for all of it.",
    "abort-as-error": "The agent reported a cancel as a failure, so a client may show an error "
    "for a stop that it asked for.",
}
