"""How the clean-up budget is shared between the grace and the drain."""

from acp_turn_model.common.vocabulary import LONGEST_DRAIN_MS
from acp_turn_model.language.spec import Durations


def share_out(cleanup: int, grace: int | None = None, drain: int | None = None) -> Durations:
    """As P-budget says, apart from a share that is given."""
    drain = min(LONGEST_DRAIN_MS, cleanup // 2) if drain is None else drain
    return Durations(cleanup, max(0, cleanup - drain) if grace is None else grace, drain)
