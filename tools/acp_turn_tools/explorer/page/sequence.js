// A run as a sequence diagram, one row a step. A frame's arrow stands where the frame is read.
"use strict";

/** A timer or a user may act on either side, which the rule that fires gives away. */
const sideOf = (step, firings) =>
  firings[0]?.table ?? (["agent", "engine"].includes(step?.actor) ? "agent" : "client");

function sequence(run, parting) {
  const rows = run.moments.map((moment) => [
    moment.name !== WAIT && moment.number === parting && html("li.parting", {}, "The designs part"),
    row(run.world, moment, moment === run.last),
    [...new Set(moment.breaches.map((breach) => breach.property))].map((property) =>
      html("li.breach", {}, `✕ ${property}`)),
  ]);
  return html("section.sequence", { "aria-label": "Sequence diagram" },
    html("div.actors", {}, html("h3.client", {}, "Client"), html("h3.agent", {}, "Agent")),
    html("ol", { tabindex: 0 }, rows));
}

function row(world, { name, step, frame, sentence, firings, number, skipped, after }, lit) {
  const label = name !== WAIT && html("b", {}, `${number} `);
  if (skipped) {
    return label && html("li.note.skipped", {}, html("div", {}, label, "Not possible here."));
  }

  const entered = firings.filter(({ rule }) => rule?.dest).map(({ rule }) => rule.dest).at(-1);
  const state = entered && html("span.entered", {}, entered);
  const lost = step?.actor === "writer" && step.arguments.includes("failed");
  const marks = { class: classes({ [sideOf(step, firings)]: true, lit, lost }) };
  if (lost || step?.takes in LANES) {
    const text = lost ? sentence : world.describe(frame, after.turn);
    return html("li.message", marks, html("div.arrow", {}, label, text), state);
  }
  return html("li.note", marks, html("div", {}, label, sentence), state);
}
