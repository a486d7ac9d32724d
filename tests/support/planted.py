"""A copy of the JavaScript port with a bug in it."""

import shutil
from pathlib import Path

PORT = Path(__file__).parents[2] / "examples/javascript"
DRIVER = PORT / "driver/main.js"


def plant(folder, file, right, wrong):
    """Gives the copy's driver."""
    copy = shutil.copytree(PORT, folder / "port")
    source = (copy / file).read_text()
    assert source.count(right) == 1, f"{file} does not have this once: {right}"
    (copy / file).write_text(source.replace(right, wrong))
    return copy / "driver/main.js"
