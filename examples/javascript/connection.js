// The agent's process and the frames on its pipes: SPEC.md, sections 3 and 9.
import { spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";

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

async function waitUntil(holds, ms) {
  for (const end = performance.now() + ms; !holds() && performance.now() < end; ) await sleep(10);
}

export class Connection {
  lost = null; // Why the agent's output ended.
  skippedLines = 0;
  #child; #onFrame; #onEnd; #closing; #guard; #deaf = false; #groupGone = false;
  #pieces = []; #lineBytes = 0;
  #queue = new Set(); #queuedBytes = 0; #writing = false;

  constructor([program, ...args], onFrame, onEnd) {
    this.#onFrame = onFrame;
    this.#onEnd = onEnd;
    const child = (this.#child = spawn(program, args, { detached: true })); // P-close: a group of its own
    // P-close: if this process is killed, the shell's input ends, and it ends the group.
    const guard = ["-c", 'read _; kill -s KILL -- "-$0"', String(child.pid)];
    if (child.pid) this.#guard = spawn("/bin/sh", guard, { detached: true, stdio: ["pipe", "ignore", "ignore"] });
    const endOutput = (why) => {
      if (this.#lineBytes) this.#read(Buffer.from("\n")); // P-framing: an unterminated last line
      this.#end(why);
    };
    child.on("error", (error) => this.#end(error.message));
    child.stdin.on("error", () => {}); // Each write reports its own failure.
    child.stdout.on("data", (chunk) => this.#read(chunk)); // P-one-reader
    child.stdout.on("error", (error) => endOutput(error.message));
    child.stdout.on("end", () => endOutput("the agent's output ended"));
    // P-output-end. setImmediate lets the reader take what is waiting first.
    child.on("exit", () => setTimeout(() => setImmediate(endOutput, "the agent exited"), 250).unref());
    child.on("exit", () => this.#signalGroup(0));
    child.stderr.resume();
  }

  #read(chunk) {
    while (chunk.length && !this.#deaf) {
      const feed = chunk.indexOf("\n");
      const piece = feed < 0 ? chunk : chunk.subarray(0, feed);
      this.#pieces.push(piece);
      this.#lineBytes += piece.length;
      if (this.#lineBytes > CAP) return this.#end(`a frame is over the cap of ${CAP} bytes`);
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
  #end(why, { readOn = false } = {}) {
    this.#deaf ||= !readOn;
    if (this.lost) return;
    this.lost = why;
    this.#onEnd(why);
  }

  /** Queues a frame, and returns a function that withdraws it unless its write has begun. */
  send(frame, { onStart, onFailure } = {}) {
    const line = Buffer.from(JSON.stringify({ jsonrpc: "2.0", ...frame }) + "\n");
    const entry = { line, bytes: "method" in frame ? 0 : line.length, onStart, onFailure }; // Our own calls only wait.
    if (this.#queuedBytes + entry.bytes > CAP) {
      queueMicrotask(() => this.#end(`the writer's queue is over the cap of ${CAP} bytes`));
    } else {
      this.#queue.add(entry);
      this.#queuedBytes += entry.bytes;
      if (!this.#writing) this.#write();
    }
    return () => this.#dequeue(entry);
  }

  #dequeue(entry) {
    if (this.#queue.delete(entry)) this.#queuedBytes -= entry.bytes;
  }

  // P-one-writer. Node gets one frame at a time, so that the rest can still be withdrawn.
  async #write() {
    this.#writing = true;
    await null; // A rule is atomic: let the one that queued the frame finish.
    for (const entry of this.#queue) {
      this.#dequeue(entry);
      entry.onStart?.();
      const error = await new Promise((resolve) => this.#child.stdin.write(entry.line, resolve));
      if (error) entry.onFailure?.(`a write failed: ${error.message}`);
    }
    this.#writing = false;
  }

  /** P-close. The whole group is signalled, because a tool can outlive the agent. */
  close() {
    return (this.#closing ??= this.#close());
  }

  async #close() {
    const child = this.#child;
    this.#end("the connection was closed", { readOn: true });
    await waitUntil(() => !this.#writing, 250);
    child.stdin.destroy();
    await waitUntil(() => child.exitCode !== null || child.signalCode !== null, 500);
    this.#signalGroup("SIGTERM");
    await waitUntil(() => !this.#signalGroup(0), 1000);
    this.#signalGroup("SIGKILL");
    this.#guard?.kill("SIGKILL");
    await sleep(0); // The reader takes what the agent wrote last.
    child.stdout.destroy();
    child.stderr.destroy();
  }

  // False once the group is empty. Its id may then be reused, so it is never signalled again.
  #signalGroup(signal) {
    try {
      if (!this.#groupGone) process.kill(-this.#child.pid, signal);
    } catch {
      this.#groupGone = true;
      this.#guard?.kill("SIGKILL");
    }
    return !this.#groupGone;
  }
}
