"""What the messages of each version of ACP say about a turn. No I/O."""
