"""The `Link` of one session in ACP v2. It feeds `Work`, which says what answers a prompt."""

from functools import partial

from acp_turn.client.link import Listener, Withdraw
from acp_turn.client.rpc_link import RpcLink
from acp_turn.client.work import Claim, Work
from acp_turn.rpc.connection import Connection
from acp_turn.rpc.framing import Json
from acp_turn.wire import common, v2


class WorkLink(RpcLink):
    wire = v2
    WATCHED_UPDATES = (v2.STATE_UPDATE, *v2.ECHOES)

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self._work = Work()

    def send_prompt(self, session_id: str, blocks: list[Json], listener: Listener) -> Withdraw:
        """Amid other work the prompt is kept back, since one idle would end both."""
        work, claim = self._work, Claim(listener)
        withdraw_queued: Withdraw | None = None

        def begin() -> None:  # C-prompt-started
            work.claim = claim

        def queue() -> None:
            nonlocal withdraw_queued
            call, read = common.prompt(session_id, blocks), partial(work.read_response, claim)
            withdraw_queued = self._queue_prompt(call, listener, read, begin)

        def withdraw() -> bool:
            if work.kept_back is queue:
                work.kept_back = None
            return withdraw_queued is None or withdraw_queued()

        work.claim = None  # A prompt whose write failed has left its claim behind.
        if work.state == "idle":  # C-submit
            queue()
        else:  # C-keep-back
            work.kept_back = queue
        return withdraw

    def observe(self, update: Json, message: Json, *, is_replayed: bool) -> None:
        self._work.read_update(update, message, is_replayed=is_replayed)

    def note_load(self) -> None:
        self._work.needs_echo = True
