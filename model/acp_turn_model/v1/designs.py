"""The designs of ACP v1: the intended one, those that were rejected, and any in a file."""

from pathlib import Path

from acp_turn_model.designs import Shelf
from acp_turn_model.language.rules import Names
from acp_turn_model.v1.client_rules import SEAL, SEAL_KEEPING_WALL
from acp_turn_model.v1.spec import INTENDED


def _seal(event: str) -> Names:
    return SEAL if event in ("trigger", "abort", "grace_expired") else SEAL_KEEPING_WALL


SHELF = Shelf(INTENDED, Path(__file__).parent, _seal)
