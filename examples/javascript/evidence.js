// What a turn has read, and the outcome that follows from it: SPEC.md, sections 6 and 7.
import { CAPS } from "./connection.js";

const COUNTS = Object.entries({
  total_tokens: "totalTokens", input_tokens: "inputTokens", output_tokens: "outputTokens",
  thought_tokens: "thoughtTokens", cached_read_tokens: "cachedReadTokens", cached_write_tokens: "cachedWriteTokens",
});
export const FINAL = new Set(["completed", "failed", "cancelled"]);

// P-dialects: whose `_meta` holds it, where, and the string that names the cause. A row with no cause is a usage.
const DIALECTS = [
  { carrier: "update", path: ["codex", "threadStatus", "type"], value: "systemError", cause: "error" },
  { carrier: "answer", path: ["jetbrains", "air", "sessionFailure", "severity"], value: "error", cause: "error" },
  { carrier: "update", path: ["usage"] },
];

// The three mapping steps, each from a value to [verdict, stop condition].
const BY_TRIGGER = new Map([
  ["wall", ["timed_out", "wall_timeout"]], // M-wall
  ["idle", ["timed_out", "idle_timeout"]], // M-idle
  ["user", ["cancelled", "user_cancelled"]], // M-user
  ["abort", ["cancelled", "aborted"]], // M-abort
]);
const BY_CAUSE = new Map([
  ["max_total_turns", ["truncated", "max_turns"]], // M-max-total-turns
  ["max_total_tokens", ["truncated", "max_total_tokens"]], // M-max-total-tokens
  ["token_budget", ["truncated", "max_output_tokens"]], // M-token-budget
  ["compaction_failed", ["truncated", "compaction_failed"]], // M-compaction-failed
]);
const BY_CAUSE_BEHIND_END_TURN = new Map([
  ["error", ["failed", "agent_error"]], // M-hidden-error
  ["refusal", ["refused", "refusal"]], // M-hidden-refusal
  ["cancelled", ["cancelled", "agent_cancelled"]], // M-hidden-cancelled
]);
const BY_STOP_REASON = new Map([
  ["end_turn", ["completed", null]], // M-end-turn
  ["max_tokens", ["truncated", "max_output_tokens"]], // M-max-tokens
  ["max_turn_requests", ["truncated", "max_turns"]], // M-max-turn-requests
  ["refusal", ["refused", "refusal"]], // M-refusal
  ["cancelled", ["cancelled", "agent_cancelled"]], // M-cancelled
]);

// A field of the wrong type counts as absent.
export const string = (value) => (typeof value === "string" ? value : null);
export const object = (value) => (value && typeof value === "object" && !Array.isArray(value) ? value : {});

// P-usage-malformed, P-usage-absent
function readUsage(sent) {
  const usage = Object.fromEntries(COUNTS.map(([name, key]) => [name, sent?.[key] ?? null]));
  const counts = Object.values(usage).filter((count) => count !== null);
  return counts.length && counts.every((count) => Number.isSafeInteger(count) && count >= 0) ? usage : null;
}

function addUsage(a, b) {
  if (!a || !b) return a ?? b;
  const sum = (name) => (a[name] === null || b[name] === null ? null : a[name] + b[name]);
  return Object.fromEntries(COUNTS.map(([name]) => [name, sum(name)]));
}

// P-cause: what the snapshots agree on, or else the first of their causes that can change a verdict.
function readCause(meta) {
  const causes = new Set(Object.values(meta).map((snapshot) => string(snapshot?.last_stop_reason)));
  causes.delete(null);
  if (causes.size === 1) return [...causes][0];
  return [...BY_CAUSE.keys(), ...BY_CAUSE_BEHIND_END_TURN.keys()].find((cause) => causes.has(cause));
}

const charsIn = ({ id, title, kind, status }) => id.length + status.length + (title?.length ?? 0) + (kind?.length ?? 0);

/** Frames that came outside a turn. */
export class LateEvidence {
  frames = []; dropped = 0; usage = null;
  #bytes = 0;

  addUpdate(frame, bytes) {
    this.#bytes += bytes;
    if (this.#bytes > CAPS.late_bytes) this.dropped++;
    else this.frames.push(frame);
  }

  // P-late-usage, P-cap-late-answer
  addAnswer(frame) {
    this.frames.push(frame);
    this.usage = readUsage((frame.error == null ? frame.result : frame.error.data)?.usage);
  }
}

export class Evidence {
  openCalls = new Map(); // The time of each open tool call's last update.
  #calls = new Map(); #callChars = 0; #text = ""; #droppedChars = 0; #droppedToolUpdates = 0;
  #usage = { response: null, token_usage: null, update_meta: null }; // P-usage: the first choice comes first.
  #signs = new Map(); // The latest string in the place of each dialect.
  #answered = false; #stopReason = null; #cause = null; #error = null; #cost = null; #meta = null;

