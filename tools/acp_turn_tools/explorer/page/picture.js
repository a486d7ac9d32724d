// One run as a picture: both machines, the frames between them, the sequence and the budget.
"use strict";

const LANES = { to_agent: "To agent →", to_client: "← To client" };
const CHIPS = {}; // short words for a frame, by its kind; see v2.js
const PREFIXES = { gap: "A gap: ", mend: "Its mend: " };

/** Of two runs, the one in red is the one on trial. */
const isOnTrial = ({ design }) => !["intended", "mend"].includes(design.kind);
const sideOfPair = (run) => (isOnTrial(run) ? "changed" : "intended");

/** `other` is the run beside this one, if any, and `parting` the step at which they part. */
function picture(run, other, parting) {
  const { name, summary, kind } = run.design;
  const comparison = html("span.comparison", { class: classes({ parted: parting }) },
    parting ? `The designs part at step ${parting}. Yellow marks where their outcomes differ.`
      : "The designs agree so far.");
  const side = (table, title) =>
    html(`div.machine.${table}`, {},
      html("h3", {}, title, html("span", {}, workingVariables(table, run))),
      machine(table, run, other ? [other] : []));
  return html("article.run", { class: sideOfPair(run) },
    other && html("p.summary", {}, html("b", {}, name), " ", PREFIXES[kind], prose(summary),
      !isOnTrial(run) && comparison),
    html("section.stage", {}, side("client", "Client"), wires(run), side("agent", "Agent")),
    sequence(run, parting),
    budgetBar(run));
}

/** A table's variables that have a value, apart from those that outcome.js puts into words. */
function workingVariables(table, { design, last }) {
  return Object.keys(design.tables[table].variables)
    .map((name) => [name, last.after[`${table}.${name}`]])
    .filter(([name, value]) => !(table === "client" && isTold(name)) && value !== NONE)
    .map((pair) => pair.join(":\u00a0"))
    .join(", ");
}

function wires({ world, last: { after: values } }) {
  const chip = (frame, note) =>
    html("li", { title: world.describe(frame, values.turn) },
      Object.hasOwn(CHIPS, frame.kind) ? CHIPS[frame.kind](frame)
        : frame.answer ? `answer: ${frame.answer}` : frame.kind.replaceAll("_", " "),
      ![0, values.turn].includes(frame.turn) && ` of turn ${frame.turn}`, note);
  const prompt = (turn, note) => chip({ kind: "prompt", turn }, note);
  const lane = (name, title, ...chips) =>
    html(`div.${name}`, {}, html("h4", {}, title), html("ol", {}, chips));
  const frames = (name) => values[name].map((frame) => chip(frame));
  // Only v2 keeps prompts back and holds them. A held prompt of turn 0 is another client's.
  const held = [values.first_held, values.second_held].slice(0, values.holding ?? 0)
    .map((turn) => prompt(turn, turn === 0 && " of another client"));
  return html("div.wires", { class: classes({ cut: !values.connected }) },
    lane("queue", "Writer's queue",
      values.writing_prompt > 0 && prompt(values.writing_prompt, ", being written"),
      frames("queue"),
      values.kept_back && prompt(values.turn, ", kept back")),
    Object.entries(LANES).map(([name, title]) => [
      lane(name, values.connected ? title : "✕ Closed", frames(name)),
      name === "to_agent" && "holding" in values && lane("held", "Agent holds", held),
    ]));
}
