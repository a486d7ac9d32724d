from acp_turn.tracing.format import LONGEST_FRAME, NOT_STORED, Sender
from acp_turn.tracing.trace_file import TraceFile

__all__ = ["LONGEST_FRAME", "NOT_STORED", "Sender", "TraceFile"]
