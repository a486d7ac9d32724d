"""`test-agent`: drive a live agent into each ending, and judge what it does."""
