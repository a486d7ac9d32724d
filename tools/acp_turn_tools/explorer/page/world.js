// Runs a design's model, as acp_turn_model/language/interpreter.py does. A node is an array: the
// name of its class, and then its fields. A queue is an array of frames, a set is a sorted array,
// and a frame leaves out the fields that are "none".
"use strict";

const NONE = "none";
const OPERATORS = {
  "==": same,
  "!=": (a, b) => !same(a, b),
  "<": (a, b) => a < b,
  ">": (a, b) => a > b,
  "+": (a, b) => a + b,
  "-": (a, b) => a - b,
};

/** The fields are sorted, so that equal frames are spelt alike. */
function newFrame(fields = {}) {
  const given = Object.entries(fields).filter(([, value]) => value !== NONE).sort();
  return record([["kind", NONE], ["turn", 0], ...given]);
}

/** It keeps no state: the caller holds the values. */
class World {
  /** `slots` is how many frames each wire holds. */
  constructor(design, slots = design.settings.slots) {
    this.design = design;
    this.settings = { ...design.settings, slots };
    this.urgent = Object.values(design.steps).filter((step) => step.urgent);
  }

  /** The moment that the named step leads to, or null if it is not possible. */
  take(name, before) {
    const step = this.design.steps[name];
    const execution = new Execution(this, before);
    if (!step || !execution.allows(step) || (!step.urgent && this.isBusy(before))) return null;
    execution.call(step.procedure, step.arguments);
    const { values: after, firings, breaches } = execution;
    const { scratch, invariants } = this.design.afterStep;
    for (const variable of scratch) after[variable] = this.design.initial[variable];
    execution.perform(invariants, {});
    const frame = step.takes && before[step.takes][0];
    const sentence = step.says.replaceAll("{frame}", () => this.describe(frame, after.turn));
    return { name, step, frame, sentence, firings, breaches, after };
  }

  /** Every moment that can come next. */
  possible(values) {
    return Object.keys(this.design.steps).map((name) => this.take(name, values)).filter(Boolean);
  }

  /** Whether an urgent step is possible. */
  isBusy(values) {
    const execution = new Execution(this, values);
    return this.urgent.some((step) => execution.allows(step));
  }

  /** A frame in words, as seen in this turn. */
  describe(frame, turn) {
    if (!frame) return "";
    const kind = this.design.frames[frame.kind];
    const values = Object.keys(kind.fields).map((name) => [name, frame[name] ?? NONE]);
    const inWords = values.filter(([name]) => kind.words.includes(`{${name}}`));
    const told = [NONE, ...inWords.map(([, value]) => value)];
    const rest = values.filter(([, value]) => !told.includes(value));
    let words = inWords.reduce((text, [name, v]) => text.replaceAll(`{${name}}`, v), kind.words);
    if (rest.length) words += ` (${rest.map((pair) => pair.join(": ")).join(", ")})`;
    return [turn, 0].includes(frame.turn) ? words : `${words} from turn ${frame.turn}`;
  }
}

/** One step under way: it changes a copy of the values, and notes what fires and what breaks. */
class Execution {
  constructor({ design, settings }, values) {
    Object.assign(this, { design, settings, values: { ...values }, firings: [], breaches: [] });
  }

  bind(name, given) {
    const [parameters, guard, body, result] = this.design.procedures[name];
    return { guard, body, result, locals: record(parameters.map((key, i) => [key, given[i]])) };
  }

  allows(step) {
    const { guard, locals } = this.bind(step.procedure, step.arguments);
    return guard.every((test) => this.value(test, locals));
  }

  call(name, given) {
    const { body, result, locals } = this.bind(name, given);
    return result ? this.value(result, locals) : this.perform(body, locals);
  }

  value([kind, a, b, c], locals) {
    const value = (node) => this.value(node, locals);
    switch (kind) {
      case "Const": return a;
      case "Var": return this.values[a];
      case "Local": return locals[a];
      case "Setting": return this.settings[a];
      case "Call": return this.call(a, b.map(value));
      case "Not": return !value(a);
      case "And": return a.every(value);
      case "Or": return a.some(value);
      case "Choose": return value(value(a) ? b : c);
      case "OneOf": return b.includes(value(a));
      case "Binary": return OPERATORS[a](value(b), value(c));
      case "NewFrame": return newFrame(record(a.map((name, i) => [name, value(b[i])])));
      case "Field": return value(a)[b] ?? NONE;
      case "Size": return this.values[a].length;
      case "Head": return this.values[a][b] ?? newFrame();
      case "Contains": return this.indexOf(a, value(b)) >= 0;
      default: throw new Error(`unknown expression: ${kind}`);
    }
  }

  perform(block, locals) {
    const value = (node) => this.value(node, locals);
    for (const [kind, a, b, c] of block) {
      switch (kind) {
        case "Assign": this.assign(a, value(b)); break;
        case "Let": locals[a] = value(b); break;
        case "If": this.perform(a.find(([, test]) => value(test))?.[2] ?? b, locals); break;
        case "Do": this.call(a, b.map(value)); break;
        case "Add": this.add(a, value(b)); break;
        case "Remove": this.removeAt(a, this.indexOf(a, value(b))); break;
        case "Pop": this.removeAt(a, 0); break;
        case "Clear": this.values[a] = this.design.initial[a]; break;
        case "Breaks": this.breaches.push({ property: a, how: b }); break;
        case "Fires": this.noteFiring(a, b, c, locals); break;
        default: throw new Error(`unknown statement: ${kind}`);
      }
    }
  }

  assign(name, value) {
    if (this.design.variables[name].values.includes(value)) this.values[name] = value;
    else this.overflow(name);
  }

  add(name, item) {
    const { slots } = this.design.variables[name];
    const held = this.values[name];
    if (slots === undefined) this.values[name] = [...new Set([...held, item])].sort();
    else if (held.length < slots) this.values[name] = [...held, item];
    else this.overflow(name);
  }

  /** Where a set holds this word, or a queue its first frame of this kind. */
  indexOf(name, word) {
    return this.values[name].findIndex((item) => (item.kind ?? item) === word);
  }

  removeAt(name, index) {
    this.values[name] = this.values[name].filter((_, i) => i !== index);
  }

  overflow(name) {
    this.breaches.push({ property: "overflow", how: `\`${name}\` outgrows its bound.` });
  }

  noteFiring(table, event, id, locals) {
    const [state, rule] = [this.values[`${table}.state`], id && this.design.rules[id]];
    this.firings.push({ table, state, event, fields: { ...locals }, rule });
  }
}
