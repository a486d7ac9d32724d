"""The tables with a clock: the oracle for the stateful tests, the vectors and replays.

This layer performs a rule's outputs, and holds what a table cannot: time, ids, token counts and the
idle formula. The checker does not cover it.
"""
