"""The rules that only ACP v2 has, and how it applies those that it shares with v1."""

from collections.abc import Iterator

from acp_turn.rpc.framing import Json
from acp_turn.wire import v2
from acp_turn.wire.common import AnswerFacts
from acp_turn.wire.observed import REPLAY_COMPLETE, decode_outcome
from acp_turn_model.common.vocabulary import REQUEST_CANCELLED
from acp_turn_tools.audit import endings, permissions
from acp_turn_tools.audit.connection import WireConnection
from acp_turn_tools.audit.crossing import IN_A_LOG
from acp_turn_tools.audit.decisions import client_rule
from acp_turn_tools.audit.faults import Fault, shown
from acp_turn_tools.audit.turn import Request, Spot
from acp_turn_tools.audit.v2.work import Prompt, Work, WorkSession

# These name a reason of their own: a cancel, bad parameters, no login, no such session, no quota.
EXPLAINED_REJECTIONS = (REQUEST_CANCELLED, -32602, -32000, -32002, -32003)

NO_MESSAGE_ID = Fault(
    "ACP-ack", "agent", "a result with no messageId", "the id of the message that was inserted"
)
ECHO_OF_REJECTED = Fault(
    "ACP-echo",
    "agent",
    "an error for a prompt, behind an echo that no other prompt explains",
    "an acknowledgement once the message is inserted; the echo may be of another client's",
    certain=False,
)
NEVER_RAN = Fault(
    "ACP-running", "agent", "a message and an idle, with no running", "running, as work starts"
)
CLOSED_AT_WORK = Fault(
    "ACP-close", "agent", "the result of session/close, during work", 'an idle "cancelled" first'
)


def _long_after(link: WireConnection, earlier: Spot | None) -> bool:
    """Whether a frame that was sent at about that time would have come by now."""
    return (link.here.since(earlier) or 0) > IN_A_LOG.crossing


def shows_all_since(link: WireConnection, spot: Spot) -> bool:
    """Whether the log holds both sides' frames from there on, and in their order."""
    sessions = link.sessions
    return sessions.client_seen and not link.client_ran_ahead and sessions.whole_since(spot.frame)


# Prompts


def prompt_during(earlier: Prompt) -> Fault:
    """ACP allows it. Our policy does not, since one idle may then end both prompts."""
    if earlier.cancel:
        seen = f"a prompt behind a cancel ({earlier.cancel}) that the agent has yet to confirm"
        return Fault("C-fence", "client", seen, "to wait for its idle, or for the prompt's error")
    seen = f"a prompt while the session's last ({earlier.start}) has not ended"
    return Fault("C-busy", "client", seen, "one prompt at a time, though ACP allows more")


def refused(prompt: Prompt, rejection: AnswerFacts, session: WorkSession) -> Iterator[Fault]:
    code = rejection.error and rejection.error.code
    is_busy = prompt.sent_during_work and session.state == "active" and not session.close
    if is_busy and code not in EXPLAINED_REJECTIONS:
        seen = f"error {code} for a prompt during work"
        allowed = "to insert or hold it, unless there is another reason to reject it"
        yield Fault("ACP-hold", "agent", seen, allowed, certain=False)


def id_used_again(prompt: Prompt, first: Prompt) -> Iterator[Fault]:
    if prompt.message_id is not None and not first.may_be_retry:
        seen = f"the messageId {shown(prompt.message_id)} of another prompt ({first.start})"
        yield Fault("ACP-ack", "agent", seen, "an id of its own")


def no_echo(link: WireConnection, prompt: Prompt, *, moved_on: bool) -> Iterator[Fault]:
    if not prompt.may_be_retry and link.sessions.whole_since(prompt.start.frame):
        certain = moved_on or _long_after(link, prompt.guess.end if prompt.guess else None)
        seen = f"no echo of the message {shown(prompt.message_id)} up to {link.here}"
        allowed = "a user_message update with this id"
        yield Fault("ACP-echo", "agent", seen, allowed, certain, prompt.response)


def inserted_despite_cancel(link: WireConnection, prompt: Prompt, echo: Spot) -> Iterator[Fault]:
    """The insertion lies ahead of both the echo and the ack, so both must be late."""
    waited = min(echo, prompt.response or echo).since(prompt.cancel) or 0
    if waited > IN_A_LOG.crossing and shows_all_since(link, prompt.start):
        seen = f"a prompt inserted {waited:.2f} s after the cancel ({prompt.cancel})"
        yield Fault("ACP-drop-held", "agent", seen, f"error {REQUEST_CANCELLED}")


# Work behind a cancel


def is_spared(prompt: Prompt, work: Work) -> bool:
    """Whether the prompt came behind this work's cancel, and has had none of its own."""
    is_later = work.cancel is not None and work.cancel < prompt.start
    return is_later and not (prompt.cancel or prompt.rejection or prompt.unordered)


def ran_ahead(successor: Work) -> bool:
    """Whether something began behind a spared prompt's echo, and ahead of the cancel's idle."""
    begun = successor.predecessor and successor.predecessor.last_begun
    echo = successor.prompts[0].echo if successor.prompts else None
    return bool(begun and echo and echo < begun)


def work_ahead_of_idle(link: WireConnection, successor: Work) -> Iterator[Fault]:
    """The echo shows that the agent had read the cancel, and no `running` follows the idle.

    What began just behind the echo may be the last words of the cancelled work, and `running` may
    lie beyond a log that ends with the idle. It takes both to excuse the agent.
    """
    work, prompt = successor.predecessor, successor.prompts[0]
    if not (work and work.last_begun and (echo := prompt.echo)):
        return
    is_late = (work.last_begun.since(echo) or 0) > IN_A_LOG.overtaking
    certain = (is_late or _long_after(link, work.end)) and shows_all_since(link, echo)
    certain &= not prompt.cancel  # A cancel of its own may have kept its work from starting.
    seen = (
        f"new output behind this prompt's echo ({echo}), and ahead of the idle ({work.end}) for "
        f"the cancel before it ({work.cancel}); no work follows that idle"
    )
    allowed = 'the idle "cancelled" first, and then running and an idle for this prompt'
    yield Fault("ACP-cancelled-first", "agent", seen, allowed, certain, work.last_begun)


