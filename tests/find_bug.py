"""Watch a stateful test find a planted bug and shrink it: `python tests/find_bug.py DESIGN`.

The bug is a design's change to the tables. The reference keeps the intended behaviour.
"""

import click
from hypothesis import HealthCheck, Phase, settings
from hypothesis.errors import FlakyStrategyDefinition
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
PATIENCE = 200  # scripts that do not shorten the failure; Hypothesis alone would go on much longer


class ShortEnough(BaseException):
    """It ends the shrinking. Hypothesis may report the script that it cuts off as flaky."""


@click.command(help=__doc__)
@click.argument("name", metavar="DESIGN")
def main(name):
    try:
        design = load_design(name)
    except InvalidDesign as error:
        raise BadInput(str(error)) from error
    new_machine = agent_machine if "agent" in design.changed_sides else client_machine
    click.echo(printable(f"Planted in the model: {design.summary}"))
    shortest, failure, fruitless = None, None, 0

    def watched():
        nonlocal fruitless
        if failure and (fruitless := fruitless + 1) > PATIENCE:
            raise ShortEnough
        machine = new_machine("asyncio", design)

        def do_step(step):
            nonlocal shortest, failure, fruitless
            try:
                machine.lockstep.apply(step)
            except (Disagreement, NoRule) as error:
                inputs = sum(" ms  " in line for line in machine.lockstep.story)
                if not failure or inputs < shortest:
                    click.echo(f"{'Shrunk to' if failure else 'Found after'} {inputs} inputs.")
                    shortest, fruitless = inputs, 0
                if inputs == shortest:
                    failure = str(error)
                raise

        machine.do_step = do_step
        return machine

    try:
        run_state_machine_as_test(watched, settings=SEARCH)
    except (Disagreement, NoRule, ShortEnough, FlakyStrategyDefinition):
        if not failure:
            raise
        click.echo(printable(failure))
    else:
        raise click.ClickException(f"{SEARCH.max_examples} random scripts showed no difference.")


if __name__ == "__main__":
    main()
