import json

import pytest


@pytest.fixture
def fuzz(acp_turn, tmp_path):
    """Gives the finished process. With `--json`, its `report` is what it printed."""

    def fuzz(*arguments):
        done = acp_turn("fuzz", *arguments, cwd=tmp_path)
        assert "Traceback" not in done.stderr
        done.report = json.loads(done.stdout) if "--json" in arguments else None
        return done

    return fuzz
