"""Judge recorded traffic. Start at `judge.py`, which takes frames from any source.

`connection.py`, `sessions.py` and `turn.py` hold what is known so far. `cancels.py` and
`responses.py` follow those two kinds of frame. `endings.py`, `usage.py` and `permissions.py` hold
the rules. `report.py` prints the result for a file, which `traces/logs.py` reads.
"""
