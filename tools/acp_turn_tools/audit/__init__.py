"""Judge recorded traffic. Start at `judge.py`, which takes frames from any source.

The modules here hold what is the same in both versions of ACP. `connection.py`, `sessions.py` and
`turn.py` hold what is known so far. `cancels.py` and `responses.py` follow those two kinds of
frame. `endings.py`, `usage.py` and `permissions.py` hold the rules. The folders `v1` and `v2` say
which turn a frame belongs to, and add the rules of that version alone. `report.py` prints the
result for a file, which `traces/logs.py` reads.
"""
