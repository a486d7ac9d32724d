"""Frames of ACP v2 for the audit's tests. Those that v1 has too are in `exchanges.py`."""

from support.exchanges import USAGE, agent, client, update

HANDSHAKE = [
    client(id="hello", method="initialize", params={"protocolVersion": 2}),
    agent(id="hello", result={"protocolVersion": 2, "info": {"name": "a"}, "capabilities": {}}),
]


def state(name, session="s", **fields):
    return update("state_update", session, **{"state": name, "background": [], **fields})


def idle(reason=None, usage=USAGE, **fields):
    return state("idle", stopReason=reason, usage=usage, **fields)


def echo(number=1, session="s"):
    return update("user_message", session, messageId=f"u{number}", content=[])


def ack(id=1, number=None):
    return agent(id=id, result={"messageId": f"u{number or id}"})


def say(message="a", session="s"):
    return update("agent_message_chunk", session, messageId=message, content={"type": "text"})


def rejection(code, id=1):
    return agent(id=id, error={"code": code, "message": "Not inserted"})


def withdraw(id=0):
    return agent(method="$/cancel_request", params={"requestId": id})
