"""One module for each `acp-turn` command. Each defines `command`."""