# Endings


def faults_in(link: WireConnection, work: Work) -> Iterator[Fault]:
    """Judge the idle that ended this work, now that its prompts are known."""
    if not (answer := work.answer) or work.is_doubted:
        return
    since = min(each.start.frame for each in (work, *work.prompts))
    lost = not link.sessions.whole_since(since)
    _take_from_prompts(work, lost=lost)
    faults = [*_reason(answer), *endings.stop_reason(work, answer, frames_lost=lost)]
    faults += endings.account(work, answer, work.open_tools, frames_lost=lost)
    work.prompt_seen = False
    yield from (fault._replace(at=fault.at or work.end) for fault in faults)


def _reason(answer: AnswerFacts) -> Iterator[Fault]:
    reason = answer.stop_reason
    if answer.answer != "unrecognised" or (type(reason) is str and reason.startswith("_")):
        return
    fault = endings.no_known_reason(answer, "an idle", "error", "or one that begins with _")
    yield fault if reason is None else fault._replace(rule="ACP-custom-reason")


def _take_from_prompts(work: Work, *, lost: bool) -> None:
    """The shared rules see one turn, so the work takes on what the client did to its prompts."""
    prompts = work.prompts
    work.held_s = 0  # An agent of v2 does not wait for the client behind a cancel.
    work.stop = work.stop or next(filter(None, (prompt.stop for prompt in prompts)), None)
    if prompts:
        work.prompt_seen, work.earlier_stop = True, prompts[0].earlier_stop
        work.idle_cancel = prompts[0].idle_cancel
    if not (cancel := work.cancel):
        return
    later = [prompt for prompt in prompts if prompt.start > cancel]
    if lost:  # The idle that answered the cancel may be missing.
        work.cancel = None
    elif work.started and work.started < cancel:
        if echo := next(filter(None, (prompt.echo for prompt in later)), None):
            work.cancel_read = f"it had inserted a prompt from behind the cancel ({echo})"
    elif later or not prompts:
        work.cancel = None
    elif not any(work.started and it.echo and work.started < it.echo for it in prompts):
        work.cancel_doubt = "the cancel may have come between the insertion and the work"


def unended(link: WireConnection, work: Work) -> Iterator[Fault]:
    lost = not link.sessions.whole_since(work.start.frame)
    work.held_s = 0
    if work.started:
        yield from endings.unanswered(work, link.here, "ACP-idle", "idle", frames_lost=lost)
    elif work.prompts and not lost:
        seen = f"a prompt that is inserted, and no running up to {link.here}"
        allowed = "running and then an idle, unless a cancel came first or the log ends too soon"
        yield Fault("ACP-running", "agent", seen, allowed, False, work.prompts[0].response)


def update_behind_idle(
    link: WireConnection, session: WorkSession, name: str, update: Json
) -> Fault | None:
    """It is the ended work's if it goes on with one of that work's messages or open tool calls."""
    last, tool = session.last, v2.decode_tool(update)
    if not (last and last.end and shows_all_since(link, last.end)):
        return None
    if not (
        tool.id in last.open_tools if tool else v2.decode_message_id(update) in last.message_ids
    ):
        return None
    seen, certain = (
        f"more of the work's {name} after its idle ({last.end})",
        bool(session.background),
    )
    if not certain:
        seen += "; the agent does not say whether it has background work"
    return Fault("ACP-updates-first", "agent", seen, "the work's updates before its idle", certain)


def resume(link: WireConnection, session: WorkSession, request: Request) -> Iterator[Fault]:
    is_right = session.replay_is_complete and session.state_since_resume
    if not is_right and session.load is request and shows_all_since(link, request.at):
        lacking = "state" if session.replay_is_complete else REPLAY_COMPLETE
        seen = f"the result of session/resume, with no {lacking} ahead of it"
        allowed = "any replay and its replay_complete, then the state, then the result"
        yield Fault("ACP-resume", "agent", seen, allowed)


# Permissions


def permission(link: WireConnection, request: Request, response: Json | None) -> Iterator[Fault]:
    """Here it falls to the agent to withdraw its requests, and the client only follows."""
    shared, work = [*permissions.faults_in(link, request, response)], request.turn
    if not work or not shows_all_since(link, request.at):
        return
    if request.withdrawn:
        kind = decode_outcome(response)[0] if response else None
        if kind != "cancelled":
            said = permissions.said(response) if response else f"no answer up to {link.here}"
            seen = f"{said} for a permission request that was withdrawn ({request.withdrawn})"
            # A choice may have been on its way.
            certain = bool(response and not kind) or _long_after(link, request.withdrawn)
            yield Fault(permissions.RULE, "client", seen, permissions.CANCELLED, certain)
        return
    cancels = client_rule("prompting", "trigger", by="user", turn="current").id
    for fault in shared:
        yield fault._replace(rule=cancels, policy=True) if fault.rule == permissions.RULE else fault
    if work.cancel and work.answered_cancelled:
        certain = _long_after(link, work.end)
        if certain or response is None:
            seen = f"a permission request that is still open behind the cancel's idle ({work.end})"
            yield Fault("ACP-withdraw", "agent", seen, "$/cancel_request", certain, request.at)
