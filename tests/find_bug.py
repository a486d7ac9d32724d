"""Watch a stateful test find a planted bug and shrink it: `python tests/find_bug.py DESIGN`.

The bug is a design's change to the tables. The reference keeps the intended behaviour.
"""

import click
from hypothesis import HealthCheck, Phase, settings
from hypothesis.stateful import run_state_machine_as_test

from acp_turn_model.designs import InvalidDesign
from acp_turn_model.protocols import load_design
from acp_turn_model.timed.machine import NoRule
from acp_turn_tools.lockstep.lockstep import Disagreement
from acp_turn_tools.terminal import BadInput, printable
from support.stateful import agent_machine, client_machine

SEARCH = settings(
    max_examples=1000,
    stateful_step_count=20,
    derandomize=True,
    database=None,
    deadline=None,
    phases=[Phase.generate, Phase.shrink],
    report_multiple_bugs=False,
    suppress_health_check=list(HealthCheck),
)


@click.command(help=__doc__)
@click.argument("name", metavar="DESIGN")
def main(name):
    try:
        design = load_design(name)
    except InvalidDesign as error:
        raise BadInput(str(error)) from error
    new_machine = agent_machine if "agent" in design.changed_sides else client_machine
    click.echo(printable(f"Planted in the model: {design.summary}"))
    lengths = []

    def watched():
        machine = new_machine("asyncio", design)

        def do_step(step):
            try:
                machine.lockstep.apply(step)
            except (Disagreement, NoRule):
                inputs = sum(" ms  " in line for line in machine.lockstep.story)
                if not lengths or inputs < lengths[-1]:
                    click.echo(f"{'Shrunk to' if lengths else 'Found after'} {inputs} inputs.")
                    lengths.append(inputs)
                raise

        machine.do_step = do_step
        return machine

    try:
        run_state_machine_as_test(watched, settings=SEARCH)
    except (Disagreement, NoRule) as story:
        click.echo(printable(str(story)))
    else:
        raise click.ClickException(f"{SEARCH.max_examples} random scripts showed no difference.")


if __name__ == "__main__":
    main()
