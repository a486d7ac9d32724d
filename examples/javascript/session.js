// One of the agent's sessions, from each prompt to its answer: SPEC.md, section 8.
import { FINAL, string } from "./evidence.js";
import { Run, Stop } from "./run.js";

const GRACE_MS = 4000; // P-agent-in-grace
const STOP_REASONS = new Map([ // A-cause-done and its kin. Any other cause is answered with an error.
  ["done", "end_turn"], ["depth_limit", "end_turn"], ["max_total_turns", "max_turn_requests"],
  ["max_total_tokens", "max_tokens"], ["token_budget", "max_tokens"], ["compaction_failed", "max_tokens"],
  ["refusal", "refusal"], ["cancelled", "cancelled"],
]);

export class Session {
  #agent; #reportsUsage; #turn = null;

  constructor(agent, id, reportsUsage) {
    this.#agent = agent;
    this.id = id;
    this.#reportsUsage = reportsUsage;
  }

  get isFree() {
    return !this.#turn || this.#turn.state === "answered";
  }

  get owesAnswer() {
    return !this.isFree && this.#turn.state !== "abandoned";
  }

  // A-prompt
  prompt(id, blocks, engine, limits) {
    this.promptId = id;
    this.#turn = new AgentTurn(this.#agent, this.id, id, this.#reportsUsage);
    this.#turn.start(blocks, engine, limits);
  }

  cancel() {
    this.#turn?.cancel();
  }

  close(respond) {
    this.cancel();
    if (this.owesAnswer) this.#turn.onAnswered = respond;
    else respond();
  }
}

class AgentTurn {
  state = "working"; // `ending` stands for all the `map_` states.
  usage; // P-agent-no-usage: it is undefined until something is spent.
  onAnswered = null;
  #agent; #sessionId; #promptId; #reportsUsage; #cause; #failure = "its cause is no stop reason"; #grace;
  #stop = new AbortController();
  #unwritten = 0; #toolIsOpen = new Map(); #requests = new Set();

  constructor(agent, sessionId, promptId, reportsUsage) {
    this.#agent = agent;
    this.#sessionId = sessionId;
    this.#promptId = promptId;
    this.#reportsUsage = reportsUsage;
  }

  get isLive() {
    return this.state === "working" || this.state === "cancelling";
  }

  async start(prompt, engine, limits) {
    const run = new Run({ turn: this, limits, signal: this.#stop.signal, calls: 0, limit: null }, prompt);
    const cause = await run.work(engine).catch((error) => ((this.#failure = error), "error"));
    if (this.state === "abandoned") return void (this.state = "answered"); // A-abandoned-stopped
    this.#windUp(this.state === "cancelling" ? "cancelled" : cause); // A-stopped
    this.state = "ending";
    this.#answerIfFlushed();
  }

  cancel() {
    if (this.state === "ending") this.#cause = "cancelled"; // A-late-cancel
    if (this.state !== "working") return; // A-cancel-again, A-idle-cancel, A-abandoned-cancel
    this.state = "cancelling"; // A-cancel
    this.#grace = setTimeout(() => {
      this.#windUp("cancelled"); // A-abandon
      this.#answer("abandoned");
    }, GRACE_MS);
    queueMicrotask(() => this.#stop.abort()); // Its listeners are user code, which may not run inside a rule.
  }

  update(update) {
    if (!this.isLive) return; // A-late-update, A-stale-update, A-abandoned-update
    this.#notify("session/update", { sessionId: this.#sessionId, update }); // A-update
    const { sessionUpdate: kind, toolCallId: id, status } = update;
    if ((kind === "tool_call" || kind === "tool_call_update") && string(id) !== null) {
      this.#toolIsOpen.set(id, this.#toolIsOpen.get(id) !== false && !FINAL.has(status));
    }
  }

  request(method, params, signal) {
    if (!this.isLive) return Promise.reject(new Stop("cancelled"));
    return new Promise((resolve, reject) => {
      const request = {};
      const settle = (error, result) => (this.#requests.delete(request), error ? reject(error) : resolve(result));
      this.#requests.add(request);
      request.id = this.#agent.request(method, { ...params, sessionId: this.#sessionId }, settle, this.#countWrite());
      signal?.addEventListener("abort", () => (this.#withdraw(request), reject(signal.reason)));
    });
  }

  // P-agent-total, P-agent-optional-counts, P-agent-token-usage
  spend({ inputTokens, outputTokens, cachedReadTokens, cachedWriteTokens, thoughtTokens }) {
    const cost = { inputTokens, outputTokens, cachedReadTokens, cachedWriteTokens, thoughtTokens };
    const before = this.usage ?? {};
    const counts = Object.entries({ totalTokens: inputTokens + outputTokens, ...cost }).filter(([, n]) => n != null);
    this.usage = { ...before, ...Object.fromEntries(counts.map(([name, n]) => [name, (before[name] ?? 0) + n])) };
    if (!this.#reportsUsage || counts.every(([name]) => this.usage[name] === before[name])) return;
    const news = Object.entries(this.usage).map(([name, n]) => [name, n - (before[name] ?? 0)]);
    this.update({ sessionUpdate: "token_usage", usage: Object.fromEntries(news) });
  }

  // A-withdraw
  #withdraw(request) {
    if (this.#requests.delete(request)) this.#notify("$/cancel_request", { requestId: request.id });
  }

  #notify(method, params) {
    this.#agent.send({ method, params }, this.#countWrite());
  }

  // Returns what to call when the write has ended.
  #countWrite() {
    this.#unwritten++;
    return () => (this.#unwritten--, this.#answerIfFlushed());
  }

  #windUp(cause) {
    this.#cause = cause;
    clearTimeout(this.#grace);
    for (const request of this.#requests) this.#withdraw(request);
    for (const [toolCallId, isOpen] of this.#toolIsOpen) {
      if (isOpen) this.update({ sessionUpdate: "tool_call_update", toolCallId, status: "failed" }); // P-agent-closes-tools
    }
  }

  // P-agent-updates-first
  #answerIfFlushed() {
    if (this.state === "ending" && !this.#unwritten) this.#answer("answered");
  }

  #answer(state) {
    this.state = state;
    const snapshot = { last_stop_reason: this.#cause }; // P-agent-snapshot
    if (state === "abandoned") snapshot.engine_running = true; // P-agent-engine-running
    const body = { usage: this.usage, _meta: { "acp-turn/session-v1": snapshot } };
    const stopReason = STOP_REASONS.get(this.#cause);
    if (stopReason) this.#agent.send({ id: this.#promptId, result: { stopReason, ...body } });
    else this.#agent.refuse(this.#promptId, -32603, `The engine failed: ${this.#failure}`, body);
    this.onAnswered?.();
  }
}
