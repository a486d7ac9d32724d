"""Our policy on the connection, from the handshake to the close."""

from acp_turn_model.language.rules import Clause

CONNECTION = (
    Clause("P-one-reader", "both", "policy",
           "One reader reads the connection for its whole life, and never waits on the writer or "
           "on user code. A flood of short or blank lines delays no timer.",
           "A second reader steals frames, and a waiting one misses the answer."),
    Clause("P-one-writer", "both", "policy",
           "One writer writes frames in the order queued, and never cuts one.",
           "A cancel then cannot land behind the next prompt."),
    Clause("P-framing", "both", "policy",
           "Frames end at a line feed. CRLF, an unterminated last line and a lone surrogate escape "
           "are accepted. A line that is not a JSON-RPC message is skipped and, unless it is "
           "blank, counted.",
           "Real agents print logs among their frames. To skip a batch or broken JSON departs from "
           "JSON-RPC, which would serve the one and answer the other with error -32700."),
    Clause("P-caps", "both", "policy",
           "Frame size, the writer's queue and late evidence are capped. Past the first two the "
           "connection fails, naming the cap; past the third, frames are only counted. A side's "
           "own requests, such as prompts, do not count: they wait until the peer reads.",
           "A peer must not be able to exhaust memory, or cost the evidence so far."),
    Clause("P-evidence-caps", "client", "policy",
           "A turn's text, its tool calls and its open permission requests are capped. Past the "
           "first two, what does not fit is counted in the outcome, though a call that is known "
           "can still end. Past the third, a request is answered as if there were no handler.",
           "A runaway agent must not cost the outcome so far."),
    Clause("P-history", "client", "policy",
           "If you send `session/load`, hold it back until the session's turn is sealed, and "
           "refuse a prompt until its response is read. Give the caller what it replays, under a "
           "cap of its own.",
           "Nothing tells a replayed update from a live one, so the two must never overlap."),
    Clause("P-late-usage", "client", "policy",
           "The caller can read the usage of an answer that came after the seal, even during the "
           "close.",
           "An abort leaves no grace, but the agent still answers its cancel."),
    Clause("P-handshake", "client", "policy",
           "The handshake has its own deadline, names the client, advertises only what it serves, "
           "and opts in to `token_usage`.",
           "An agent can hang before there is a turn to time out."),
    Clause("P-output-end", "client", "policy",
           "Output has ended at EOF, or 0.25 s after the agent exits. stderr is always drained.",
           "A grandchild can hold the pipe open, and a full stderr blocks the agent."),
    Clause("P-close", "client", "policy",
           "Close flushes the writer for at most 0.25 s, closes stdin, then sends SIGTERM and "
           "SIGKILL to the agent's process group, each after a short wait. Until it is done, "
           "answers and updates are still read, as late evidence. If the client is killed, the "
           "group is still ended.",
           "The last cancel should arrive, its answer carries the usage, and no process should "
           "outlive the connection."),
)  # fmt: skip
