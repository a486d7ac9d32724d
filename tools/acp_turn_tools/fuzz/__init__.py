"""`acp-turn fuzz`, and the Hypothesis machines that it shares with our own stateful tests.

A machine makes up a script one input at a time, and gives each to the timed model and to a port.
`search.py` runs the vectors and then a machine against a driver, which `pipe.py` speaks to.
"""
