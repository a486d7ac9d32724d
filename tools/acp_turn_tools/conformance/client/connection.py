"""Judges the two ends of a connection: the handshake and the close."""

from collections.abc import Iterator
from posixpath import isabs

from acp_turn.wire.common import object_at, string_at
from acp_turn.wire.v1 import PROTOCOL_VERSION
from acp_turn_tools.conformance.client.case import Case
from acp_turn_tools.conformance.client.play import LONGEST_CLOSE_S, Play
from acp_turn_tools.conformance.client.wording import finding
from acp_turn_tools.findings import Finding
from acp_turn_tools.lockstep.matching import fits
from acp_turn_tools.vectors.difference import quote

OPT_IN = {"clientCapabilities": {"session": {"tokenUsage": {}}}}  # type: ignore[var-annotated]


def wrong_handshake(play: Play) -> Iterator[Finding]:
    hello, opening = (play.agent.handshake.get(each, {}) for each in ("initialize", "session/new"))
    info, cwd = object_at(hello, "clientInfo"), string_at(opening, "cwd") or ""
    if not fits({"protocolVersion": PROTOCOL_VERSION}, hello):
        yield finding("P-initialize", quote(hello), "protocolVersion 1", "initialize")
    if not (fits(OPT_IN, hello) and string_at(info, "name") and string_at(info, "version")):
        allowed = f"{quote(OPT_IN)}, and a clientInfo with a name and a version"
        yield finding("P-handshake", quote(hello), allowed, "initialize")
    if not (isabs(cwd) and fits({"mcpServers": []}, opening)):
        allowed = "an absolute cwd, and an empty list of mcpServers"
        yield finding("P-initialize", quote(opening), allowed, "session/new")


def accepted_handshake(case: Case, play: Play) -> Iterator[Finding]:
    """What is wrong with how the client took a response that must fail its handshake."""
    ((method, response),) = case.bad_handshake.items()
    rule, allowed = case.shows[0], f"after {quote(response)}, a close of the connection"
    if method == "initialize" and "session/new" in play.agent.handshake:
        yield finding(rule, "session/new", allowed, method)
    elif play.adapter.features is not None:
        yield finding(rule, "the adapter printed its features", allowed, method)
    elif not play.agent.is_gone:
        yield finding(rule, "the agent's input is still open", allowed, method)


def wrong_close(case: Case, play: Play) -> Iterator[Finding]:
    if play.left_a_process:
        seen = f"a process of the agent's group, {LONGEST_CLOSE_S} s after the close began"
        yield finding(case.shows[0], seen, "none: SIGKILL goes to the whole group")
    elif case.quirk == "stubborn" and case.needs and case.closing == "at_the_end":
        steps, allowed = play.agent.farewells, ["the end of stdin", "SIGTERM"]
        if play.agent.is_gone and steps != allowed:
            seen, wanted = (", then ".join([*each, "its end"]) for each in (steps, allowed))
            yield finding("P-close", f"the agent met {seen}", wanted)
