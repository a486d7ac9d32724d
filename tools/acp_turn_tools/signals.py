"""The signals on which a command must end the processes that it started."""

import signal


def stop_signals() -> list[signal.Signals]:
    # Under nohup a hang-up is ignored, and stays so.
    hang_up = [signal.SIGHUP] if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN else []
    return [signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, *hang_up]
