"""Puts a permission request to the person at the keyboard."""

import json
import os
from contextlib import suppress

import anyio

from acp_turn import PermissionRequest
from acp_turn.wire.common import string_at
from acp_turn_tools.run.screen import Screen
from acp_turn_tools.terminal import one_line

STDIN = 0


def subject(request: PermissionRequest) -> str:
    call = request.tool_call
    return request.title or string_at(call, "toolCallId") or "a tool call"


def _input_of(request: PermissionRequest) -> object:
    """What would be run. In v2 the subject may be a command, or of a kind that we do not know."""
    return request.tool_call.get("rawInput") if request.tool_call else request.subject


async def ask(screen: Screen, request: PermissionRequest) -> str | None:
    """The chosen option. An empty line, or the end of stdin, rejects."""
    options = {str(number): option for number, option in enumerate(request.options, 1)}
    lines = [f"The agent asks permission: {subject(request)}"]
    if request.description:
        lines.append(f"  {request.description}")
    if raw_input := _input_of(request):
        lines.append(f"  {json.dumps(raw_input, ensure_ascii=False)}")
    lines += [f"  {number}. {each.name} ({each.kind})" for number, each in options.items()]
    if os.isatty(STDIN):  # What was typed for an earlier question must not answer this one.
        import termios

        termios.tcflush(STDIN, termios.TCIFLUSH)
    screen.tell("".join(f"{one_line(line)}\n" for line in lines))
    while True:
        screen.tell("Number (Enter rejects): ")
        typed = None
        try:
            typed = await _read_line()
        finally:
            if typed is None or not os.isatty(STDIN):  # No Enter was echoed.
                screen.tell("\n")
        if not typed:
            return request.reject()
        if typed in options:
            return options[typed].id


async def _read_line() -> str:
    """Unlike `input`, this can be cancelled, and takes nothing beyond its line."""
    line = b""
    while not line.endswith(b"\n"):
        with suppress(PermissionError):  # A file cannot be polled, and never blocks.
            await anyio.wait_readable(STDIN)
        if not (byte := os.read(STDIN, 1)):
            break
        line += byte
    return line.decode("utf-8-sig", "replace").strip()
