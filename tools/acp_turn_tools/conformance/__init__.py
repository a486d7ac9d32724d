"""The conformance runners, `test-agent` and `test-client`, and what they share."""
