// One turn, from its submission to its outcome: SPEC.md, sections 4 and 5. Times are in milliseconds.
import { CAPS } from "./connection.js";
import { Evidence, LateEvidence, string } from "./evidence.js";

const HOUSEKEEPING = new Set([
  "usage_update", "session_info_update", "available_commands_update", "current_mode_update", "config_option_update",
]);
const LONGEST_TIMEOUT = 2 ** 31 - 1; // setTimeout fires a longer one at once.

export const permissionAnswer = (id, optionId = null) => ({
  id, result: { outcome: optionId === null ? { outcome: "cancelled" } : { outcome: "selected", optionId } },
});

export class Turn {
  state = "prompting"; // `grace` also stands for `cancel_sent`: the cancel's write changes nothing.
  prompt = "queued";
  undelivered = []; // Once the turn is done, the updates that the callback was not given.
  late = new LateEvidence();
  #connection; #sessionId; #withdraw; #resolve; #onUpdate; #wallAt; #idle; #cleanup; #drain; #grace; #timer;
  #trigger = null; #evidence = new Evidence();
  #submitted = performance.now(); #lastActivity = this.#submitted;
  #requests = new Set(); #tasks = 0;
  #backlog = new Set(); #backlogBytes = 0; #delivering = false; #undelivered = 0;
  outcome = new Promise((resolve) => (this.#resolve = resolve));

  // C-submit
  constructor(connection, params, { wall, idle, cleanup, onUpdate }) {
    this.#connection = connection;
    this.#sessionId = params.sessionId;
    this.#onUpdate = onUpdate;
    this.#wallAt = this.#submitted + (wall ?? Infinity); // P-wall
    this.#idle = idle ?? Infinity;
    this.#cleanup = cleanup ?? 5000; // P-budget
    this.#drain = Math.min(250, this.#cleanup / 2);
    this.#grace = this.#cleanup - this.#drain;
    this.#withdraw = connection.request("session/prompt", params, {
      onStart: () => (this.prompt = "sent"), // C-prompt-started
      onResponse: (frame) => this.#onAnswer(frame),
      onFailure: (why) => this.#onFailure(why),
    }).withdraw;
    this.#watch(this.#submitted);
  }

  get sealed() {
    return this.state === "draining" || this.state === "done";
  }

  /** The user cancels. The agent has the grace in which to answer. */
  cancel() {
    this.#stop("user");
  }

  /** The caller cannot wait: C-abort, C-abort-withdraw, C-abort-grace. */
  abort() {
    this.#stop("abort");
    if (!this.sealed) this.#seal();
  }

  #stop(trigger) {
    if (this.state === "draining" && !this.#trigger) return this.#finish(); // C-hurry
    if (this.state !== "prompting") return; // C-later-trigger, C-stale-trigger
    this.#trigger = trigger;
    if (this.prompt === "queued") { // C-withdraw
      this.prompt = "settled";
      return this.#seal();
    }
    this.state = "grace"; // C-trigger
    this.#connection.send({ method: "session/cancel", params: { sessionId: this.#sessionId } });
    this.#arm(performance.now() + this.#grace, () => this.#seal()); // C-grace-expired
    this.#cancelPermissions();
  }

