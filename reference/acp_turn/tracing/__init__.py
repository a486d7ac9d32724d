"""Writing traces, and keeping secrets out of them and of reports. docs/traces.md has the format."""
