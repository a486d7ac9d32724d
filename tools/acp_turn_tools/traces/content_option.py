"""The option of every command that writes a trace."""

import click

keep_content_option = click.option(
    "--keep-content",
    is_flag=True,
    help="Keep prompts, replies and tool output in the trace. They may hold secrets.",
)
