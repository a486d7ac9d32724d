"""`acp-turn test-client`: the client vectors, played in real time against an adapter."""
