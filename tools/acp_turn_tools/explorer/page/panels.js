// One run on the screen: both machines, the frames between them, the budget, the evidence, and
// the rules that have just fired.
"use strict";

const EVIDENCE = ["answer", "cause", "usage", "tools"];
const OUTCOME = ["trigger", "verdict", "stop_condition"];
const WELCOME = "A client prompts an agent. Both follow rules, and the filled boxes are their " +
  "states. Each step shows here the rule that fires, and its reason.";
const LEGEND = "Dashed red marks the rules that this design changes: an arrow for one that " +
  "moves, and a box for one that stays in its state.";

/** `other` is the run beside this one, if any, and `parting` the step at which they part. */
function runPanel(run, other, parting) {
  const { name, summary } = run.design;
  const comparison = html("span.comparison", { class: classes({ parted: parting }) },
    parting ? `≠ The designs part at step ${parting}.` : "The designs agree so far.");
  const side = (table, title) =>
    html(`div.machine.${table}`, {},
      html("h3", {}, title, html("span", {}, workingVariables(table, run))),
      machine(table, run, other ? [other] : []));
  return html("article.run", { class: !run.design.base ? "intended" : "changed" },
    other && html("p.summary", { tabindex: 0 }, html("b", {}, name), " ", prose(summary),
      !run.design.base && comparison),
    html("section.stage", {},
      side("client", "Client"), wires(run), side("agent", "Agent")),
    sequence(run, parting),
    budgetBar(run),
    evidence(run, other?.last.after),
    html("section.rules", { "aria-label": "Rules fired", tabindex: 0 },
      rulesFired(run)));
}

/** A table's variables apart from the evidence, with any that the design adds. */
function workingVariables(table, run) {
  const shown = ["state", ...(table === "client" ? [...EVIDENCE, ...OUTCOME] : [])];
  return Object.entries(run.last.after)
    .map(([key, value]) => [...key.split("."), value])
    .filter(([owner, name]) => owner === table && !shown.includes(name))
    .map(([, name, value]) => `${name}: ${value}`)
    .join(", ");
}

function wires({ world, last: { after: values } }) {
  const chip = (frame, note) =>
    html("li", { title: world.describe(frame, values.turn) },
      frame.answer ? `answer: ${frame.answer}` : frame.kind.replaceAll("_", " "),
      frame.turn !== values.turn && ` of turn ${frame.turn}`, note);
  const lane = (name, title, first) =>
    html(`div.${name}`, {}, html("h4", {}, title),
      html("ol", {}, first, values[name].map((frame) => chip(frame))));
  const prompt = { kind: "prompt", turn: values.writing_prompt };
  return html("div.wires", { class: classes({ cut: !values.connected }) },
    lane("queue", "Writer's queue", prompt.turn > 0 && chip(prompt, ", being written")),
    lane("to_agent", values.connected ? "To agent →" : "✕ Closed"),
    lane("to_client", values.connected ? "← To client" : "✕ Closed"));
}

function evidence({ design, last: { after: values } }, others) {
  const group = (title, names) =>
    html("dl", {}, html("div.title", {}, title), names.map((name) => {
      const { meaning, values: [initial] } = design.tables.client.variables[name];
      const value = values[`client.${name}`];
      const differs = others && others[`client.${name}`] !== value;
      return html("div", { title: meaning, class: classes({ differs, set: value !== initial }) },
        html("dt", {}, name === "stop_condition" ? "condition" : name),
        html("dd", { "data-variable": name, "data-value": value }, differs && "≠ ", value));
    }));
  return html("section.evidence", {},
    group(values.sealed && values.turn > 0 ? "Sealed" : "Evidence", EVIDENCE),
    group("Outcome", OUTCOME));
}

function rulesFired({ last, moments, design }) {
  const quiet = (text) => html("p.quiet", {}, text);
  if (!moments.length) return quiet(design.base ? LEGEND : WELCOME);
  if (last.name === WAIT) {
    return quiet(last.skipped
      ? "No time passes here: a timer is due, or the wait is over."
      : "Only the budget's clock moves. It cannot pass a timer that is armed.");
  }
  if (last.skipped) return html("p.impossible", {}, "That step cannot happen in this design.");
  if (!last.firings.length) return quiet("No rule fires: neither machine sees this step.");

  return last.firings.map(({ table, state, event, rule }) => {
    if (!rule) return html("p.fault", {}, `✕ The ${table} has no rule for ${event} in ${state}.`);
    const meaning = (output) => design.tables[table].outputs[output.match(/\S+/)];
    return html(`div.rule.${table}`, {},
      html("p", {},
        html("b.id", {}, rule.id),
        rule.dest && rule.dest !== state ? ` ${state} → ${rule.dest} ` : ` stays in ${state} `,
        html("span.tag", { title: rule.basis }, LEVELS[rule.level]),
        design.changed.includes(rule.id) && html("span.tag.fault", {}, "changed")),
      html("p.reason", {}, prose(rule.reason)),
      html("p.outputs", {}, rule.outputs.map((o) => html("code", { title: meaning(o) }, o))));
  });
}
