// The handshake, the sessions, and which of them a frame is for: SPEC.md, sections 3 and 4.
import { resolve as absolute } from "node:path";
import { Connection } from "./connection.js";
import { object, readUsage, string } from "./evidence.js";
import { AgentProcess } from "./process.js";
import { permissionAnswer, Turn } from "./turn.js";

const HANDSHAKE_MS = 60_000; // P-handshake
const LATE_CAP = 4 * 2 ** 20; // P-caps: bytes of late evidence for each turn
const CLIENT_INFO = { name: "acp-turn-javascript", version: "0.1.0" };

export class Refused extends Error {}

export class Client {
  #connection; #nextId = 0; #sessions = new Map();
  #waiting = new Map(); // Who waits for the response to each request of ours.

  /**
   * Starts the agent, given as [program, ...arguments]. Call `initialize` next, and `close` whatever happens.
   * An agent given as the streams `{ input, output, peer }` is its caller's to close.
   */
  constructor(agent) {
    const Transport = Array.isArray(agent) ? AgentProcess : Connection;
    this.#connection = new Transport(agent, (frame, bytes) => this.#dispatch(frame, bytes), (why) => {
      for (const waiter of this.#waiting.values()) waiter.onFailure(why);
    });
  }

  initialize() {
    const params = { protocolVersion: 1, clientCapabilities: { session: { tokenUsage: {} } }, clientInfo: CLIENT_INFO };
    return this.#call("initialize", params, (result) => {
      if (result?.protocolVersion === 1) return result;
      queueMicrotask(() => this.close()); // ACP-version. The error below must reach the caller first.
      throw new Error(`the agent speaks ACP version ${result?.protocolVersion}, not 1`);
    });
  }

  /** `onPermission(params, signal)` returns an option's id, or null for `cancelled`. */
  newSession(cwd, onPermission) {
    return this.#call("session/new", { cwd: absolute(cwd), mcpServers: [] }, (result) => {
      if (string(result?.sessionId) === null) throw new Error("the agent sent no sessionId");
      const session = { id: result.sessionId, onPermission, turn: null, late: { frames: [], bytes: 0, dropped: 0 } };
      this.#sessions.set(session.id, session);
      return session;
    });
  }

  /** Returns a Turn, or throws Refused. The options are `wall`, `idle`, `cleanup` and `onUpdate`. */
  prompt(session, text, options = {}) {
    const last = session.turn;
    if (last && last.state !== "done") throw new Refused("a turn is running"); // C-busy
    if (this.#connection.lost) throw new Refused(this.#connection.lost); // C-closed
    if (last && last.prompt !== "settled") throw new Refused("the last prompt is still unanswered"); // C-fence
    const params = { sessionId: session.id, prompt: [{ type: "text", text }] };
    const request = { id: this.#nextId++, method: "session/prompt", params };
    const turn = (session.turn = new Turn(this.#connection, request, options));
    session.late = turn.late;
    this.#waiting.set(request.id, {
      onFailure: (why) => turn.onFailure(why),
      onResponse: (frame) => {
        if (!turn.wasSent) return; // The agent cannot have read it.
        this.#waiting.delete(request.id); // P-second-answer
        if (turn.sealed) { // C-late-answer, P-late-usage
          turn.late.frames.push(frame);
          turn.late.usage = readUsage((frame.error == null ? frame.result : frame.error.data)?.usage);
        }
        turn.onAnswer(frame);
      },
    });
    return turn;
  }

  close() {
    return this.#connection.close?.();
  }

  // `accept` runs inside the reader, so that a new session exists before the next frame is dispatched.
  #call(method, params, accept) {
    const id = this.#nextId++;
    let timer;
    return new Promise((resolve, reject) => {
      const onFailure = (why) => reject(new Error(`${method}: ${why}`));
      const onResponse = ({ result, error }) => {
        try {
          if (error != null) onFailure(error.message);
          else resolve(accept(result));
        } catch (refusal) {
          onFailure(refusal.message);
        }
      };
      if (this.#connection.lost) return onFailure(this.#connection.lost);
      timer = setTimeout(onFailure, HANDSHAKE_MS, `no response in ${HANDSHAKE_MS} ms`);
      this.#waiting.set(id, { onResponse, onFailure });
      this.#connection.send({ id, method, params }, { onFailure });
    }).finally(() => {
      clearTimeout(timer);
      this.#waiting.delete(id);
    });
  }

  #dispatch(frame, bytes) {
    const { id, method, params } = frame;
    if (method === undefined) return this.#waiting.get(id)?.onResponse(frame);
    const session = this.#sessions.get(params?.sessionId); // P-sessions
    const turn = session?.turn;
    if (id !== undefined) {
      if (this.#connection.lost) return; // We are closing.
      turn?.onActivity(); // P-idle
      if (method !== "session/request_permission") {
        this.#connection.send({ id, error: { code: -32601, message: "Method not found" } }); // P-unknown-request
      } else if (turn?.state === "prompting") turn.onPermission(frame, bytes, session.onPermission);
      else this.#connection.send(permissionAnswer(id)); // C-late-ask
    } else if (method === "$/cancel_request" && params?.requestId != null) { // It names a request, but no session.
      for (const each of this.#sessions.values()) each.turn?.onWithdrawal(params.requestId);
    } else if (method === "session/update" && session) {
      if (turn && !turn.sealed) turn.onUpdate(object(params.update), bytes);
      else if ((session.late.bytes += bytes) <= LATE_CAP) session.late.frames.push(frame); // C-late-update
      else session.late.dropped++;
    }
  }

  /** P-skipped-lines */
  get skippedLines() {
    return this.#connection.skippedLines;
  }
}
