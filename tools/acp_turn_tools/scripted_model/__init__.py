"""A model that follows a script, so that an agent can be driven into any ending at no cost.

`server` takes a request over HTTP, `conversation` reads it, `model` picks the reply from `scripts`
and bills it, and `providers` writes that reply as the provider would.
"""
