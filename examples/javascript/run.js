// What an engine is given: one agent of a turn, the root or a child, with its limits. SPEC.md, section 8.

/** An engine throws it to stop with a cause other than `done`. */
export class Stop extends Error {
  constructor(cause) {
    super(`stopped: ${cause}`, { cause });
  }
}

export class Run {
  #shared; #depth; #outputTokens = 0;
  #limit = null; // Its own limit, once that has refused a call. A shared one is in `#shared.limit`.

  constructor(shared, prompt, depth = 0) {
    this.#shared = shared;
    this.#depth = depth;
    this.prompt = prompt;
    this.signal = shared.signal; // It tells the engine to stop.
  }

  /** Sends a `session/update`, unless the turn is over. */
  update(update) {
    this.#shared.turn.update(update);
  }

  /** Sends a request to the client, and gives its result. Aborting `signal` withdraws it. */
  request(method, params, signal) {
    return this.#shared.turn.request(method, params, signal);
  }

  /** Call it ahead of each model call. It throws `Stop` if the call may not be made: P-agent-limit-check. */
  beginModelCall() {
    const shared = this.#shared;
    if (!shared.turn.isLive) throw new Stop("cancelled"); // P-agent-no-late-call
    const spent = [ // P-agent-limit-order
      ["token_budget", this.#outputTokens],
      ["max_total_turns", shared.calls],
      ["max_total_tokens", shared.turn.usage?.totalTokens ?? 0],
    ];
    const [limit] = spent.find(([name, amount]) => amount >= (shared.limits[name] ?? Infinity)) ?? [];
    if (!limit) return void shared.calls++;
    if (limit === "token_budget") this.#limit = limit; // P-agent-limits
    else shared.limit ??= limit;
    throw new Stop(limit);
  }

  /** Records what a model call cost, under the names of a `usage`. */
  spend(cost) {
    this.#outputTokens += cost.outputTokens;
    this.#shared.turn.spend(cost);
  }

  /** Runs a child, and gives its cause: P-agent-child-cause. */
  async delegate(engine, prompt) {
    if (this.#depth >= (this.#shared.limits.max_depth ?? Infinity)) return "depth_limit"; // P-agent-depth
    const cause = await new Run(this.#shared, prompt, this.#depth + 1).work(engine);
    if (this.#shared.limit) throw new Stop(cause); // P-agent-limit-root
    return cause;
  }

  /** Runs the engine to its end, and gives its cause. */
  async work(engine) {
    let cause = "done";
    try {
      await null; // The engine is user code, which may not run inside a rule.
      await engine(this);
    } catch (error) {
      if (error instanceof Stop) cause = error.cause;
      else if (!this.#shared.limit && !this.#limit) throw error;
    }
    return this.#shared.limit ?? this.#limit ?? cause; // P-agent-limit-stands
  }
}
