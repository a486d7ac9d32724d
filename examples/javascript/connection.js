// The frames on a pair of streams, for either side: SPEC.md, sections 3 and 9.
const CAP = 64 * 2 ** 20; // P-caps: bytes in a frame, and in the writer's queue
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
  #output; #onFrame; #onEnd; #deaf = false;
  #pieces = []; #lineBytes = 0;
  #queue = new Set(); #queuedBytes = 0;

  constructor({ input, output, peer }, onFrame, onEnd) {
    this.#output = output;
    this.#onFrame = onFrame;
    this.#onEnd = onEnd;
    output.on("error", () => {}); // Each write reports its own failure.
    input.on("data", (chunk) => this.#read(chunk)); // P-one-reader
    input.on("error", (error) => this.endInput(error.message));
    input.on("end", () => this.endInput(`the ${peer}'s output ended`));
  }

  endInput(why) {
    if (this.#lineBytes) this.#read(Buffer.from("\n")); // P-framing: an unterminated last line
    this.end(why);
  }

  #read(chunk) {
    while (chunk.length && !this.#deaf) {
      const feed = chunk.indexOf("\n");
      const piece = feed < 0 ? chunk : chunk.subarray(0, feed);
      this.#pieces.push(piece);
      this.#lineBytes += piece.length;
      if (this.#lineBytes > CAP) return this.end(`a frame is over the cap of ${CAP} bytes`);
      if (feed < 0) return;
      const line = utf8.decode(Buffer.concat(this.#pieces.splice(0)));
      const frame = parse(line);
      if (frame) this.#onFrame(frame, this.#lineBytes);
      else if (line.trim()) this.skippedLines++; // P-framing
      this.#lineBytes = 0;
      chunk = chunk.subarray(feed + 1);
    }
  }

  // P-late-usage: only a close goes on reading.
  end(why, { readOn = false } = {}) {
    this.#deaf ||= !readOn;
    if (this.lost) return;
    this.lost = why;
    this.#onEnd(why);
  }

  /** Queues a frame, and returns a function that withdraws it unless its write has begun. */
  send(frame, { onStart, onFailure, onEnd } = {}) {
    const line = Buffer.from(JSON.stringify({ jsonrpc: "2.0", ...frame }) + "\n");
    const entry = { line, bytes: "method" in frame ? 0 : line.length, onStart, onFailure, onEnd }; // Our own calls only wait.
    if (this.#queuedBytes + entry.bytes > CAP) {
      queueMicrotask(() => this.end(`the writer's queue is over the cap of ${CAP} bytes`));
    } else {
      this.#queue.add(entry);
      this.#queuedBytes += entry.bytes;
      if (!this.writing) this.#write();
    }
    return () => this.#dequeue(entry);
  }

  #dequeue(entry) {
    if (this.#queue.delete(entry)) this.#queuedBytes -= entry.bytes;
  }

  // P-one-writer. Node gets one frame at a time, so that the rest can still be withdrawn.
  async #write() {
    this.writing = true;
    await null; // A rule is atomic: let the one that queued the frame finish.
    for (const entry of this.#queue) {
      this.#dequeue(entry);
      entry.onStart?.();
      const error = await new Promise((resolve) => this.#output.write(entry.line, resolve));
      if (error) entry.onFailure?.(`a write failed: ${error.message}`);
      entry.onEnd?.();
    }
    this.writing = false;
  }
}
