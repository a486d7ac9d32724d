"""Run the probes side by side, and add what the audit's judge finds in their traffic."""

from collections.abc import Iterator
from dataclasses import replace

import anyio

from acp_turn.errors import CapExceeded, ConnectionLost, HandshakeFailed, SpawnFailed
from acp_turn.rpc.framing import parse
from acp_turn.rpc.tasks import open_background
from acp_turn_tools.audit.judge import findings_in
from acp_turn_tools.conformance.agent.cancels import Conclusion, place_of
from acp_turn_tools.conformance.agent.probes import PROBES, Probe
from acp_turn_tools.conformance.agent.subject import Recording, Settings, Subject, start
from acp_turn_tools.conformance.results import CaseResult, Frame, Status
from acp_turn_tools.conformance.runner import Runner
from acp_turn_tools.findings import Finding
from acp_turn_tools.signals import cancel_on_signal

# These are our policy, not ACP's, but an agent that breaks one loses the user's next turn.
FATAL_POLICIES = frozenset({"A-idle-cancel", "A-prompt"})

# A log can only guess at these. The probes decide them by experiment.
PROBED = frozenset({"ACP-cancelled", "ACP-abort-not-error", "A-idle-cancel"})


async def run_probes(runner: Runner, settings: Settings, jobs: int) -> str:
    """Add each result to the runner. Returns why the run is inconclusive, if it is."""
    limiter = anyio.CapacityLimiter(jobs)
    doubtful: list[str] = []
    failure: HandshakeFailed | SpawnFailed | None = None

    async def run_case(name: str) -> None:
        nonlocal failure
        async with limiter:
            recording = Recording()
            try:
                async with start(settings, recording) as subject:
                    conclusion = await _conclude(PROBES[name], subject)
            except (HandshakeFailed, SpawnFailed) as error:  # No other case would get further.
                failure = failure or error
                cases.cancel_scope.cancel()
                return
            # In a thread, so that judging a long trace does not stretch another probe's timings.
            judged = await anyio.to_thread.run_sync(_judge, recording.frames)
            runner.add(_result(name, conclusion, judged, recording.frames))
            if conclusion.doubtful:
                doubtful.append(name)

    async with open_background() as background, anyio.create_task_group() as cases:
        background.start(lambda: cancel_on_signal(cases.cancel_scope))
        for name in runner.selected:
            cases.start_soon(run_case, name)

    if isinstance(failure, SpawnFailed):
        raise failure
    if failure:
        return f"No session: {failure}"
    if doubtful:
        return f"Neither shown right nor shown wrong: {', '.join(sorted(doubtful))}."
    cancels = [case for name, case in runner.results.items() if PROBES[name].cancels_a_turn]
    if cancels and all(case.status == "not_exercised" for case in cancels):
        return "No cancel reached a running turn. Give a --prompt that keeps the agent busy."
    return ""


async def _conclude(probe: Probe, subject: Subject) -> Conclusion:
    try:
        conclusion = await probe.run(subject)
    except CapExceeded as error:
        return Conclusion(f"Given up: {error}.", exercised=False, doubtful=True)
    except ConnectionLost as error:
        owed = any(not prompt.answered for prompt in subject.prompts)
        rule = "ACP-answer" if owed else "ACP-respond"
        place = f"line {subject.mark().line}"
        allowed = "to go on responding until its input ends"
        seen = str(error)
        return Conclusion(findings=(Finding.of(rule, "agent", seen, allowed, place),), died=True)
    return replace(conclusion, findings=(*conclusion.findings, *_invented_usage(subject)))


def _invented_usage(subject: Subject) -> Iterator[Finding]:
    for prompt in subject.prompts:
        if prompt.streaming and (usage := prompt.told.usage[0]) and not any(usage.values()):
            seen = "a usage of zero, for a turn that had streamed text"
            allowed = "what the turn had spent, or no usage if that is unknown"
            yield Finding.of("P-agent-usage", "agent", seen, allowed, place_of(prompt))


def _judge(frames: list[Frame]) -> list[Finding]:
    found = findings_in(
        (seconds, sender, parse(frame) or frame.decode(errors="replace"))
        for seconds, sender, frame in frames
        if isinstance(frame, bytes)
    )
    return [
        each
        for each in found
        if each.side == "agent" and each.level != "unclear" and each.rule not in PROBED
    ]


def _result(
    name: str, conclusion: Conclusion, judged: list[Finding], frames: list[Frame]
) -> CaseResult:
    first: dict[tuple[str, str], Finding] = {}  # Rounds repeat, and so would their findings.
    for finding in (*conclusion.findings, *judged):
        first.setdefault((finding.rule, finding.level), finding)
    status: Status = "warned" if first else "passed"
    if not conclusion.exercised:
        status = "not_exercised"
    seconds = frames[-1][0]
    result = CaseResult(name, status, (*first.values(),), conclusion.note, seconds, (*frames,))
    return replace(result, died=conclusion.died)
