"""The reference client. `acp_turn` has its public names, and `turn.py` is the place to start."""
