// The frames on a pair of streams, for either side: SPEC.md, sections 3 and 9.
const MIB = 2 ** 20;

/** P-cap-defaults. A program may change them before it connects. */
export const CAPS = {
  frame_bytes: 64 * MIB, queue_bytes: 64 * MIB, late_bytes: 4 * MIB, backlog_bytes: 64 * MIB,
  text_chars: 32 * MIB, tool_calls: 250_000, tool_chars: 32 * MIB, open_requests: 1000, open_request_bytes: 64 * MIB,
  sessions: 100_000, handshake_ms: 60_000, flush_ms: 250, sigterm_ms: 500, sigkill_ms: 1000,
};

const utf8 = new TextDecoder(); // Drops a byte order mark, and replaces invalid bytes.

function parse(line) {
  try {
    const frame = JSON.parse(line);
    const goodId = frame.id == null || Number.isInteger(frame.id) || typeof frame.id === "string";
    const goodMethod = "method" in frame ? typeof frame.method === "string" : "id" in frame;
    return frame.jsonrpc === "2.0" && goodId && goodMethod ? frame : null;
  } catch {
    return null;
  }
}

export class Connection {
  lost = null; // Why the peer's output ended.
  skippedLines = 0;
  writing = false;
  #output; #onCall; #onEnd; #deaf = false;
  #pieces = []; #lineBytes = 0;
  #queue = new Set(); #queuedBytes = 0;
  #nextId = 0; #waiting = new Map(); // Who waits for the response to each request of ours.

  /** `onCall(frame, bytes)` gets each request and notification. */
  constructor({ input, output }, onCall, onEnd) {
    this.#output = output;
    this.#onCall = onCall;
    this.#onEnd = onEnd;
    output.on("error", () => {}); // Each write reports its own failure.
    input.on("data", (chunk) => this.#read(chunk)); // P-one-reader
    input.on("error", (error) => this.endInput(error.message));
    input.on("end", () => this.endInput("the peer's output ended"));
  }

  endInput(why) {
    this.#read(Buffer.from("\n")); // P-line-endings: an unterminated last line
    this.end(why);
  }

  #read(chunk) {
    while (!this.#deaf) {
      const feed = chunk.indexOf("\n");
      const piece = feed < 0 ? chunk : chunk.subarray(0, feed);
      this.#pieces.push(piece);
      this.#lineBytes += piece.length;
      if (this.#lineBytes > CAPS.frame_bytes) return this.end(`a frame is over the cap of ${CAPS.frame_bytes} bytes`);
      if (feed < 0) return;
      this.#dispatch(utf8.decode(Buffer.concat(this.#pieces.splice(0))), this.#lineBytes);
      this.#lineBytes = 0;
      chunk = chunk.subarray(feed + 1);
    }
  }

  #dispatch(line, bytes) {
    const frame = parse(line);
    if (!frame) {
      if (line.trim()) this.skippedLines++; // P-skipped-lines
    } else if (frame.method !== undefined) {
      this.#onCall(frame, bytes);
    } else if (this.#waiting.get(frame.id)?.onResponse) { // P-stray-response
      this.#waiting.get(frame.id).onResponse(frame);
      this.#waiting.delete(frame.id); // P-second-answer
    }
  }

  // P-late-usage: only a close goes on reading.
  end(why, { readOn = false } = {}) {
    this.#deaf ||= !readOn;
    if (this.lost) return;
    this.lost = why;
    for (const waiter of this.#waiting.values()) waiter.onFailure(why);
    this.#onEnd?.();
  }

  /** Queues a request of ours. `onResponse` runs inside the reader, before the next frame is dispatched. */
  request(method, params, { onResponse, onFailure, onStart, onEnd }) {
    const id = this.#nextId++, waiter = { onFailure };
    const begin = () => ((waiter.onResponse = onResponse), onStart?.());
    this.#waiting.set(id, waiter);
    const withdraw = this.send({ id, method, params }, { onStart: begin, onFailure, onEnd, isOwnRequest: true });
    if (this.lost) onFailure(this.lost);
    return { id, withdraw };
  }

  /** Queues a frame. A request of ours can be withdrawn, until its write begins, by the function that it returns. */
  send(frame, { isOwnRequest, ...watchers } = {}) {
    if (this.#queuedBytes > CAPS.queue_bytes) {
      queueMicrotask(() => this.end(`the writer's queue is over the cap of ${CAPS.queue_bytes} bytes`));
    }
    const line = Buffer.from(JSON.stringify({ jsonrpc: "2.0", ...frame }) + "\n");
    const entry = { line, bytes: isOwnRequest ? 0 : line.length, ...watchers }; // P-cap-own-requests
    this.#queue.add(entry);
    this.#queuedBytes += entry.bytes;
    if (!this.writing) this.#write();
    return () => this.#queue.delete(entry);
  }

  // P-one-writer. Node gets one frame at a time, so that the rest can still be withdrawn.
  async #write() {
    this.writing = true;
    await null; // A rule is atomic: let the one that queued the frame finish.
    for (const entry of this.#queue) {
      this.#queue.delete(entry);
      this.#queuedBytes -= entry.bytes;
      entry.onStart?.();
      const error = await new Promise((resolve) => this.#output.write(entry.line, resolve));
      if (error) entry.onFailure?.(`a write failed: ${error.message}`);
      entry.onEnd?.();
    }
    this.writing = false;
  }
}
