"""A design's changes to the world: timers, faults of the wire, and a trigger raised by a rule."""

from dataclasses import replace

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
READERS = {"to_client": "client_reads", "to_agent": "agent_reads"}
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
    timer, side = f"{name}_timer", entry.at
    draft.add_step(
        Step(f"{name}_expires", (), "clock", entry.says or f"The {name} timer expires.", fair=side),
        [parse(f"{timer} == 'running'"), PRESENT[side], *[ROOM[side]] * (side == "agent")],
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
    def wires(direction: str | None) -> list[str]:
        return [wire for wire in READERS if direction in (wire, "both")]

    def losing(name: str, wire: str, *, urgent: bool) -> Step:
        return Step(f"{name}_{wire}", (), "link", "The link loses {frame}.", wire, urgent=urgent)

    if entry.drops:
        below, count = draft.counted("frames_dropped", entry.times)
        for wire in wires(entry.drops):
            step = losing("drop", wire, urgent=False)
            draft.add_step(step, [below, parse(f"len({wire}) > 0")], [count, n.Pop(wire)])
    if not entry.breaks:
        return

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
    if entry.comes_back:
        draft.add_step(
            Step("link_comes_back", (), "link", "The link comes back.", fair="peers"),
            [parse("connected and link_is_down")],
            [n.Assign(down.name, n.Const(False)), *telling("link_up")],
        )
    for wire in wires(entry.breaks):
        reads = draft.spec.procedures[READERS[wire]]
        draft.set_procedure(READERS[wire], replace(reads, guard=(*reads.guard, n.Not(down))))
        if not entry.replays:
            step = losing("lose", wire, urgent=True)
            draft.add_step(step, [down, parse(f"len({wire}) > 0")], [n.Pop(wire)])
