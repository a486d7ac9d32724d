"""ACP v2, where a turn ends at an idle that names no prompt. Start at `matching.py`."""
