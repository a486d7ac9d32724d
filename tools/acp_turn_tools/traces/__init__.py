"""Writing traces, recording them, and reading the logs that other programs write."""
