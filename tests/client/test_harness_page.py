import re
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs/harness.md").read_text()


def test_the_examples_run():
    examples = re.findall(r"(?s)```python\n(.*?)```", PAGE)
    assert len(examples) == 2
    exec(compile("\n".join(examples), "docs/harness.md", "exec"), {})
