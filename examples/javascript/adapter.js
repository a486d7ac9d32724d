// Lets `acp-turn test-client` drive the client. docs/test-client.md has the contract.
import { createInterface } from "node:readline";
import { Client, Refused } from "./client.js";
import { CAPS } from "./connection.js";

const features = [
  "wall", "idle", "user_cancel", "abort", "permissions", "resisting_task", "several_turns", "token_usage", "cause",
  "hidden_cause", "dialects", "cost", "withdrawal", "odd_values", "surrogate_pairs", "decisions", "update_callback",
  "patient_drain", "full_outcome", "late_evidence", "handshake", "close", "frame_cap", "stops_handlers",
  "caps", "handshake_errors",
];
const print = (line) => console.log(JSON.stringify(line));
const turns = new Map(); // A refused turn is null.
const callbacks = new Map(); // By turn: the updates that its callback was given, and how to release it.
const decisions = new Map(); // By request. The command may come before the handler is called.
let client, session;

function decision(request) {
  if (!decisions.has(request)) {
    let settle;
    decisions.set(request, { made: new Promise((resolve) => (settle = resolve)), settle });
  }
  return decisions.get(request);
}

async function resists({ toolCall }) {
  const { option, cancelled } = await decision(toolCall?.rawInput?.request).made;
  return cancelled ? null : (option ?? Promise.reject(new Error("the handler raises")));
}

const waits = (params, signal) => Promise.race([resists(params), new Promise((_, reject) => (signal.onabort = reject))]);

// A promise cannot be cancelled, so a callback that `blocks` is one that `resists`.
function updateCallback(turn, behaviour) {
  const callback = { delivered: [], isReleased: behaviour === "returns" };
  callbacks.set(turn, callback);
  return async (update) => {
    callback.delivered.push(update);
    if (behaviour === "raises") throw new Error("the callback raises");
    if (!callback.isReleased) await new Promise((resolve) => (callback.release = resolve));
  };
}

async function report(number) {
  const turn = turns.get(number);
  print({
    turn: number,
    outcome: (await turn?.outcome) ?? null,
    delivered: callbacks.get(number)?.delivered,
    undelivered: turn?.undelivered,
    late_frames: turn?.late.frames.length,
    late_dropped: turn?.late.dropped,
    late_usage: turn?.late.usage,
    skipped_lines: client.skippedLines ?? null,
  });
}

const commands = {
  async start({ agent, handler, caps }) {
    Object.assign(CAPS, caps);
    const starting = new Client(agent);
    await starting.initialize(); // If it fails, the client must close by itself.
    client = starting;
    session = await client.newSession(".", { waits, resists }[handler]);
    print({ features, caps: CAPS });
  },
  submit({ turn, prompt, wall, idle, cleanup, on_update }) {
    const onUpdate = on_update && updateCallback(turn, on_update);
    try {
      // The usual budget is left to the client, so that its default is tested too.
      turns.set(turn, client.prompt(session, prompt, { wall, idle, onUpdate, ...(cleanup !== 5000 && { cleanup }) }));
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      turns.set(turn, null);
    }
    report(turn);
  },
  cancel: ({ turn }) => turns.get(turn)?.cancel(),
  abort: ({ turn }) => turns.get(turn)?.abort(),
  decide: (command) => decision(command.request).settle(command),
  release({ turn, once }) {
    const callback = callbacks.get(turn);
    callback.isReleased ||= !once;
    callback.release?.();
  },
  die: () => process.kill(-process.pid, "SIGKILL"), // its whole group, as Ctrl-C would
};

try {
  for await (const line of createInterface({ input: process.stdin })) {
    const command = JSON.parse(line);
    await commands[command.do](command);
  }
} catch (error) {
  if (session) throw error;
  print({ error: error.message });
  process.stdin.destroy();
} finally {
  await client?.close();
}
for (const number of turns.keys()) await report(number);
