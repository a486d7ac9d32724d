import re
from pathlib import Path

import acp_turn

PAGE = (Path(__file__).parents[2] / "docs/api.md").read_text()


def test_the_examples_run(long_waits):
    examples = re.findall(r"(?s)```python\n(.*?)```", PAGE)
    assert len(examples) == 6
    exec(compile("\n".join(examples), "docs/api.md", "exec"), {})


def test_the_page_names_every_field_of_the_outcome():
    assert [name for name in acp_turn.Outcome.model_fields if f"`{name}`" not in PAGE] == []
