"""The signals on which a command must end the processes that it started."""

import signal

import anyio


def stop_signals() -> list[signal.Signals]:
    # Under nohup a hang-up is ignored, and stays so.
    hang_up = [signal.SIGHUP] if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN else []
    return [signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, *hang_up]


async def cancel_on_signal(scope: anyio.CancelScope) -> None:
    """Runs until it is cancelled itself, so that a second signal cannot cut the clean-up short."""
    with anyio.open_signal_receiver(*stop_signals()) as signals:
        async for _ in signals:
            scope.cancel()
