"""The designs of ACP v2: the intended one, those that were rejected, and any in a file."""

from dataclasses import replace
from pathlib import Path

from acp_turn_model.v1.designs import SHELF as V1
from acp_turn_model.v2.spec import INTENDED

SHELF = replace(V1, intended=INTENDED, directory=Path(__file__).parent)
