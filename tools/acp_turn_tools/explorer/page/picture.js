// One run as a picture: both machines, the frames between them, the sequence and the budget.
"use strict";

const sideOfPair = (run) => (run.design.base ? "changed" : "intended");

/** `other` is the run beside this one, if any, and `parting` the step at which they part. */
function picture(run, other, parting) {
  const { name, summary, base } = run.design;
  const comparison = html("span.comparison", { class: classes({ parted: parting }) },
    parting ? `The designs part at step ${parting}. Yellow marks where their outcomes differ.`
      : "The designs agree so far.");
  const side = (table, title) =>
    html(`div.machine.${table}`, {},
      html("h3", {}, title, html("span", {}, workingVariables(table, run))),
      machine(table, run, other ? [other] : []));
  return html("article.run", { class: sideOfPair(run) },
    other && html("p.summary", {}, html("b", {}, name), " ", prose(summary), !base && comparison),
    html("section.stage", {}, side("client", "Client"), wires(run), side("agent", "Agent")),
    sequence(run, parting),
    budgetBar(run));
}

/** A table's variables that have a value, apart from the outcome's. */
function workingVariables(table, { design, last }) {
  const shown = table === "client" ? Object.keys({ ...EVIDENCE, ...OUTCOME }) : [];
  return Object.keys(design.tables[table].variables)
    .map((name) => [name, last.after[`${table}.${name}`]])
    .filter(([name, value]) => !shown.includes(name) && value !== NONE)
    .map((pair) => pair.join(":\u00a0"))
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
