// The client under `acp-turn fuzz`, with a caller and callbacks that do as the script says.
import { Client, Refused } from "../client.js";

export const features = [
  "wall", "idle", "user_cancel", "abort", "permissions", "several_turns", "token_usage", "write_failure", "write_stall",
  "update_callback", "resisting_task", "stalled_loop", "hidden_cause", "dialects", "cost", "withdrawal", "patient_drain",
  "split_frames", "bad_bytes", "surrogate_pairs", "odd_values", "caps",
];

// JSON would leave out a field that is undefined, and it would then pass for null.
const withoutHoles = (outcome) => Object.fromEntries(Object.entries(outcome).map(([key, value = "undefined"]) => [key, value]));

export function start(input, output, { permission_handler }) {
  const client = new Client({ input, output });
  const calls = [], handlers = new Set(), cancelled = new Set();
  const handlerOf = (request) => [...handlers].find((handler) => handler.name === request);
  let session, beforeTurns;

  function onPermission(params, signal) {
    const handler = { name: params.toolCall?.rawInput?.request ?? null };
    handlers.add(handler);
    return new Promise((resolve, reject) => {
      handler.decide = (option) => (option === null ? reject(new Error("the handler raises")) : resolve(option));
      signal.onabort = () => handler.resists || reject(signal.reason);
    }).finally(() => handlers.delete(handler));
  }

  function onUpdate(call) {
    call.delivered++;
    if (call.callback === "raises") throw new Error("the callback raises");
    if (call.callback !== "returns") return new Promise((resolve) => (call.release = resolve));
  }

  client.initialize().then(async () => {
    session = await client.newSession(".", permission_handler ? onPermission : undefined);
    beforeTurns = session.late;
  });

  return {
    submit({ wall, idle, cleanup, on_update: callback }) {
      const call = { callback, outcome: null, delivered: 0 };
      const options = { wall, idle, cleanup, onUpdate: callback === "absent" ? undefined : () => onUpdate(call) };
      calls.push(call);
      try {
        call.turn = client.prompt(session, `turn ${calls.length}`, options);
      } catch (error) {
        if (!(error instanceof Refused)) throw error;
        return void (call.outcome = "refused");
      }
      call.turn.outcome.then((outcome) => (call.outcome = withoutHoles(outcome)));
      if (cancelled.has(calls.length)) call.turn.cancel();
    },
    cancel: ({ turn }) => (cancelled.add(turn), calls[turn - 1]?.turn?.cancel()),
    abort: () => calls.forEach((call) => call.turn?.abort()),
    decide: ({ request, option }) => handlerOf(request)?.decide(option),
    resist: ({ request }) => Object.assign(handlerOf(request) ?? {}, { resists: true }),
    release({ turn, once }) {
      const call = calls[turn - 1] ?? {};
      if (!once) call.callback = "returns";
      call.release?.();
    },
    view(timers) {
      const accepted = calls.filter((call) => call.turn);
      const late = accepted.map((call) => call.turn.late);
      return {
        outcomes: calls.map((call) => call.outcome),
        handlers_running: [...handlers].map((handler) => handler.name),
        updates_delivered: accepted.map((call) => call.delivered),
        undelivered: accepted.map((call) => call.turn.undelivered),
        late_frames: [beforeTurns, ...late].map((each) => each?.frames.length ?? 0),
        late_dropped: [beforeTurns, ...late].map((each) => each?.dropped ?? 0),
        timers_left: session && calls.every((call) => call.outcome) ? timers : 0,
        late_usage: late.map((each) => each.usage),
      };
    },
  };
}
