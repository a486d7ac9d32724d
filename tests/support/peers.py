"""Commands that start agents which we did not write."""

from pathlib import Path

PEERS = Path(__file__).parents[1] / "peers"
TS_SDK = PEERS / "node_modules/@agentclientprotocol/sdk"
TS_SDK_V2 = PEERS / "node_modules/sdk-with-v2"  # a later release of the same package


def ts_example_agent(need):
    """The example agent of the official TypeScript SDK. `need` is the fixture of that name."""
    return [need("node"), need(TS_SDK / "dist/examples/agent.js")]
