"""JSON-RPC over byte streams and processes, for either side. Nothing here knows of turns."""
