"""Which idle ends which prompt? Each stretch of work is judged once, whoever shares in it.

The answer is the reference client's: a prompt ends at the first ending behind the echo that has its
ack's id. But a log may hold several prompts at once, and work that has none:

    prompt 1, echo a, running, prompt 2, echo b, idle, ack a, ack b, running, idle
              `------------- one stretch ----------'                 `- another -'

Turns 1 and 2 both end at the first idle, and its usage is counted in turn 1 alone. The second
stretch is a turn that the agent started. An ack may come behind the idle, so a stretch that has
ended waits until no open prompt could still claim it.
"""

from collections import OrderedDict
from collections.abc import Iterable

from acp_turn.client.evidence import Evidence
from acp_turn.wire import v2
from acp_turn.wire.common import AnswerFacts
from acp_turn_tools.audit import endings
from acp_turn_tools.audit.connection import WireConnection
from acp_turn_tools.audit.faults import Fault
from acp_turn_tools.audit.turn import MOST_REMEMBERED, WireTurn
from acp_turn_tools.audit.v2 import rules
from acp_turn_tools.audit.v2.work import Echo, Prompt, Work, WorkSession, only_the_answer

MOST_ECHOES = 1000
MOST_UNJUDGED = 100  # in a session


class Matcher:
    def __init__(self, link: WireConnection) -> None:
        self._link = link
        self._echoes: OrderedDict[tuple[str | None, str | None], Echo] = OrderedDict()

    def work_in(self, session: WorkSession) -> Work:
        """The work that is under way, or else the next."""
        if not session.work:
            link = self._link
            session.work = Work(0, session.id, link.here, False, link.timeline(), link.protocol)
            session.work.evidence = Evidence(v2, keep_text=False)
            session.work.unordered = link.client_ran_ahead
        return session.work

    # Prompts

    def echo(self, session: WorkSession, message_id: str | None) -> None:
        if (key := (session.id, message_id)) in self._echoes:
            return  # It is a further chunk, or a replay.
        if session.work and session.work.predecessor and rules.ran_ahead(session.work):
            self._merge_with_predecessor(session, session.work)
        work = self.work_in(session)
        self._echoes[key] = Echo(self._link.here, work)
        work.unclaimed_echoes += 1
        if len(self._echoes) > MOST_ECHOES:
            self._echoes.popitem(last=False)
        for prompt in [*session.unechoed]:
            if prompt.message_id in (message_id, None) and not self._echoes[key].first:
                session.running[prompt] = None
                self._claim(session, prompt, key)

    def ack(self, session: WorkSession, prompt: Prompt) -> None:
        key = (session.id, prompt.message_id)
        if prompt.message_id is None and self._echoes:  # Any echo since the prompt will do.
            newest, echo = next(reversed(self._echoes.items()))
            key = newest if newest[0] == session.id and echo.at > prompt.start else key
        if key not in self._echoes:
            session.unechoed[prompt] = None
            if len(session.unechoed) > MOST_UNJUDGED:
                self._do_without_echo(session, next(iter(session.unechoed)), moved_on=False)
        elif (first := self._echoes[key].first) and not prompt.may_be_retry:
            self._link.report(prompt, rules.id_used_again(prompt, first))
            self._place(session, prompt, session.work or self._newest(session, prompt))
        else:
            self._claim(session, prompt, key)

    def _newest(self, session: WorkSession, prompt: Prompt) -> Work:
        last = session.last
        return last if last and last.start > prompt.start else self.work_in(session)

    def reject(self, session: WorkSession, prompt: Prompt) -> None:
        if not (work := self._work_for(session, prompt)):
            self.drop(session, prompt, endings.slowness(prompt))
            return
        if work.unclaimed_echoes and rules.shows_all_since(self._link, prompt.start):
            self._link.report(prompt, [rules.ECHO_OF_REJECTED])
        session.running.pop(prompt, None)
        self._place(session, prompt, work)

    def do_without_response(self, session: WorkSession, prompt: Prompt) -> None:
        if work := self._work_for(session, prompt):
            self._place(session, prompt, work)
        else:
            self.drop(session, prompt, ())

    def _work_for(self, session: WorkSession, prompt: Prompt) -> Work | None:
        """With no ack to go by, it is work behind the prompt that no other prompt can claim."""
        if len(session.unplaced) > 1 or prompt.unordered:
            return None
        works = filter(None, (*session.unjudged, session.work))
        return next(
            (w for w in works if w.started and w.start > prompt.start and not w.prompts), None
        )

    def drop(self, session: WorkSession, prompt: Prompt, faults: Iterable[Fault]) -> None:
        """Report a prompt that has no work."""
        for held in (session.running, session.unplaced, session.unechoed):
            held.pop(prompt, None)
        self._link.report(prompt, faults)
        self._link.hand_on(prompt)
        if session.work and not (session.work.started or session.work.prompts or session.unplaced):
            self._set_aside(session, session.work)
        self._judge_what_is_due(session)

    def _claim(
        self, session: WorkSession, prompt: Prompt, key: tuple[str | None, str | None]
    ) -> None:
        echo = self._echoes[key]
        if not echo.first:
            self._echoes[key] = echo._replace(first=prompt)
            echo.work.unclaimed_echoes -= 1
            prompt.echo = echo.at
            self._link.report(prompt, rules.inserted_despite_cancel(self._link, prompt, echo.at))
        work = echo.work
        is_spared = work.successor and not echo.first and rules.is_spared(prompt, work)
        self._place(session, prompt, (is_spared and work.successor) or work)

    def _place(self, session: WorkSession, prompt: Prompt, work: Work) -> None:
        session.unplaced.pop(prompt, None)
        session.unechoed.pop(prompt, None)
        prompt.guess = None
        if work.end:
            session.running.pop(prompt, None)
        if work.is_judged:
            work.owner = work.owner or prompt
            self._hand_on(prompt, work)
        else:
            work.prompts.append(prompt)
            if len(work.prompts) > MOST_REMEMBERED:
                self.drop(session, work.prompts.pop(), ())
        self._judge_what_is_due(session)

    def _do_without_echo(self, session: WorkSession, prompt: Prompt, *, moved_on: bool) -> None:
        faults = rules.no_echo(self._link, prompt, moved_on=moved_on)
        if work := prompt.guess or (None if prompt.may_be_retry else session.work):
            self._link.report(prompt, faults)
            self._place(session, prompt, work)
        else:
            self.drop(session, prompt, faults)

    # Endings

    def end(self, session: WorkSession, work: Work, answer: AnswerFacts) -> None:
        work.answer = answer
        session.last = work
        self._set_aside(session, work)
        if work.answered_cancelled and session.newest and rules.is_spared(session.newest, work):
            successor = work.successor = self.work_in(session)
            successor.predecessor = work
            successor.prompts = [it for it in work.prompts if rules.is_spared(it, work)]
            work.prompts = [it for it in work.prompts if not rules.is_spared(it, work)]
        for prompt in work.prompts:
            session.running.pop(prompt, None)
        for prompt in [*session.unechoed]:
            if prompt.guess:  # One ending may be that of earlier work, but hardly two.
                self._do_without_echo(session, prompt, moved_on=True)
            elif not (work.successor and rules.is_spared(prompt, work)):
                prompt.guess = work
                session.running.pop(prompt, None)
        self._judge_what_is_due(session)

    def give_up(self, session: WorkSession, *, excused: bool) -> None:
        """No more updates will come. Only a response can still place a prompt."""
        for prompt in [*session.unechoed]:
            self._do_without_echo(session, prompt, moved_on=session.closed is not None)
        if (work := session.work) and work.predecessor and rules.ran_ahead(work):
            self._merge_with_predecessor(session, work)
        elif work:
            self._set_aside(session, work)
            for prompt in work.prompts:
                session.running.pop(prompt, None)
            if not excused:
                self._link.report(work, rules.unended(self._link, work))
        self._judge_what_is_due(session)

    def _merge_with_predecessor(self, session: WorkSession, work: Work) -> None:
        """The work that was expected never started, since it had been done ahead of the idle."""
        assert work.predecessor
        self._link.report(work.prompts[0], rules.work_ahead_of_idle(self._link, work))
        prompts, work.prompts, work.predecessor.successor = work.prompts, [], None
        self._set_aside(session, work)
        for prompt in prompts:
            self._place(session, prompt, work.predecessor)

    def _set_aside(self, session: WorkSession, work: Work) -> None:
        session.work = None
        session.unjudged.append(work)

    def _judge_what_is_due(self, session: WorkSession) -> None:
        while session.unjudged:
            work, oldest = session.unjudged[0], next(iter(session.unplaced), None)
            may_be_claimed = oldest and not (work.end and work.end < oldest.start)
            if may_be_claimed and len(session.unjudged) <= MOST_UNJUDGED:
                return
            self._judge(session.unjudged.popleft())

    def _judge(self, work: Work) -> None:
        link = self._link
        faults = [*work.faults.values(), *rules.faults_in(link, work)]
        prompts = sorted(work.prompts, key=lambda prompt: prompt.number)
        work.prompts, work.faults, work.is_judged = [], {}, True
        if prompts:
            work.owner = prompts[0]
        elif work.started:
            number = next(link.listener.numbers)
            owner = WireTurn(number, work.session, work.start, False, work.timeline, link.protocol)
            owner.started_by_agent = work.started_by_agent and not work.unclaimed_echoes
            owner.end, owner.stop, owner.cause = work.end, work.stop, work.cause
            owner.evidence, owner.forgotten_tools = work.evidence, work.forgotten_tools
            work.owner = owner
        link.report(work.owner, faults)
        for prompt in prompts:
            self._hand_on(prompt, work)
        if work.owner and not prompts:
            link.hand_on(work.owner)
        work.forget_evidence()

    def _hand_on(self, prompt: Prompt, work: Work) -> None:
        assert work.owner
        if work.owner is prompt:
            prompt.evidence, prompt.forgotten_tools = work.evidence, work.forgotten_tools
        else:
            prompt.evidence = only_the_answer(work.answer)
            prompt.shares_ending_with = work.owner.number if work.end else None
        prompt.cause, prompt.answered_cancelled = work.cause, work.answered_cancelled
        if prompt.rejection or not prompt.response:  # The idle gives its usage, but no answer.
            evidence = prompt.evidence
            evidence.early_usage = evidence.answer.usage if evidence.answer else None
            evidence.answer = prompt.rejection
        else:
            lost = not self._link.sessions.whole_since(prompt.start.frame)
            self._link.report(prompt, endings.wrong_kind_of_cancel(prompt, frames_lost=lost))
        if work.end and prompt.response:
            prompt.end = max(work.end, prompt.response)
        self._link.hand_on(prompt)
