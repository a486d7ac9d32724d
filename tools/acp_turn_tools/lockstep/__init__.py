"""Runs scripts on the real reference, on a virtual clock, and compares it with the timed model."""
