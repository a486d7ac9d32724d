"""The cases that only ACP v2 has."""
