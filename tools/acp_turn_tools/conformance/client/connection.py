"""Judges the two ends of a connection: the handshake and the close."""

from collections.abc import Iterator
from posixpath import isabs

from acp_turn.rpc.framing import Json
from acp_turn.wire.common import object_at, string_at
from acp_turn.wire.v1 import PROTOCOL_VERSION
from acp_turn_model.common.caps import CLIENT_CAPS, WAITS
from acp_turn_tools.conformance.client.case import Case
from acp_turn_tools.conformance.client.play import LONGEST_CLOSE_S, Play
from acp_turn_tools.conformance.client.wording import Fault
from acp_turn_tools.lockstep.matching import fits
from acp_turn_tools.vectors.difference import differences, quote

OFFER = {"protocolVersion": PROTOCOL_VERSION}
OPT_IN: Json = {"clientCapabilities": {"session": {"tokenUsage": {}}}}
OPTS_IN = f"{quote(OPT_IN)}, and a clientInfo with a name and a version"
EARLY_S = 0.1  # for a coarse timer


def wrong_caps(case: Case, play: Play) -> Iterator[Fault]:
    if case.vector.caps and play.adapter.caps is not None:
        for each in differences(CLIENT_CAPS | WAITS | case.vector.caps, play.adapter.caps):
            seen, allowed = (f"{each.place} {quote(value)}" for value in (each.seen, each.expected))
            yield Fault("P-cap-defaults", seen, allowed, "caps")


def wrong_handshake(case: Case, play: Play) -> Iterator[Fault]:
    hello, opening = (play.agent.handshake.get(each, {}) for each in ("initialize", "session/new"))
    if case.vector.falls_back:
        if not (len(play.agent.offers) == 2 and fits(OFFER, hello) and _opts_in(hello)):
            seen, allowed = (
                f"the offers {quote(play.agent.offers)}",
                f"a second one, with {OPTS_IN}",
            )
            yield Fault(case.shows[0], seen, allowed, "initialize")
    elif case.agreed == 2:
        if not (fits({"capabilities": {}}, hello) and _is_named(object_at(hello, "info"))):
            allowed = "capabilities, and an info with a name and a version"
            yield Fault("P-initialize", quote(hello), allowed, "initialize")
    else:
        if not fits(OFFER, hello):
            yield Fault("P-initialize", quote(hello), "protocolVersion 1", "initialize")
        if not _opts_in(hello):
            yield Fault("P-handshake", quote(hello), OPTS_IN, "initialize")
    if case.agreed == 2:
        if not isabs(string_at(opening, "cwd") or ""):
            yield Fault("P-initialize", quote(opening), "an absolute cwd", "session/new")
    elif not (isabs(string_at(opening, "cwd") or "") and fits({"mcpServers": []}, opening)):
        allowed = "an absolute cwd, and an empty list of mcpServers"
        yield Fault("P-initialize", quote(opening), allowed, "session/new")


def _opts_in(hello: Json) -> bool:
    return fits(OPT_IN, hello) and _is_named(object_at(hello, "clientInfo"))


def _is_named(info: Json) -> bool:
    return bool(string_at(info, "name") and string_at(info, "version"))


def failed_fallback(case: Case, play: Play) -> Fault:
    seen = f"no session, after the offers {quote(play.agent.offers)}"
    allowed = f"after {quote(case.declining)}, an offer of version 1 and a session"
    return Fault(case.shows[0], seen, allowed, "initialize")


def accepted_handshake(case: Case, play: Play) -> Iterator[Fault]:
    """What is wrong with how the client took a response that must fail its handshake."""
    ((method, response),) = case.bad_handshake.items()
    rule, allowed = case.shows[0], f"after {quote(response)}, a close of the connection"
    if method == "initialize" and "session/new" in play.agent.handshake:
        yield Fault(rule, "session/new", allowed, method)
    elif play.adapter.features is not None:
        yield Fault(rule, "the adapter printed its features", allowed, method)
    elif play.agent.client_pid and not play.agent.is_gone:
        yield Fault(rule, "the agent's input is still open", allowed, method)
    elif "handshake_errors" in case.needs and not play.adapter.error:
        yield Fault(rule, "the adapter printed no error", "an error for the caller", method)


def wrong_close(case: Case, play: Play) -> Iterator[Fault]:
    if play.left_a_process:
        seen = f"a process of the agent's group, {LONGEST_CLOSE_S} s after the close began"
        yield Fault(case.shows[0], seen, "none: SIGKILL goes to the whole group")
    elif play.was_slow_to_close:
        seen = f"a close that is not done after {LONGEST_CLOSE_S} s"
        yield Fault("P-close-waits", seen, "no wait for what has happened already")
    elif case.quirk == "stubborn" and case.needs and case.closing == "at_the_end":
        steps, allowed = list(play.agent.farewells), ["the end of stdin", "SIGTERM"]
        if play.agent.is_gone and steps != allowed:
            seen, wanted = (", then ".join([*each, "its end"]) for each in (steps, allowed))
            yield Fault("P-close", f"the agent met {seen}", wanted)
        elif play.agent.is_gone and case.vector.caps:
            yield from _hasty_signals(case, play)


def _hasty_signals(case: Case, play: Play) -> Iterator[Fault]:
    """Each time counts from the command to close, so that a busy machine can only add to it."""
    sigterm_s, sigkill_s = (case.vector.caps[key] / 1000 for key in ("sigterm_ms", "sigkill_ms"))
    for name, at, due in (
        ("SIGTERM", play.agent.farewells["SIGTERM"], sigterm_s),
        ("SIGKILL", play.agent.gone_at, sigterm_s + sigkill_s),
    ):
        if (waited := at - play.closed_at) < due - EARLY_S:
            yield Fault("P-close", f"{name} after {waited:.1f} s", f"{name} after {due:g} s")
