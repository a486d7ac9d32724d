"""`acp-turn run`: real turns against an agent, shown as they happen."""
