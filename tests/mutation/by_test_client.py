"""What a default run of `acp-turn test-client` finds in a mutant, by the command's own code."""

from dataclasses import dataclass
from functools import cache

import anyio
from port_copy import node, take_probes

from acp_turn_tools.cli.test_client import makers
from acp_turn_tools.conformance.client.case import FEATURES
from acp_turn_tools.conformance.client.dialogues import DIALOGUES
from acp_turn_tools.conformance.client.suite import Suite

TIMEOUT_S = 15
AT_ONCE = 8


@dataclass
class Reach:
    name: str
    probes: set[str | None]


@cache
def cases():
    """The port's adapter declares every feature, and none of the extras."""
    every = makers(acp_only=False, seed=0)
    return {name: make(list(FEATURES)) for name, make in every.items() if name not in DIALOGUES}


async def _status(argv, name, *, once=False):
    suite = Suite(argv, TIMEOUT_S, jobs=1)
    if once:
        return (await suite._attempt(name, cases()[name])).result.status
    async with anyio.create_task_group() as group:
        group.start_soon(suite.pulse.beat)
        result = await suite.decide(name, cases()[name])
        group.cancel_scope.cancel()
    return result.status


def record(port):
    """Which probes each case sets off. A case that the sound port fails could kill any mutant."""
    reaches = []

    async def play(folder, name, room):
        is_timed = cases()[name].is_timed  # The control at each kill will judge it.
        async with room:
            status = await _status(node(folder / "adapter.js", folder / name), name, once=is_timed)
        if status == "failed" and not is_timed:
            print(f"{name} fails with no mutant, and takes no part.")
        else:
            reaches.append(Reach(name, take_probes(folder / name)))

    async def play_all(folder):
        room = anyio.Semaphore(AT_ONCE)
        async with anyio.create_task_group() as group:
            for name in cases():
                group.start_soon(play, folder, name, room)

    with port.copy(port.probed) as folder:
        anyio.run(play_all, folder)
    return sorted(reaches, key=lambda each: each.name)


def first_killer(port, mutant, reaches):
    """The likeliest case plays alone, and the others side by side."""
    killers = []

    async def play(names, folder, sound, scope):
        for name in names:
            if await _status(node(folder / "adapter.js"), name) != "failed":
                continue
            # A busy machine can fail a case, so the mutant must fail again after a control.
            if (
                await _status(node(sound / "adapter.js"), name) == "passed"
                and await _status(node(folder / "adapter.js"), name) == "failed"
            ):
                killers.append(name)
                scope.cancel()
                return

    async def play_all(folder, sound):
        names = iter(each.name for each in reaches)
        async with anyio.create_task_group() as group:
            await play([next(names)], folder, sound, group.cancel_scope)
            for _ in range(0 if killers else AT_ONCE):
                group.start_soon(play, names, folder, sound, group.cancel_scope)

    with port.copy({mutant.file: mutant.source}) as folder, port.copy({}) as sound:
        anyio.run(play_all, folder, sound)
    return next(iter(killers), None)
