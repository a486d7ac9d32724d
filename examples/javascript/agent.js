// The agent's end of a connection, and which session a frame is for: SPEC.md, sections 3 and 8.
import { randomUUID } from "node:crypto";
import { CAPS, Connection } from "./connection.js";
import { object, string } from "./evidence.js";
import { Session } from "./session.js";

const LAST_WRITE_MS = 5250; // P-agent-exits

const isBlock = (block) => string(block?.type) !== null && (block.type !== "text" || string(block.text) !== null);

export class Agent {
  #engine; #limits; #connection; #output; #finish; #lastWrite;
  #capabilities = null; // The client's, once it has sent `initialize`.
  #sessions = new Map(); #closing = new Set();

  /** `engine(run)` does the work of one turn. The limits have the names that SPEC.md gives them. */
  constructor(engine, limits = {}) {
    this.#engine = engine;
    this.#limits = limits;
  }

  /** Resolves once the client's output has ended and the last answers are written. */
  serve(input, output) {
    this.#output = output;
    this.#connection = new Connection({ input, output }, (frame) => this.#dispatch(frame), () => this.#outputEnded());
    return new Promise((resolve) => (this.#finish = resolve));
  }

  /** Queues a frame. `onEnd` is called when its write has ended, well or badly. */
  send(frame, onEnd) {
    this.#connection.send(frame, { onEnd: this.#thenExit(onEnd) });
  }

  /** Queues a request of ours, and returns its id. `settle(error, result)` may be called again, to no effect. */
  request(method, params, settle, onEnd) {
    const refusal = (error) => Object.assign(new Error("the client refused"), { rpc: error });
    return this.#connection.request(method, params, {
      onResponse: ({ result, error }) => settle(error == null ? null : refusal(error), result),
      onFailure: (why) => settle(new Error(why)),
      onEnd: this.#thenExit(onEnd),
    }).id;
  }

  refuse(id, code, message, data) {
    this.send({ id, error: { code, message, data } });
  }

  #thenExit(onEnd) {
    return () => (onEnd?.(), this.#exitIfIdle());
  }

  #dispatch({ id, method, params }) {
    if (id !== undefined) {
      this.#serve(id, method, object(params));
    } else if (method === "session/cancel") {
      this.#sessions.get(params?.sessionId)?.cancel(); // P-agent-stray-cancel
    } else if (method === "$/cancel_request" && params?.requestId != null) {
      for (const session of this.#sessions.values()) {
        if (session.promptId === params.requestId) session.cancel(); // A-cancel-request
      }
    }
  }

  #serve(id, method, params) {
    if (method === "initialize") {
      this.#capabilities = object(params.clientCapabilities);
      return this.send({ id, result: { protocolVersion: 1, agentCapabilities: { sessionCapabilities: { close: {} } } } });
    }
    if (!this.#capabilities) return this.refuse(id, -32600, "Send initialize first"); // ACP-initialize-first
    if (method === "session/new") return this.#open(id, params);
    if (method !== "session/prompt" && method !== "session/close") {
      return this.refuse(id, -32601, "Method not found"); // ACP-unknown-method
    }
    const { sessionId, prompt } = params;
    if (string(sessionId) === null) return this.refuse(id, -32602, "There is no sessionId"); // P-agent-bad-params
    const session = this.#sessions.get(sessionId);
    if (method === "session/close") return this.#close(id, session);
    if (!session) return this.refuse(id, -32002, "There is no such session", { sessionId }); // ACP-unknown-session
    if (!session.isFree) return this.refuse(id, -32600, "The session is busy"); // A-busy, A-abandoned-prompt
    if (!Array.isArray(prompt) || !prompt.every(isBlock)) return this.refuse(id, -32602, "There is no list of blocks");
    session.prompt(id, prompt, this.#engine, this.#limits);
  }

  #open(id, { cwd, mcpServers = [] }) {
    if (string(cwd) === null || !Array.isArray(mcpServers)) return this.refuse(id, -32602, "Invalid params");
    if (this.#sessions.size >= CAPS.sessions) return this.refuse(id, -32600, "Too many sessions are open"); // P-agent-caps
    const optIn = this.#capabilities.session?.tokenUsage;
    const session = new Session(this, randomUUID(), object(optIn) === optIn);
    this.#sessions.set(session.id, session);
    this.send({ id, result: { sessionId: session.id } });
  }

  // A-close, ACP-close-unknown
  #close(id, session) {
    if (!session) return this.send({ id, result: {} });
    this.#sessions.delete(session.id);
    this.#closing.add(session);
    session.close(() => {
      this.#closing.delete(session);
      this.send({ id, result: {} }); // A-closed
    });
  }

  #outputEnded() {
    for (const session of this.#sessions.values()) session.cancel(); // A-output-ended
    this.#lastWrite = setTimeout(() => this.#exit(), LAST_WRITE_MS);
    this.#exitIfIdle();
  }

  // It looks a moment later, when the writer has gone on to its next frame or stopped.
  #exitIfIdle() {
    if (!this.#connection.lost) return;
    setImmediate(() => {
      const owesAnswer = [...this.#sessions.values(), ...this.#closing].some((session) => session.owesAnswer);
      if (!owesAnswer && !this.#connection.writing) this.#exit();
    });
  }

  #exit() {
    clearTimeout(this.#lastWrite);
    this.#output.destroy();
    this.#finish();
  }
}
