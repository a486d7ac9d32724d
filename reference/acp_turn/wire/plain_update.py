"""A quick way to read the frame that makes up nearly all of a stream: a well-formed update.

The parser checks the envelope as it goes, and builds only the update. Whatever it turns down takes
the long way, through `framing.parse` and `common.decode_update`, which gives the same for these.
"""

from typing import Literal

from msgspec import Struct
from msgspec.json import Decoder

from acp_turn.rpc.framing import Json


class Params(Struct, rename="camel", gc=False):
    session_id: str
    update: Json


class PlainUpdate(Struct, forbid_unknown_fields=True, gc=False):  # With an `id`, it is a request.
    jsonrpc: Literal["2.0"]
    method: Literal["session/update"]
    params: Params


# Raises `ValueError` or `RecursionError` for any other line.
decode_plain_update = Decoder(PlainUpdate).decode
