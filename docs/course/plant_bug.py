"""Copy the JavaScript port, and plant one bug in it: `python docs/course/plant_bug.py FOLDER`.

Read on only after you have found the bug.
"""

import shutil
from pathlib import Path

import click

PORT = Path(__file__).parents[2] / "examples/javascript"
RIGHT, WRONG = "this.#cleanup - this.#drain", "this.#cleanup"


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(path_type=Path))
def main(folder: Path) -> None:
    source = (PORT / "turn.js").read_text(encoding="utf-8")
    if source.count(RIGHT) != 1:
        raise click.ClickException(f"{PORT / 'turn.js'} has changed, so the bug has no place.")
    try:
        shutil.copytree(PORT, folder)
    except OSError as error:
        raise click.ClickException(str(error)) from error
    (folder / "turn.js").write_text(source.replace(RIGHT, WRONG), encoding="utf-8")
    click.echo(f"{folder} is a copy of the JavaScript port, with one bug.")


if __name__ == "__main__":
    main()
