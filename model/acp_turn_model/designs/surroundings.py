"""A design's changes to the world: timers, faults of the wire, and a trigger raised by a rule."""

from acp_turn_model.designs.draft import Draft
from acp_turn_model.designs.entries import TimerEntry, WireEntry
from acp_turn_model.language import nodes as n
from acp_turn_model.language.domains import FLAG, NONE, Choice
from acp_turn_model.language.expressions import parse
from acp_turn_model.language.model import Step
from acp_turn_model.language.rules import Event, InvalidRule, require

# Whether a side is there to do anything, and whether it has room to send a frame.
PRESENT = {"client": n.TRUE, "agent": parse("engine != 'gone'")}
ROOM = {"client": parse("len(queue) < bounds.slots"), "agent": parse("agent_can_write()")}
# A step that is sure to happen gets one slot more, or the engine's updates could crowd it out.
SPARE_ROOM = ROOM | {"agent": parse("len(to_client) <= bounds.slots")}
LOSS = "The link loses {frame}."
TRIGGERS = ("wall", "idle", "user")


def add_timer(draft: Draft, name: str, entry: TimerEntry) -> None:
    if name in draft.spec.client.outputs["arm"].arguments:
        raise InvalidRule("that name is taken")
    draft.add_variable(f"{name}_timer", Choice(("off", "running", "restarted")))
    draft.add_event(entry.at, f"{name}_expired", Event(f"The {name} timer expires.", {}))
    draft.timers[name] = entry.at


def timing(draft: Draft, verb: str, name: str) -> str:
    """The output for `arm NAME` or `disarm NAME`."""
    armed = n.Choose(parse(f"{name}_timer == 'off'"), n.Const("running"), n.Const("restarted"))
    change = n.Assign(f"{name}_timer", armed if verb == "arm" else n.Const("off"))
    meaning = f"{'Start' if verb == 'arm' else 'Stop'} the {name} timer."
    return draft.add_output(draft.timers[name], f"{verb}_{name}", meaning, change)


def add_expiry(draft: Draft, name: str, entry: TimerEntry) -> None:
    """As with the built-in timers, one that is restarted cannot expire until time has passed."""
    if name not in draft.timers:  # It has had its complaint.
        return
    timer, side = f"{name}_timer", entry.at
    draft.add_step(
        Step(f"{name}_expires", (), "clock", entry.says or f"The {name} timer expires.", fair=side),
        [parse(f"{timer} == 'running'"), PRESENT[side], *[SPARE_ROOM[side]] * (side == "agent")],
        [n.Assign(timer, n.Const("off")), *draft.raising(side, f"{name}_expired")],
    )
    draft.add_step(
        Step(f"{name}_runs_on", (), "clock", f"Time passes on the {name} timer.", fair=side),
        [parse(f"{timer} == 'restarted'")],
        [n.Assign(timer, n.Const("running"))],
    )


def triggering(draft: Draft, by: str) -> str:
    """The output for `trigger BY`. The trigger is a step of its own, straight behind the rule."""
    require("trigger", by, TRIGGERS)
    if "raised" not in draft.spec.variables:
        raised = draft.add_variable("raised", Choice((NONE, *TRIGGERS)))
        draft.add_step(
            Step("raise_trigger", (), "tasks", "The client raises the trigger.", urgent=True),
            [parse("raised != 'none'")],
            [
                n.Let("by", raised),
                n.Assign("raised", n.Const(NONE)),
                n.Do("trigger", (n.Local("by"),)),
            ],
        )
    meaning = f"Raise the trigger `{by}`."
    return draft.add_output("client", f"trigger_{by}", meaning, n.Assign("raised", n.Const(by)))


def add_link_events(draft: Draft) -> None:
    for side in draft.spec.machines:
        draft.add_event(side, "link_down", Event("The link goes down.", {}))
        draft.add_event(side, "link_up", Event("The link comes back.", {}))


def add_wire_faults(draft: Draft, entry: WireEntry) -> None:
    if entry.drops:
        below, count = draft.counted("frames_dropped", entry.times)
        for wire in _wires(draft, entry.drops):
            step = Step(f"drop_{wire}", (), "link", LOSS, wire)
            draft.add_step(step, [below, parse(f"len({wire}) > 0")], [count, n.Pop(wire)])
    if entry.breaks:
        _add_outages(draft, entry)


def _readers(draft: Draft, direction: str | None) -> dict[str, str]:
    """Each step that reads frames that go in this direction, with its wire."""
    return {
        step.procedure: step.takes
        for step in draft.spec.intended.steps.values()
        if step.takes and step.actor != "writer"
        if direction in ("both", "to_agent" if step.actor == "agent" else "to_client")
    }


def _wires(draft: Draft, direction: str | None) -> list[str]:
    return sorted(set(_readers(draft, direction).values()), reverse=True)


def _add_outages(draft: Draft, entry: WireEntry) -> None:
    def telling(event: str) -> list[n.Statement]:
        agent = n.when(PRESENT["agent"], *draft.raising("agent", event))
        return [*draft.raising("client", event), agent]

    down = draft.add_variable("link_is_down", FLAG)
    below, count = draft.counted("outages", entry.times)
    draft.add_step(
        Step("link_goes_down", (), "link", "The link goes down."),
        [below, parse("connected and not link_is_down")],
        [count, n.Assign(down.name, n.TRUE), *telling("link_down")],
    )
    for reader in _readers(draft, entry.breaks):
        draft.require_of(reader, n.Not(down))
    leaking = [] if entry.replays else _wires(draft, entry.breaks)
    for wire in leaking:  # The frames are lost one by one, so that a full wire blocks no writer.
        step = Step(f"lose_{wire}", (), "link", LOSS, wire, fair="peers")
        draft.add_step(step, [down, parse(f"len({wire}) > 0")], [n.Pop(wire)])
    if entry.comes_back:
        says = "The link comes back" + ", and what it held is lost" * bool(leaking) + "."
        draft.add_step(
            Step("link_comes_back", (), "link", says, fair="peers"),
            [parse("connected and link_is_down")],
            [*map(n.Clear, leaking), n.Assign(down.name, n.Const(False)), *telling("link_up")],
        )
