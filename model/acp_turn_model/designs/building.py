"""Applies a design's entries to the intended design, in the order in which they need each other."""

from collections.abc import Callable
from dataclasses import replace

from acp_turn_model.common.budget import share_out
from acp_turn_model.designs import actions, claims, frames, surroundings, tables
from acp_turn_model.designs.chain import Chain
from acp_turn_model.designs.draft import PAIRS_WITH_AN_OLD_PEER, Draft, Peers
from acp_turn_model.designs.entries import WireEntry
from acp_turn_model.designs.hints import hints_for
from acp_turn_model.designs.mistakes import Mistakes
from acp_turn_model.language.composition import model_of
from acp_turn_model.language.rules import Names, require
from acp_turn_model.language.spec import Spec
from acp_turn_model.language.typecheck import typecheck

MOST_SPARE_SLOTS = 1


def build(
    name: str,
    chain: Chain,
    intended: Spec,
    seal: Callable[[str], Names],
    mistakes: Mistakes,
    *,
    is_ours: bool,
) -> Spec:
    """A design that ships (`is_ours`) skips the slow type check, which `Check` makes anyway."""
    whole = _applied(name, chain, Draft(intended, Peers(), seal, mistakes))
    if not mistakes.found and not is_ours:
        with mistakes.at(f"{chain.files[-1].path}: the world needs something that is removed"):
            typecheck(model_of(whole))
    mistakes.raise_if_any()
    # The file has no mistakes, so whatever an old peer cannot take is simply left out for it.
    rollout = {
        str(peers): _applied(name, chain, Draft(intended, peers, seal, Mistakes(), whole))
        for peers in PAIRS_WITH_AN_OLD_PEER
        if chain.capabilities
    }
    return replace(whole, rollout=rollout)


def _applied(name: str, chain: Chain, draft: Draft) -> Spec:
    path, last = chain.files[-1]
    wire = WireEntry(**chain.settings("wire"))

    def apply(key: str, function: Callable[..., None], *first: str) -> None:
        for its_name, (place, entry) in chain.entries(key).items():
            with draft.mistakes.entry(place, its_name):
                function(draft, *first, its_name, entry)

    # First comes all that a rule can name.
    for side in draft.spec.machines:
        apply(f"variables.{side}", tables.add_variable, side)
        apply(f"states.{side}", tables.add_state, side)
    apply("frames", frames.add_frame)
    apply("timers", surroundings.add_timer)
    apply("actions", actions.declare)
    if wire.breaks:
        with draft.mistakes.at(f"{path}: wire"):
            surroundings.add_link_events(draft)

    for file in chain.files:
        tables.change_rules(draft, file, chain.inherited(file))

    # The rest depends on which events have rules, or has conditions that may name a rule.
    frames.ignore_unwanted(draft)
    apply("timers", surroundings.add_expiry)
    with draft.mistakes.at(f"{path}: wire"):
        surroundings.add_wire_faults(draft, wire)
    apply("terms", claims.add_term)
    apply("actions", actions.define)
    apply("steps", actions.hold_back)
    apply("properties", claims.add_property)
    apply("waive", claims.waive)
    if last.breaks is not None:
        with draft.mistakes.at(f"{path}: breaks"):
            require("property", last.breaks, draft.spec.properties.keys() - draft.spec.waived)

    given = {key: round(seconds * 1000) for key, seconds in chain.settings("durations").items()}
    return replace(
        draft.spec,
        name=name,
        summary=last.summary,
        breaks=last.breaks,
        durations=share_out(**{"cleanup": draft.spec.durations.cleanup, **given}),
        spare_slots=min(len(draft.new_frames), MOST_SPARE_SLOTS),
        capabilities=chain.capabilities,
        hints=hints_for(draft.spec),
    )
