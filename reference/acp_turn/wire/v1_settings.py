from acp_turn.wire.settings import Settings

__all__ = ["Settings"]
