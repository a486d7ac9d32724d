"""Writing traces, and keeping secrets out of them and of reports. docs/audit.md has the format."""
