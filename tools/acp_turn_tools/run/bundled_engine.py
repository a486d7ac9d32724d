"""The engine of `acp-turn agent`: a real agent loop around a scripted model.

The model's replies are fixed, a token is a word, and the tools only wait. Everything else is what
a real engine does, so a scenario reaches its limit by spending, and never by naming the cause.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from itertools import count, repeat

import anyio

from acp_turn.agent import Limits, Run, Stop

SYSTEM_PROMPT = "You are a scripted model. You say your lines, whatever the prompt."
SUMMARY = "So far I have read logs."
CONTEXT_WINDOW = 1000
SECONDS_PER_TOKEN = 0.005


@dataclass(frozen=True)
class Reply:
    """One reply of the model. The loop goes on for as long as replies call a tool."""

    text: str
    tool: str | None = None
    output_words: int = 5  # the size of the tool's result
    slow: bool = False
    needs_permission: bool = False
    delegates: bool = False
    refuses: bool = False
    fails: bool = False


@dataclass(frozen=True)
class Scenario:
    about: str
    script: Callable[[], Iterable[Reply]]
    limits: Limits = field(default_factory=Limits)


HELLO = "This is the bundled agent, on a scripted model."
DONE = Reply("All done.")
READ_ON = Reply("I will read one more log.", "Read a log")

SCENARIOS = {
    "long-tool": Scenario(
        "start a long tool call",
        lambda: [Reply(f"{HELLO} I will run the tests.", "Run the tests", slow=True), DONE],
    ),
    "finish": Scenario(
        "use a quick tool, and finish",
        lambda: [Reply(f"{HELLO} I will read a log.", "Read a log"), DONE],
    ),
    "permission": Scenario(
        "ask permission for a tool, and finish",
        lambda: [Reply(f"{HELLO} I will edit a file.", "Edit a file", needs_permission=True), DONE],
    ),
    "max-total-turns": Scenario(
        "loop until 3 model calls are spent", lambda: repeat(READ_ON), Limits(max_total_turns=3)
    ),
    "max-total-tokens": Scenario(
        "loop until 200 tokens are spent", lambda: repeat(READ_ON), Limits(max_total_tokens=200)
    ),
    "token-budget": Scenario(
        "loop until 20 output tokens are spent", lambda: repeat(READ_ON), Limits(token_budget=20)
    ),
    "compaction-failed": Scenario(
        "read ever longer logs, until a summary no longer helps",
        lambda: (Reply(READ_ON.text, READ_ON.tool, output_words=400 * n) for n in count(1)),
    ),
    "depth-limit": Scenario(
        "delegate until a child is too deep, and finish",
        lambda: [Reply("I will hand this on.", "Delegate", delegates=True), DONE],
        Limits(max_depth=1),
    ),
    "refusal": Scenario("have the model decline", lambda: [Reply("I decline.", refuses=True)]),
    "error": Scenario("have the second model call fail", lambda: [READ_ON, Reply("", fails=True)]),
}


@dataclass(frozen=True)
class ScriptedEngine:
    scenario: Scenario
    tool_seconds: float

    async def __call__(self, run: Run) -> None:
        context = [SYSTEM_PROMPT, run.text]
        for reply in self.scenario.script():
            if tokens(context) > CONTEXT_WINDOW and len(context) > 2:
                context = await compact(run, context)
            await call_model(run, context, reply, aloud=run.depth == 0)
            if reply.tool is None:
                return
            context += [reply.text, await self.use_tool(run, reply.tool, reply)]

    async def use_tool(self, run: Run, title: str, reply: Reply) -> str:
        async with run.tool(title) as tool:
            if reply.needs_permission and not await tool.permitted():
                result = "Permission was refused."
                await tool.update(text=result)
            elif reply.delegates:
                result = f"The child stopped: {await run.delegate(self, run.text)}."
                await tool.update(text=result)
            else:
                await anyio.sleep(self.tool_seconds if reply.slow else 0)
                result = "word " * reply.output_words
        return result


async def call_model(run: Run, context: list[str], reply: Reply, *, aloud: bool) -> None:
    """Stream a reply. Tokens are reported as they are spent, so that a cancel loses none."""
    run.begin_model_call()
    if reply.fails:
        raise ConnectionError("the scripted model is unavailable")
    run.spend(input_tokens=tokens(context), output_tokens=0)
    for word in reply.text.split():
        if run.output_tokens_left == 0:
            raise Stop("token_budget")  # as when a provider cuts a reply at `max_tokens`
        await anyio.sleep(SECONDS_PER_TOKEN)
        run.spend(input_tokens=0, output_tokens=1)
        await (run.say if aloud else run.think)(f"{word} ")
    if reply.refuses:
        raise Stop("refusal")


async def compact(run: Run, context: list[str]) -> list[str]:
    """Replace all but the last message by a summary."""
    await call_model(run, context[:-1], Reply(SUMMARY), aloud=False)
    shorter = [SYSTEM_PROMPT, SUMMARY, context[-1]]
    if tokens(shorter) > CONTEXT_WINDOW:
        raise Stop("compaction_failed")
    return shorter


def tokens(context: list[str]) -> int:
    return sum(len(message.split()) for message in context)
