"""What the messages of each version of ACP say about a turn. No I/O.

`common` has what holds in both versions. `v1` and `v2` have the rest, and each is a `common.Wire`.
"""
