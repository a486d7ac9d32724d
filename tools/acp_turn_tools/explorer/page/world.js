// Runs the exported world and rule tables, as acp_turn_model.common.world does. export/program.py lists
// the operators. Queues are arrays of frames, and sets of timers are sorted arrays.
"use strict";

const MODEL = JSON.parse(document.getElementById("model").textContent);
const FIELD = "event.";

const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);
const timers = (...names) => [...new Set(names)].sort();

// The operators that need only the values of their operands.
const OPERATORS = {
  "not": (a) => !a,
  "==": same,
  "!=": (a, b) => !same(a, b),
  "<": (a, b) => a < b,
  ">": (a, b) => a > b,
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
  frame: (kind, turn, answer, cause) => ({ kind, turn, answer, cause }),
  empty: () => [],
  len: (queue) => queue.length,
  head: (queue) => queue[0],
  tail: (queue) => queue.slice(1),
  starts_with: (queue, kind) => queue[0]?.kind === kind,
  append: (queue, frame) => [...queue, frame],
  holds: (queue, frame) => queue.some((each) => same(each, frame)),
  without: (queue, frame) => queue.filter((each) => !same(each, frame)),
  timers,
  member: (set, timer) => set.includes(timer),
  union: (a, b) => timers(...a, ...b),
  minus: (a, b) => a.filter((timer) => !b.includes(timer)),
};

/** One design within some bounds. It keeps no state: the caller holds the values. */
class World {
  constructor(design, bounds) {
    this.design = design;
    this.settings = { ...MODEL.bounds[bounds], ...design.durations };
    this.rules = {};
    for (const [side, table] of Object.entries(MODEL.tables)) {
      const intended = new Map(table.rules.map((rule) => [rule.id, rule]));
      this.rules[side] = design.rules[side].map((rule) => intended.get(rule) ?? rule);
    }
  }

  /** The moment that the named step leads to, or null if it is not possible. */
  take(name, before) {
    const step = MODEL.steps[name];
    const execution = new Execution(this, { ...before });
    if (!execution.call(step.method, step.arguments)) return null;
    execution.call("observe", []);
    const { values: after, firings, breaches } = execution;
    const frame = step.takes && before[step.takes][0];
    const sentence = step.says.replace("{frame}", () => describe(frame, after.turn));
    return { name, step, frame, sentence, firings, breaches, after };
  }

  /** Every moment that can come next. */
  possible(values) {
    const names = Object.keys(MODEL.steps).filter((name) => name !== "observe");
    return names.map((name) => this.take(name, values)).filter(Boolean);
  }

  ask(query, values) {
    return new Execution(this, values).call(query, []);
  }
}

/** One step under way: it changes `values`, and notes what fires and what breaks. */
class Execution {
  constructor(world, values) {
    Object.assign(this, { world, values, firings: [], breaches: [] });
  }

  /** A query's result. For any other function, whether its guard let it run. */
  call(name, given) {
    const { parameters, guard, body, result } = MODEL.functions[name];
    const locals = Object.fromEntries(Object.keys(parameters).map((key, i) => [key, given[i]]));
    if (result) return this.evaluate(result, locals);
    if (!guard.every((test) => this.evaluate(test, locals))) return false;
    for (const statement of body) this.perform(statement, locals);
    return true;
  }

  evaluate([operator, ...operands], locals) {
    const value = (node) => this.evaluate(node, locals);
    const [a, b, c] = operands;
    switch (operator) {
      case "const": return a;
      case "var": return this.values[a];
      case "local": return locals[a];
      case "setting": return this.world.settings[a];
      case "call": return this.call(a, operands.slice(1).map(value));
      case "and": return operands.every(value);
      case "or": return operands.some(value);
      case "choose": return value(value(a) ? b : c);
      case "one_of": return b.includes(value(a));
      case "field": return value(a)[b];
      default: return OPERATORS[operator](...operands.map(value));
    }
  }

  perform([operator, ...operands], locals) {
    const value = (node) => this.evaluate(node, locals);
    const [a, b, c] = operands;
    switch (operator) {
      case "set": this.values[a] = value(b); break;
      case "let": locals[a] = value(b); break;
      case "if": for (const each of value(a) ? b : c) this.perform(each, locals); break;
      case "do": this.call(a, operands.slice(1).map(value)); break;
      case "breaks": this.breaches.push({ property: a, how: b }); break;
      case "fire":
        this.fire(a, b, Object.fromEntries(Object.entries(c).map(([k, e]) => [k, value(e)])));
        break;
      default: throw new Error(`unknown statement: ${operator}`);
    }
  }

  fire(table, event, fields) {
    const valueOf = (name) =>
      name.startsWith(FIELD) ? fields[name.slice(FIELD.length)] : this.values[`${table}.${name}`];
    const state = valueOf("state");
    const applies = (rule) =>
      rule.event === event &&
      rule.source.includes(state) &&
      Object.entries(rule.guard).every(([name, allowed]) => allowed.includes(valueOf(name)));
    const rule = this.world.rules[table].find(applies) ?? null;
    this.firings.push({ table, state, event, fields, rule });
    if (!rule) {
      this.breaches.push({ property: "complete", how: `The ${table} has no rule for this event.` });
      return;
    }
    for (const [name, value] of Object.entries(rule.assign)) {
      this.values[`${table}.${name}`] = value.startsWith(FIELD) ? valueOf(value) : value;
    }
    if (rule.dest) this.values[`${table}.state`] = rule.dest;
    for (const [name, argument] of eachOutput(rule)) this.call(`${table}_${name}`, [argument]);
  }
}

/** A rule's outputs with at most one argument each: "disarm wall idle" is two of them. */
function eachOutput(rule) {
  return rule.outputs.flatMap((output) => {
    const [name, ...given] = output.match(/[a-z_]+/g);
    return given.length ? given.map((argument) => [name, argument]) : [[name]];
  });
}

function describe(frame, turn) {
  let name = MODEL.frameNames[frame.kind].replace("{answer}", frame.answer);
  if (!["none", frame.answer].includes(frame.cause)) name += ` (cause: ${frame.cause})`;
  return frame.turn === turn ? name : `${name} from turn ${frame.turn}`;
}