  // One timer at a time. P-tie-answer: Node reads what is waiting, up to 2 MiB, before it runs an immediate.
  #arm(at, expire) {
    clearTimeout(this.#timer);
    const timer = (this.#timer = setTimeout(() => {
      const now = performance.now();
      setImmediate(() => timer === this.#timer && (now < at ? this.#arm(at, expire) : expire(now)));
    }, Math.min(at - performance.now(), LONGEST_TIMEOUT)));
  }

  // No event can bring the idle deadline nearer than `idle`, so it is enough to look that often.
  #watch(now) {
    let idleAt = this.#requests.size ? Infinity : this.#lastActivity + this.#idle; // P-idle, P-idle-permission
    for (const at of this.#evidence.openCalls.values()) idleAt = Math.max(idleAt, at + 3 * this.#idle); // P-idle-tool
    if (this.#wallAt <= now) this.#stop("wall"); // P-tie-wall
    else if (idleAt <= now) this.#stop("idle");
    else this.#arm(Math.min(this.#wallAt, idleAt, now + this.#idle), (later) => this.#watch(later));
  }

  onActivity() {
    this.#lastActivity = performance.now();
  }

  // C-update, C-tool-open, C-tools-closed, C-spend, C-occupancy
  onUpdate(update, bytes) {
    if (!HOUSEKEEPING.has(update.sessionUpdate)) this.onActivity(); // P-idle-housekeeping
    this.#evidence.addUpdate(update, this.#lastActivity);
    if (!this.#onUpdate) return;
    this.#undelivered++;
    if (this.#backlogBytes > CAPS.backlog_bytes) return; // P-backlog-cap
    this.#backlog.add({ update, bytes });
    this.#backlogBytes += bytes;
    if (!this.#delivering) this.#deliver();
  }

  // P-callbacks: one update at a time, in order.
  async #deliver() {
    this.#delivering = true;
    for (const entry of this.#backlog) {
      this.#armPatientDrain(); // C-progress
      await this.#run(() => {
        if (!this.#backlog.delete(entry)) return; // The turn ended before this call could begin.
        this.#backlogBytes -= entry.bytes;
        this.#undelivered--;
        return this.#onUpdate(entry.update);
      });
    }
    this.#delivering = false;
    this.#armPatientDrain();
  }

  // P-drain: with no trigger, each call of the update callback has `cleanup` to itself, up to the wall deadline.
  #armPatientDrain() {
    if (this.state !== "draining" || this.#trigger) return;
    const wait = this.#delivering ? this.#cleanup : this.#drain;
    this.#arm(Math.min(performance.now() + wait, this.#wallAt), () => this.#finish());
  }

  // C-answer, C-answer-no-usage. After the seal it only lifts the fence: C-late-answer.
  #onAnswer(frame) {
    this.prompt = "settled";
    if (this.sealed) return this.late.addAnswer(frame);
    this.#evidence.addAnswer(frame);
    this.#seal();
  }

  // C-output-ended, C-prompt-failed. After the seal: C-disconnect, C-late-prompt-failed.
  #onFailure(why) {
    this.prompt = "settled";
    if (this.sealed) return;
    this.#evidence.setError(why);
    this.#seal();
  }

  // C-ask
  async onPermission({ id, params }, bytes, handler) {
    const offered = Array.isArray(params.options) ? params.options : [];
    const first = (key, value) => offered.find((o) => string(o?.optionId) !== null && o[key] === value)?.optionId;
    const rejection = first("kind", "reject_once") ?? first("kind", "reject_always"); // P-default-permission
    const openBytes = [...this.#requests].reduce((sum, each) => sum + each.bytes, 0);
    const isFull = this.#requests.size >= CAPS.open_requests || openBytes > CAPS.open_request_bytes; // P-permissions-cap
    if (!handler || isFull) return this.#connection.send(permissionAnswer(id, rejection));
    const request = { id, bytes, stop: new AbortController() };
    this.#requests.add(request);
    const chosen = await this.#run(() => handler(params, request.stop.signal));
    if (!this.#requests.delete(request)) return; // C-late-decision
    const optionId = chosen === null ? null : (first("optionId", chosen) ?? rejection);
    this.#connection.send(permissionAnswer(id, optionId)); // C-decision
    this.onActivity();
  }

  onWithdrawal(id) {
    const request = [...this.#requests].find((each) => each.id === id);
    if (!this.#requests.delete(request)) return; // C-late-withdrawal
    this.#connection.send({ id, error: { code: -32800, message: "Request cancelled" } }); // C-withdrawal
    queueMicrotask(() => request.stop.abort());
    this.onActivity();
  }

  #cancelPermissions() {
    for (const { id, stop } of this.#requests) {
      this.#connection.send(permissionAnswer(id)); // ACP-permission-cancelled
      queueMicrotask(() => stop.abort()); // Its listeners are user code, which may not run inside a rule.
    }
    this.#requests.clear();
  }

  // Runs user code apart from the reader. What it throws is dropped.
  async #run(task) {
    this.#tasks++;
    const result = await Promise.resolve().then(task).catch(() => {});
    this.#tasks--;
    this.#finishIfDrained();
    return result;
  }

  #seal() {
    this.state = "draining";
    this.#withdraw();
    this.#cancelPermissions();
    this.#arm(performance.now() + this.#drain, () => this.#finish()); // C-drain-expired
    this.#armPatientDrain();
    this.#finishIfDrained();
  }

  #finishIfDrained() {
    if (this.state === "draining" && !this.#tasks && !this.#backlog.size) this.#finish(); // C-drained
  }

  #finish() {
    this.state = "done";
    clearTimeout(this.#timer);
    this.#timer = null;
    this.undelivered = [...this.#backlog].map(({ update }) => update);
    this.#backlog.clear();
    this.#resolve({
      ...this.#evidence.outcome(this.#trigger),
      abandoned_tasks: this.#tasks,
      undelivered_updates: this.#undelivered,
      elapsed_s: (performance.now() - this.#submitted) / 1000,
    });
  }
}
