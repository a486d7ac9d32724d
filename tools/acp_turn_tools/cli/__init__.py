"""The `acp-turn` command. Only the subcommand in use is imported, so that start-up is quick."""

import sys
from importlib import import_module

import click

GROUPS = {
    "For spec authors": {
        "check": "Explore every interleaving of a design, and refute a bad rule",
        "diff": "Tell the shortest run in which two designs differ",
        "export": "Print the model as JSON, Promela, TLA+ or test vectors",
    },
    "For implementers": {
        "fuzz": "Compare a client or an agent in any language with the model",
        "test-client": "Test a client in any language",
        "test-agent": "Test how an agent in any language ends its turns",
        "model": "Serve a scripted model, to drive a real agent at no cost",
        "run": "Run real turns against an agent, with deadlines",
        "agent": "Serve the reference agent on stdio, with a scripted model",
        "record": "Stand between an editor and an agent, and write a trace",
        "audit": "Judge recorded traffic against the specification",
    },
    "For teachers": {
        "explore": "Step through the model in a browser",
        "diagram": "Draw the model as DOT, Mermaid or SVG",
    },
    "For contributors": {
        "generate": "Rewrite, or check, every generated file in a checkout",
    },
}
COMMANDS = [name for group in GROUPS.values() for name in group]


class LazyCommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"acp_turn_tools.cli.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for users, group in GROUPS.items():
            with formatter.section(users):
                formatter.write_dl([(name.ljust(width), does) for name, does in group.items()])


@click.group(cls=LazyCommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="acp-turn")
def main() -> None:
    """An executable specification of how an Agent Client Protocol (ACP) prompt turn ends.

    Exit status: 0 holds or completed, 1 a violation or any other verdict, 2 bad usage or input.
    """
    if sys.stdout is None:
        raise click.UsageError("Standard output is closed. Redirect it to /dev/null instead.")
