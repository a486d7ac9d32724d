"""Run the cases side by side, and add what the audit's judge finds in their traffic."""

from collections.abc import Iterator
from dataclasses import replace

import anyio

from acp_turn.errors import CapExceeded, ConnectionLost, HandshakeFailed, SpawnFailed
from acp_turn.rpc.framing import parse
from acp_turn.rpc.tasks import open_background
from acp_turn.tracing.redaction import Redactor
from acp_turn_tools.audit.endings import said
from acp_turn_tools.audit.judge import findings_in
from acp_turn_tools.conformance.agent.conclusion import Conclusion
from acp_turn_tools.conformance.agent.probes import PROBES, Probe
from acp_turn_tools.conformance.agent.recording import Recording
from acp_turn_tools.conformance.agent.subject import OtherVersion, Settings, Subject, start
from acp_turn_tools.conformance.results import CaseResult, Frame, Status
from acp_turn_tools.conformance.runner import Runner
from acp_turn_tools.findings import Finding
from acp_turn_tools.scripted_model.model import ScriptedModel
from acp_turn_tools.signals import cancel_on_signal

# A log can only guess at these. The cases decide them by experiment.
PROBED = frozenset({"ACP-cancelled", "ACP-abort-not-error", "ACP-close", "A-idle-cancel"})

HOW_TO_POINT = (
    "It must use OPENAI_BASE_URL, ANTHROPIC_BASE_URL or GOOGLE_GEMINI_BASE_URL, or be given "
    "{model_url} in its command."
)


class ModelNotCalled(Exception):
    """The agent has another model, or none."""


async def run_probes(runner: Runner, settings: Settings, jobs: int) -> str:
    """Add each result to the runner. Returns why the run is inconclusive, if it is."""
    probes = PROBES[settings.protocol]
    limiter = anyio.CapacityLimiter(jobs)
    doubtful: list[str] = []
    failure: Exception | None = None

    async def run_case(name: str) -> None:
        async with limiter:
            recording = Recording()
            async with start(settings, recording) as subject:
                conclusion = await _conclude(probes[name], subject)
            # In a thread, so that judging a long trace does not stretch another case's timings.
            judged = await anyio.to_thread.run_sync(_judge, recording.frames, settings)
            judged = [each for each in judged if each.rule not in probes[name].beyond_the_judge]
            runner.add(_result(name, conclusion, judged, recording.frames))
            if conclusion.doubtful:
                doubtful.append(name)

    try:
        async with open_background() as background, anyio.create_task_group() as cases:
            background.start(lambda: cancel_on_signal(cases.cancel_scope))
            if settings.scripted_model:
                settings = replace(settings, has_shell=(await _try_our_model(settings)).has_shell)
            for name in runner.selected:
                cases.start_soon(run_case, name)
    except* (HandshakeFailed, SpawnFailed, ModelNotCalled, OtherVersion) as errors:
        failure = _first(errors)  # No case would get further.

    if isinstance(failure, SpawnFailed):
        raise failure
    if failure:
        return f"No session: {failure}" if isinstance(failure, HandshakeFailed) else str(failure)
    if doubtful:
        return f"Neither shown right nor shown wrong: {', '.join(sorted(doubtful))}."
    cancels = [case for name, case in runner.results.items() if probes[name].cancels_a_turn]
    if cancels and all(case.status == "not_exercised" for case in cancels):
        return "No cancel reached a running turn. Give a --prompt that keeps the agent busy."
    return ""


def _first(errors: ExceptionGroup[Exception]) -> Exception:
    first = errors.exceptions[0]
    return _first(first) if isinstance(first, ExceptionGroup) else first


async def _try_our_model(settings: Settings) -> ScriptedModel:
    """Send one prompt ahead of the cases, since an agent on its own model would spend on each."""
    how = f"nothing came in {settings.timeout:g} s"
    async with start(settings, Recording()) as subject:
        model = subject.model
        assert model
        try:
            prompt = subject.prompt(await subject.fresh_session())
            await subject.until(lambda: prompt.answered or model.has_shell, settings.timeout)
            how = f"its turn ended with {said(prompt.answer)}" if prompt.answer else how
        except ConnectionLost as error:
            how = str(error)
    if any(call.cue for call in model.calls.values()):
        return model
    if model.calls:
        what = "The agent called the scripted model, but only on the side, such as for a title"
        raise ModelNotCalled(f"{what}: {how}.")
    raise ModelNotCalled(f"The agent never called the scripted model: {how}. {HOW_TO_POINT}")


async def _conclude(probe: Probe, subject: Subject) -> Conclusion:
    try:
        conclusion = await probe.run(subject)
    except CapExceeded as error:
        return Conclusion.doubt(f"Given up: {error}.")
    except ConnectionLost as error:
        owed = any(not prompt.answered for prompt in subject.prompts)
        rule = "ACP-answer" if owed else "ACP-respond"
        allowed = "to go on responding until its input ends"
        return Conclusion(findings=(subject.finding(rule, str(error), allowed),), died=True)
    lost = tuple(_lost_usage(subject))
    return conclusion + Conclusion(findings=lost) if lost else conclusion


def _lost_usage(subject: Subject) -> Iterator[Finding]:
    for prompt in subject.prompts:
        if prompt.knew_a_cost and prompt.answered and prompt.told.usage[0] is None:
            seen = "no usage for a turn that was cancelled after a model request had ended"
            yield prompt.finding("P-agent-usage", seen, "what the turn had spent so far")


def _judge(frames: list[Frame], settings: Settings) -> list[Finding]:
    redactor = Redactor(settings.argv)  # It comes first, since a finding shortens what it quotes.
    found = findings_in(
        (seconds, sender, redactor.message(sender, message))
        if (message := parse(frame))
        else (seconds, sender, redactor.text(frame.decode(errors="replace")))
        for seconds, sender, frame in frames
        if isinstance(frame, bytes)
    )
    # A log does not show whether the agent had been told any usage by the time of a cancel. With
    # the scripted model, the usage cases judge every count.
    ours = ("no usage", "a usage of zero") if settings.scripted_model else ("no usage",)
    return [
        each
        for each in found
        if each.side == "agent" and each.level != "unclear" and each.rule not in PROBED
        if not each.seen.startswith(ours)
    ]


def _result(
    name: str, conclusion: Conclusion, judged: list[Finding], frames: list[Frame]
) -> CaseResult:
    first: dict[tuple[str, str], Finding] = {}  # Rounds repeat, and so would their findings.
    for finding in (*conclusion.findings, *judged):
        first.setdefault((finding.rule, finding.level), finding)
    status: Status = "warned" if first else "passed"
    if conclusion.skipped or not conclusion.exercised:
        status = "skipped" if conclusion.skipped else "not_exercised"
    return CaseResult(
        name,
        status,
        tuple(first.values()),
        conclusion.note,
        seconds=frames[-1][0],
        frames=tuple(frames),
        fatal=conclusion.fatal,
        died=conclusion.died,
    )
