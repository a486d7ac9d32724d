"""ACP v1, where a turn lasts from its prompt to the response."""
