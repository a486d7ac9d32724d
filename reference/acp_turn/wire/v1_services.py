"""What a client may serve in ACP v1 besides permission requests: files and terminals. No I/O."""

from collections.abc import Collection

from acp_turn.rpc.framing import Json
from acp_turn.wire.common import REQUEST_KINDS, merged, object_at

FILE_CAPABILITIES = {"fs/read_text_file": "readTextFile", "fs/write_text_file": "writeTextFile"}

# With these the agent acts on the world, which only a running turn may do.
ACTIONS = ("fs/write_text_file", "terminal/create")
# With these it tidies up a command, which it must be able to do after a cancel too.
TIDYING = ("terminal/kill", "terminal/output", "terminal/release")
# This waits for the agent's own command, and not for the client.
WAIT_FOR_COMMAND = "terminal/wait_for_exit"

TERMINAL_METHODS = ("terminal/create", WAIT_FOR_COMMAND, *TIDYING)


def capabilities_for(served: Collection[str], more: Json, protocol: int) -> Json:
    """What the methods served imply, and `more`. Raises `ValueError` (P-handshake)."""
    for method in REQUEST_KINDS:
        if method in served:
            raise ValueError(f"{method} goes to a session's on_permission, and not to a handler")
    implied: Json = {}
    if files := {name: True for method, name in FILE_CAPABILITIES.items() if method in served}:
        implied["fs"] = files
    if any(method in served for method in TERMINAL_METHODS):
        implied["terminal"] = True
    capabilities = merged(implied, more)
    if protocol != 1 and (gone := [name for name in ("fs", "terminal") if capabilities.get(name)]):
        raise ValueError(
            f"in ACP v{protocol} an agent asks its client for no files or terminals: "
            f"leave out {' and '.join(gone)}, or use protocol=1"
        )

    files = object_at(capabilities, "fs")
    promised = [method for method, name in FILE_CAPABILITIES.items() if files.get(name)]
    if capabilities.get("terminal"):
        promised += TERMINAL_METHODS
    if missing := [method for method in promised if method not in served]:
        raise ValueError(f"the capabilities need a handler for {', '.join(missing)}")
    return capabilities
