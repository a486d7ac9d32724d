"""Checks a design's pairs with an old peer, beside the main search."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Event

from acp_turn_model.checker import Check, Report
from acp_turn_model.checker.search import Search
from acp_turn_model.language.spec import Spec


class OldPeers:
    """One thread takes them in turn. The diagram library lets it have a core of its own."""

    def __init__(self, design: Spec, new_check: Callable[..., Check]) -> None:
        self._stop = Event()
        self._thread = ThreadPoolExecutor(1)
        self._reports = {
            pair: self._thread.submit(new_check(spec, progress=self._stop_if_asked).report)
            for pair, spec in design.rollout.items()
        }

    def _stop_if_asked(self, _: Search) -> None:
        if self._stop.is_set():
            raise KeyboardInterrupt

    def reports(self) -> dict[str, Report]:
        """After Ctrl-C, each that had not finished says so."""
        while True:
            try:
                return {pair: report.result() for pair, report in self._reports.items()}
            except KeyboardInterrupt:
                self.stop()

    def stop(self) -> None:
        self._stop.set()
        self._thread.shutdown(wait=False)
