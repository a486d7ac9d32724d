"""The command line, the generators, the audit and the conformance runners."""
