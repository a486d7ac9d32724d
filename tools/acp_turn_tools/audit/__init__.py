"""Judge recorded traffic. `judge.py` takes frames from any source; `logs.py` reads files."""