  addUpdate(update, now) {
    const { sessionUpdate: kind, content, cost } = update;
    this.#readDialects(update._meta, "update");
    if (kind === "agent_message_chunk" && content?.type === "text") this.#addText(string(content.text) ?? ""); // P-text
    if (kind === "tool_call" || kind === "tool_call_update") this.#patch(update, now);
    if (kind === "token_usage") this.#spend("token_usage", update.usage); // C-spend
    if (kind === "usage_update" && Number.isFinite(cost?.amount) && string(cost.currency) !== null) {
      this.#cost = { amount: cost.amount, currency: cost.currency }; // P-cost
    }
  }

  #addText(text) {
    const kept = text.slice(0, CAPS.text_chars - this.#text.length);
    this.#text += kept;
    this.#droppedChars += text.length - kept.length;
  }

  #spend(source, sent) {
    this.#usage[source] = addUsage(this.#usage[source], readUsage(sent));
  }

  #readDialects(meta, carrier) {
    for (const dialect of DIALECTS.filter((each) => each.carrier === carrier)) {
      const found = dialect.path.reduce((holder, key) => object(holder)[key], meta);
      if (!dialect.cause) this.#spend("update_meta", found); // C-meta-usage
      else if (string(found) !== null) this.#signs.set(dialect, found);
    }
  }

  // P-tool-patch
  #patch({ toolCallId: id, title, kind, status }, now) {
    if (string(id) === null) return;
    const known = this.#calls.get(id);
    const isFull = this.#callChars > CAPS.tool_chars;
    if (!known && (isFull || this.#calls.size >= CAPS.tool_calls)) return void this.#droppedToolUpdates++;
    if (isFull) { // A call that is known can still end.
      const final = FINAL.has(status) ? status : null;
      if ((string(title) ?? string(kind)) !== null || string(status) !== final) this.#droppedToolUpdates++;
      [title, kind, status] = [null, null, final];
    }
    const call = known ?? { id, title: null, kind: null, status: "pending" };
    const charsBefore = known ? charsIn(call) : 0;
    call.title = string(title) ?? call.title;
    call.kind = string(kind) ?? call.kind;
    if (FINAL.has(status) || !FINAL.has(call.status)) call.status = string(status) ?? call.status;
    this.#calls.set(id, call);
    this.#callChars += charsIn(call) - charsBefore;
    if (FINAL.has(call.status)) this.openCalls.delete(id);
    else this.openCalls.set(id, now);
  }

  addAnswer({ result, error }) {
    this.#answered = true;
    if (error == null) this.#stopReason = result?.stopReason ?? null;
    else this.setError(string(error.message) ?? string(error) ?? "", error.code, error.data);
    const body = this.#error ? error.data : result; // P-usage
    this.#spend("response", body?.usage);
    this.#meta = object(body?._meta) === body?._meta ? body._meta : null;
    this.#readDialects(this.#meta, "answer");
    const sign = DIALECTS.find((each) => each.cause && this.#signs.get(each) === each.value);
    this.#cause = readCause(object(this.#meta)) ?? sign?.cause ?? null;
  }

  setError(message, code, data = null) {
    this.#error = { code: Number.isInteger(code) ? code : null, message, data };
  }

  #byCause() {
    const hidden = this.#stopReason === "end_turn" ? BY_CAUSE_BEHIND_END_TURN.get(this.#cause) : null;
    return BY_CAUSE.get(this.#cause) ?? hidden;
  }

  #byAnswer() {
    if (!this.#answered) return ["failed", "connection_lost"]; // M-no-answer
    if (this.#error?.code === -32800) return ["cancelled", "agent_cancelled"]; // M-error-cancelled
    if (this.#error) return ["failed", "agent_error"]; // M-error
    return BY_STOP_REASON.get(this.#stopReason) ?? ["unknown", "unknown_stop_reason"]; // M-unrecognised
  }

  outcome(trigger) {
    const [verdict, stop_condition] = BY_TRIGGER.get(trigger) ?? this.#byCause() ?? this.#byAnswer();
    const [usage_source, usage] = Object.entries(this.#usage).find(([, each]) => each) ?? ["unavailable", null];
    const shown = ({ id, status }) => (trigger && this.openCalls.has(id) ? "cancelled" : status); // ACP-show-cancelled
    return {
      verdict, stop_condition, trigger,
      stop_reason: this.#stopReason, cause: this.#cause, error: this.#error,
      usage, usage_source, cost: this.#cost, meta: this.#meta, text: this.#text.toWellFormed(),
      tool_calls: [...this.#calls.values()].map((call) => ({ ...call, display_status: shown(call) })),
      pending_tool_call_ids: [...this.openCalls.keys()],
      terminal_trajectory_complete: this.#answered && this.openCalls.size === 0 && !this.#droppedToolUpdates,
      dropped_text_chars: this.#droppedChars, dropped_tool_updates: this.#droppedToolUpdates,
    };
  }
}
