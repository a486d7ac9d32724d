// A connection to an agent that runs as our child: SPEC.md, section 9.
import { spawn } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { CAPS, Connection } from "./connection.js";

async function waitUntil(holds, ms) {
  for (const end = performance.now() + ms; !holds() && performance.now() < end; ) await sleep(10);
}

export class AgentProcess extends Connection {
  #child; #closing; #guard; #hasExited = false; #groupGone = false;

  constructor([program, ...args], onCall) {
    const child = spawn(program, args, { detached: true }); // P-close: a group of its own
    super({ input: child.stdout, output: child.stdin }, onCall);
    this.#child = child;
    // P-close: if this process is killed, the shell's input ends, and it ends the group.
    const guard = ["-c", 'read _; kill -s KILL -- "-$0"', String(child.pid)];
    this.#guard = spawn("/bin/sh", guard, { detached: true, stdio: ["pipe", "ignore", "ignore"] });
    child.on("error", (error) => this.end(error.message));
    child.on("exit", () => {
      this.#hasExited = true;
      this.#signalGroup(0);
      // P-output-end. setImmediate lets the reader take what is waiting first.
      setTimeout(() => setImmediate(() => this.endInput("the agent exited")), 250).unref();
    });
    child.stderr.resume();
  }

  /** P-close. The whole group is signalled, because a tool can outlive the agent. */
  close() {
    return (this.#closing ??= this.#close());
  }

  async #close() {
    const child = this.#child;
    this.end("the connection was closed", { readOn: true });
    await waitUntil(() => !this.writing, CAPS.flush_ms);
    child.stdin.destroy();
    await waitUntil(() => this.#hasExited, CAPS.sigterm_ms);
    this.#signalGroup("SIGTERM");
    await waitUntil(() => !this.#signalGroup(0), CAPS.sigkill_ms);
    this.#signalGroup("SIGKILL");
    this.#guard.kill("SIGKILL");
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
      this.#guard.kill("SIGKILL");
    }
    return !this.#groupGone;
  }
}
