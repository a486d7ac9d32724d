// The handshake, the sessions, and which of them a frame is for: SPEC.md, sections 3 and 4.
import { resolve as absolute } from "node:path";
import { CAPS, Connection } from "./connection.js";
import { LateEvidence, object, string } from "./evidence.js";
import { AgentProcess } from "./process.js";
import { permissionAnswer, Turn } from "./turn.js";

const CLIENT_INFO = { name: "acp-turn-javascript", version: "0.1.0" };

export class Refused extends Error {}

export class Client {
  #connection; #sessions = new Map();

  /**
   * Starts the agent, given as [program, ...arguments]. Call `initialize` next, and `close` whatever happens.
   * An agent given as the streams `{ input, output }` is its caller's to close.
   */
  constructor(agent) {
    const Transport = Array.isArray(agent) ? AgentProcess : Connection;
    this.#connection = new Transport(agent, (frame, bytes) => this.#dispatch(frame, bytes));
  }

  /** If it fails, it closes the connection: ACP-version. */
  initialize() {
    const params = { protocolVersion: 1, clientCapabilities: { session: { tokenUsage: {} } }, clientInfo: CLIENT_INFO };
    return this.#call("initialize", params, (result) => {
      if (result?.protocolVersion !== 1) throw new Error(`the agent speaks ACP version ${result?.protocolVersion}, not 1`);
    }).catch(async (error) => {
      await this.close();
      throw error;
    });
  }

  /** `onPermission(params, signal)` returns an option's id, or null for `cancelled`. */
  newSession(cwd, onPermission) {
    return this.#call("session/new", { cwd: absolute(cwd), mcpServers: [] }, (result) => {
      if (string(result?.sessionId) === null) throw new Error("the agent sent no sessionId");
      const session = { id: result.sessionId, onPermission, turn: null, late: new LateEvidence() };
      this.#sessions.set(session.id, session); // P-session-exists
      return session;
    });
  }

  /** Returns a Turn, or throws Refused. The options are `wall`, `idle`, `cleanup` and `onUpdate`. */
  prompt(session, text, options = {}) {
    const last = session.turn;
    if (last && last.state !== "done") throw new Refused("a turn is running"); // C-busy
    if (this.#connection.lost) throw new Refused(this.#connection.lost); // C-closed
    if (last && last.prompt !== "settled") throw new Refused("the last prompt is still unanswered"); // C-fence
    session.turn = new Turn(this.#connection, { sessionId: session.id, prompt: [{ type: "text", text }] }, options);
    session.late = session.turn.late;
    return session.turn;
  }

  close() {
    return this.#connection.close?.();
  }

  #call(method, params, accept) {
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
      timer = setTimeout(onFailure, CAPS.handshake_ms, `no response in ${CAPS.handshake_ms} ms`); // P-handshake
      this.#connection.request(method, params, { onResponse, onFailure });
    }).finally(() => clearTimeout(timer));
  }

  #dispatch(frame, bytes) {
    const { id, method, params } = frame;
    const session = this.#sessions.get(params?.sessionId); // P-sessions
    const turn = session?.turn;
    if (id !== undefined) {
      turn?.onActivity(); // P-idle
      if (method !== "session/request_permission") {
        this.#connection.send({ id, error: { code: -32601, message: "Method not found" } }); // P-unknown-request
      } else if (turn?.state === "prompting") turn.onPermission(frame, bytes, session.onPermission);
      else this.#connection.send(permissionAnswer(id)); // C-late-ask
    } else if (method === "$/cancel_request" && params?.requestId != null) { // It names a request, but no session.
      for (const each of this.#sessions.values()) each.turn?.onWithdrawal(params.requestId);
    } else if (method === "session/update" && session) {
      if (turn && !turn.sealed) turn.onUpdate(object(params.update), bytes);
      else session.late.addUpdate(frame, bytes); // C-late-update
    }
  }

  /** P-skipped-lines */
  get skippedLines() {
    return this.#connection.skippedLines;
  }
}
