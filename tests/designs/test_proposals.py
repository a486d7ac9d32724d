"""Each proposal breaks what docs/proposals.md says, at the least bounds that show it.

`python tests/designs/check_proposals.py` holds them to the same findings at the default bounds.
"""

import pytest

from acp_turn_model.protocols import load_design
from support.findings import FINDINGS, LEAST_BOUNDS
from support.proposing import PROPOSALS, broken_in


def test_every_proposal_has_its_findings_and_a_claim_that_it_can_be_used():
    assert {path.stem for path in PROPOSALS.glob("*.toml")} == set(FINDINGS)
    for name in FINDINGS:
        design = load_design(PROPOSALS / f"{name}.toml")
        own = design.properties.keys() - design.intended.properties.keys()
        assert any(design.properties[id].possible for id in own), name


@pytest.mark.parametrize("name", FINDINGS)
def test_a_proposal_breaks_just_what_its_page_says(name):
    design = load_design(PROPOSALS / f"{name}.toml")
    pair, broken = FINDINGS[name]
    bounds = LEAST_BOUNDS.get(name.removesuffix("-mended"), {})
    assert broken_in(design.rollout.get(pair, design), **bounds) == broken
