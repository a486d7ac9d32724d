"""The model: rule tables, the machines built from them, their properties and the checker."""

__version__ = "0.1.0"  # A test holds it to the package's, which is slow to look up.
