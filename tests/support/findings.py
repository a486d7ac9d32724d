"""For each file in examples/proposals, a pair of peers and all that breaks between them.

Nothing breaks between any other pair.
"""

BOTH_NEW, OLD_CLIENT = "new client, new agent", "old client, new agent"

FINDINGS = {
    "turn-ids": (BOTH_NEW, ["turns-apart"]),
    "turn-ids-mended": (BOTH_NEW, []),
    "steering": (BOTH_NEW, ["never-lost"]),
    "steering-mended": (BOTH_NEW, []),
    "queueing": (BOTH_NEW, ["stops-only-the-first", "stops-both", "all-answered"]),
    "queueing-mended": (BOTH_NEW, []),
    "subagents": (BOTH_NEW, ["ends-first"]),
    "subagents-mended": (BOTH_NEW, []),
    "reconnecting": (BOTH_NEW, ["answer-arrives", "request-arrives"]),
    "reconnecting-mended": (BOTH_NEW, []),
    "request-cancellation": (OLD_CLIENT, ["cascade-ends"]),
    "request-cancellation-mended": (OLD_CLIENT, []),
    "usage": (BOTH_NEW, ["kept-on-an-error", "kept-with-no-answer"]),
    "usage-mended": (BOTH_NEW, []),
    "compaction": (BOTH_NEW, []),
}
LEAST_BOUNDS = {"turn-ids": {"turns": 2, "permissions": 1}, "reconnecting": {"permissions": 1}}
