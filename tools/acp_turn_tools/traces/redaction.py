from acp_turn.tracing.redaction import Redactor

__all__ = ["Redactor"]
