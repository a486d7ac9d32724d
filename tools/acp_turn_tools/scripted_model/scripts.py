"""What the model can be told to do. A cue in the prompt, such as `[script: refusal]`, picks one."""

import re
from dataclasses import dataclass
from typing import Literal

# How one reply ends. A `stall` sends its text, and then nothing until it is released.
Ending = Literal[
    "done", "tool", "length", "refusal", "cut", "stall", "bad_request", "server_error", "overflow"
]

# The endings that reach the agent whole, with their usage. Only these are billed.
BILLED: tuple[Ending, ...] = ("done", "tool", "length", "refusal")


@dataclass(frozen=True)
class Script:
    about: str
    lead: int  # how many quick commands come first, so that the turn has spent something
    then: Ending | Literal["long_command", "retry_later"]
    asks: bool = False  # whether its command asks for approval, if the shell has a way to


SCRIPTS = {
    "finish": Script("run a quick command, and finish", 1, "done"),
    "output-limit": Script("hit the output limit in mid-sentence", 1, "length"),
    "refusal": Script("refuse, or be stopped by a content filter", 1, "refusal"),
    "bad-request": Script("return HTTP 400", 2, "bad_request"),
    "server-error": Script("return HTTP 500", 1, "server_error"),
    "cut-stream": Script("end the stream without its last events", 1, "cut"),
    "overflow": Script("reject the context as too long, until it is summarised", 1, "overflow"),
    "endless-tools": Script("run quick commands without end", 0, "tool"),
    "stall": Script("say a few words, and then nothing", 0, "stall"),
    "stall-later": Script("run two quick commands, and then stall", 2, "stall"),
    "retry-later": Script("return HTTP 500 and ask for a pause, and then stall", 0, "retry_later"),
    "long-command": Script("run a command that takes two minutes", 0, "long_command"),
    "approval": Script("ask for approval to run that command", 0, "long_command", asks=True),
}

FINISHED = "All the scripted work is done."  # the last words of every script that gets there

CUE = re.compile(rf"\[script: ({'|'.join(SCRIPTS)})(?: (\d{{1,9}}))?\]")


@dataclass(frozen=True)
class Cue:
    script: str
    turn: int | None = None  # `test-agent` numbers its prompts, to tell their requests apart

    def __str__(self) -> str:
        return f"[script: {self.script}{'' if self.turn is None else f' {self.turn}'}]"

    @property
    def heartbeat_file(self) -> str:
        """The long command adds an empty line to it five times a second, for as long as it can."""
        return "/dev/null" if self.turn is None else f"heartbeat-{self.turn}"

    @property
    def long_command(self) -> str:
        # A heartbeat shows the command from outside a sandbox, where its process id means nothing.
        beat = f"echo >> {self.heartbeat_file}"
        return f"sh -c 'i=0; while [ $i -lt 600 ] && {beat}; do sleep 0.2; i=$((i+1)); done'"
