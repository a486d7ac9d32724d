// What a turn has read, and the outcome that follows from it: SPEC.md, sections 6 and 7.
const COUNTS = Object.entries({
  total_tokens: "totalTokens", input_tokens: "inputTokens", output_tokens: "outputTokens",
  thought_tokens: "thoughtTokens", cached_read_tokens: "cachedReadTokens", cached_write_tokens: "cachedWriteTokens",
});
const FINAL = new Set(["completed", "failed", "cancelled"]);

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
  const sum = (name) => (a[name] === null || b[name] === null ? null : a[name] + b[name]);
  return Object.fromEntries(COUNTS.map(([name]) => [name, sum(name)]));
}

export class Evidence {
  openCalls = new Map(); // The time of each open tool call's last update.
  #calls = new Map(); #text = ""; #usage = null; #source = "unavailable";
  #answered = false; #stopReason = null; #cause = null; #error = null;

  addUpdate(update, now) {
    const { sessionUpdate: kind, content } = update;
    if (kind === "agent_message_chunk" && content?.type === "text") this.#text += string(content.text) ?? ""; // P-text
    if (kind === "tool_call" || kind === "tool_call_update") this.#patch(update, now);
    const spent = kind === "token_usage" && readUsage(update.usage); // C-spend
    if (spent) [this.#usage, this.#source] = [this.#usage ? addUsage(this.#usage, spent) : spent, "token_usage"];
  }

  // P-tool-patch
  #patch({ toolCallId: id, title, kind, status }, now) {
    if (string(id) === null) return;
    const call = this.#calls.get(id) ?? { id, title: null, kind: null, status: "pending" };
    call.title = string(title) ?? call.title;
    call.kind = string(kind) ?? call.kind;
    if (FINAL.has(status) || !FINAL.has(call.status)) call.status = string(status) ?? call.status;
    this.#calls.set(id, call);
    if (FINAL.has(call.status)) this.openCalls.delete(id);
    else this.openCalls.set(id, now);
  }

  addAnswer({ result, error }) {
    this.#answered = true;
    if (error == null) this.#stopReason = result?.stopReason ?? null;
    else this.setError(string(error.message) ?? string(error) ?? "", error.code, error.data);
    const body = this.#error ? error.data : result; // P-usage
    const usage = readUsage(body?.usage);
    if (usage) [this.#usage, this.#source] = [usage, "response"];
    const causes = Object.values(object(body?._meta)).map((snapshot) => string(snapshot?.last_stop_reason));
    this.#cause = causes.find((cause) => cause !== null) ?? null; // P-cause
  }

  setError(message, code, data = null) {
    this.#error = { code: Number.isInteger(code) ? code : null, message, data };
  }

  #byAnswer() {
    if (!this.#answered) return ["failed", "connection_lost"]; // M-no-answer
    if (this.#error?.code === -32800) return ["cancelled", "agent_cancelled"]; // M-error-cancelled
    if (this.#error) return ["failed", "agent_error"]; // M-error
    return BY_STOP_REASON.get(this.#stopReason) ?? ["unknown", "unknown_stop_reason"]; // M-unrecognised
  }

  outcome(trigger) {
    const [verdict, stop_condition] = BY_TRIGGER.get(trigger) ?? BY_CAUSE.get(this.#cause) ?? this.#byAnswer();
    const shown = ({ id, status }) => (trigger && this.openCalls.has(id) ? "cancelled" : status); // ACP-show-cancelled
    return {
      verdict, stop_condition, trigger,
      stop_reason: this.#stopReason, cause: this.#cause, error: this.#error,
      usage: this.#usage, usage_source: this.#source, text: this.#text,
      tool_calls: [...this.#calls.values()].map((call) => ({ ...call, display_status: shown(call) })),
      pending_tool_call_ids: [...this.openCalls.keys()],
      terminal_trajectory_complete: this.#answered && this.openCalls.size === 0,
    };
  }
}
