"""Our policy on the connection, from the handshake to the close."""

from acp_turn_model.v1.clauses.paragraphs import policy

CONNECTION = (
    *policy("both", {
        "P-one-reader":
            "One reader reads the connection for its whole life, and never waits on the writer or "
            "on user code.",
        "P-flood": "A flood of short or blank lines delays no timer.",
    }, "A second reader steals frames, and a waiting one misses the answer."),
    *policy("both", {
        "P-one-writer": "One writer writes frames in the order queued, and never cuts one.",
    }, "A cancel then cannot land behind the next prompt."),
    *policy("both", {
        "P-framing":
            "Frames end at a line feed, and a line that is not a JSON-RPC message is skipped.",
        "P-line-endings": "CRLF and an unterminated last line are accepted.",
        "P-skipped-lines": "A line that is skipped is counted, unless it is blank.",
    },
        "Real agents print logs among their frames. To skip a batch or broken JSON departs from "
        "JSON-RPC, which would serve the one and answer the other with error -32700.",
    ),
    *policy("both", {
        "P-caps": "Frame size, the writer's queue and late evidence are capped.",
        "P-cap-passed":
            "Past the first two the connection fails, naming the cap; past the third, frames are "
            "only counted.",
        "P-cap-own-requests":
            "A side's own requests, such as prompts, count toward no cap: they wait until the "
            "peer reads.",
        "P-cap-defaults":
            "Unless the caller sets another, each cap and wait is as the table below says, though "
            "the reading ahead and the wait for stderr are free.",
        "P-cap-size":
            "A frame's size is the bytes of its line without the line feed, to which every cap "
            "but the frame's may add up to 256.",
        "P-cap-edge":
            "A cap on the bytes of the writer's queue, of the callback's backlog or of open "
            "requests, or on the characters of tool calls, is passed by what arrives when more "
            "than the cap is held already.",
        "P-cap-edge-others": "Any other cap is passed by what would take the total above it.",
    },
        "A peer must not be able to exhaust memory, or cost the evidence so far. The same traffic "
        "should give the same outcome in every port.",
    ),
    *policy("client", {
        "P-evidence-caps":
            "A turn's text, its tool calls and its open requests are capped.",
        "P-evidence-dropped":
            "Past the first two, what does not fit is counted in the outcome, though a call that "
            "is known can still end.",
        "P-permissions-cap":
            "Past the third, a permission request is answered as if there were no handler.",
        "P-backlog-cap":
            "An update that passes the cap on the callback's backlog is still evidence, and is "
            "only counted as undelivered.",
    }, "A runaway agent must not cost the outcome so far."),
    *policy("client", {
        "P-history":
            "If you send `session/load`, hold it back until the session's turn is sealed, and "
            "refuse a prompt until its response is read.",
        "P-history-kept": "Give the caller what it replays, under a cap of its own.",
    }, "Nothing tells a replayed update from a live one, so the two must never overlap."),
    *policy("client", {
        "P-late-usage":
            "The caller can read the usage of an answer that came after the seal, even during the "
            "close.",
    }, "An abort leaves no grace, but the agent still answers its cancel."),
    *policy("client", {
        "P-handshake":
            "The handshake has its own deadline, names the client, advertises only what it "
            "serves, and opts in to `token_usage`.",
    }, "An agent can hang before there is a turn to time out."),
    *policy("client", {
        "P-output-end": "Output has ended at EOF, or 0.25 s after the agent exits.",
        "P-stderr": "stderr is always drained.",
    }, "A grandchild can hold the pipe open, and a full stderr blocks the agent."),
    *policy("client", {
        "P-close":
            "Close flushes the writer for at most 0.25 s, closes stdin, then sends SIGTERM and "
            "SIGKILL to the agent's process group, each after a short wait.",
        "P-close-reads": "Until it is done, answers and updates are still read, as late evidence.",
        "P-close-killed": "If the client is killed, the group is still ended.",
    },
        "The last cancel should arrive, its answer carries the usage, and no process should "
        "outlive the connection.",
    ),
    *policy("client", {
        "P-close-ends-turn":
            "A close begins with the event `output_ended`, so a running turn gets no cancel, and "
            "ends as `connection_lost` unless it has a trigger.",
        "P-own-group": "Start the agent in a process group of its own.",
        "P-close-waits":
            "Each wait of the close ends early, the first when the agent exits and the second "
            "when the group is empty.",
        "P-close-group": "Signal the group even if the agent has exited.",
    }, "The caller has given the connection up, and a tool can outlive the agent that started it."),
    *policy("client", {
        "P-cap-ends-output":
            "Passing the cap on a frame or on the writer's queue is `output_ended`, and the "
            "process runs on until the close.",
        "P-cap-late-answer": "A late answer is kept whatever the cap.",
    }, "A cap costs no more than it must."),
)  # fmt: skip
