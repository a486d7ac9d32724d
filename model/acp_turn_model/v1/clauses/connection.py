"""Our policy on the connection, from the handshake to the close."""

from acp_turn_model.language.rules import Clause

CONNECTION = (
    Clause("P-one-reader", "both", "policy",
           "One reader reads the connection for its whole life, and never waits on the writer or "
           "on user code.",
           "A second reader steals frames, and a waiting one misses the answer."),
    Clause("P-one-writer", "both", "policy",
           "One writer writes frames in the order queued, and never cuts one.",
           "A cancel then cannot land behind the next prompt."),
    Clause("P-framing", "both", "policy",
           "Frames end at a line feed. CRLF, an unterminated last line and a lone surrogate escape "
           "are accepted. A line that is not a JSON-RPC message is skipped and, unless it is "
           "blank, counted.",
           "Real agents print logs among their frames."),
    Clause("P-caps", "both", "policy",
           "Frame size, the writer's queue and late evidence are capped. Past the first two the "
           "connection fails, naming the cap; past the third, frames are only counted.",
           "A peer must not be able to exhaust memory, or cost the evidence so far."),
    Clause("P-handshake", "client", "policy",
           "The handshake has its own deadline, advertises only what the client serves, and opts "
           "in to `token_usage`.",
           "An agent can hang before there is a turn to time out."),
    Clause("P-output-end", "client", "policy",
           "Output has ended at EOF, or 0.25 s after the agent exits. stderr is always drained.",
           "A grandchild can hold the pipe open, and a full stderr blocks the agent."),
    Clause("P-close", "client", "policy",
           "Close flushes the writer for at most 0.25 s, closes stdin, then sends SIGTERM and "
           "SIGKILL to the agent's process group, each after a short wait.",
           "The last cancel should arrive, and no process should outlive the connection."),
)  # fmt: skip
