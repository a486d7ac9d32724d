// The agent under `acp-turn fuzz`, with an engine that does as the script says.
import { Agent } from "../agent.js";
import { Stop } from "../run.js";

export const features = [
  "several_turns", "permissions", "limits", "children", "cancel_request", "write_failure", "write_stall", "close",
  "stuck_engine", "withdrawal", "token_usage", "no_set_up", "split_frames", "bad_bytes", "caps",
];

function spend(run, order) {
  try {
    run.beginModelCall();
  } catch (refusal) {
    if (order.goes_on) return;
    throw refusal;
  }
  run.spend({
    inputTokens: order.input_tokens, outputTokens: order.output_tokens, thoughtTokens: order.thought_tokens,
    cachedReadTokens: order.cached_read_tokens, cachedWriteTokens: order.cached_write_tokens,
  });
}

// Only the innermost agent waits for an order, since each of the others waits for its child.
async function obey(engine, run) {
  for (;;) {
    const order = await new Promise((resolve) => (engine.give = resolve));
    if (order.do === "spend") spend(run, order);
    else if (order.do === "delegate") engine.childCauses.push(await run.delegate((child) => obey(engine, child)));
    else if (order.cause === "done") return;
    else throw order.cause === "error" ? new Error("the engine raises") : new Stop(order.cause);
  }
}

export function start(input, output, { limits }) {
  const engines = [], replies = {}, waits = {};
  const order = (command) => engines.at(-1)?.give(command);
  let connected = true;

  const agent = new Agent((root) => {
    const engine = { root, childCauses: [], runs: true };
    engines.push(engine);
    return obey(engine, root).finally(() => (engine.runs = false));
  }, { max_total_turns: null, max_depth: null, ...limits }); // A limit is off if it is null, or absent.
  agent.serve(input, output).then(() => (connected = false));

  return {
    spend: order, delegate: order, stop: order,
    emit: ({ turn, update }) => engines[turn - 1]?.root.update(update),
    give_up: ({ request }) => waits[request]?.abort(),
    async request({ turn, request, method, params }) {
      if (!engines[turn - 1]) return;
      const { signal } = (waits[request] = new AbortController());
      replies[request] = "waiting";
      try {
        await engines[turn - 1].root.request(method, params, signal);
        replies[request] = "result";
      } catch (error) {
        if (error instanceof Stop && error.cause === "cancelled") delete replies[request]; // The agent did not send it.
        else replies[request] = signal.aborted ? "given up" : "rpc" in error ? "error" : "lost";
      }
    },
    view: (timers) => ({
      engines: engines.map(({ root, childCauses }) => ({ told_to_stop: root.signal.aborted, child_causes: childCauses })),
      replies,
      prompts: engines.map(({ root }) => root.prompt),
      timers_left: connected ? 0 : timers,
      serving: connected || engines.some((engine) => engine.runs),
    }),
  };
}
