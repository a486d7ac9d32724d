"""The reference: an async ACP client and agent that end a prompt turn as SPEC.md says."""
