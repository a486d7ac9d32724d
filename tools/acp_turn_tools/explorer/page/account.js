// What a step did in one run, in words: the rules that fired, and the outcome so far.
"use strict";

const WELCOME = "A client prompts an agent. Both follow rules, and in the diagrams " +
  "their states are filled. Each step shows here the rule that fires, and its reason.";
const FIRST_CHANGES = 2; // so many are listed before the first step
const ROUTINE = new Set(); // rules that are only named when they fire with others; see v2.js

function account(run, other) {
  return html("article.run", { class: sideOfPair(run) },
    other && html("h3.name", {}, run.design.name),
    html("section.rules", { "aria-label": "Rules fired" }, rulesFired(run)),
    outcome(run, other));
}

const changeList = (design) =>
  Object.entries(design.changes).map(([subject, phrase]) =>
    html("li", {}, html("b", {}, subject), " ", prose(phrase), "."));

function rulesFired({ last, moments, design }) {
  const quiet = (text) => html("p.quiet", {}, text);
  if (!moments.length && design.base) {
    const all = changeList(design);
    const more = all.length - FIRST_CHANGES;
    return [
      html("ul.changes", {}, all.slice(0, FIRST_CHANGES)),
      more > 0 && quiet(`And ${more} more, under the button beside the design's name.`),
      !all.length && quiet("This design changes nothing."),
    ];
  }
  if (!moments.length) return quiet(WELCOME);
  if (last.name === WAIT) {
    return quiet(last.skipped
      ? "No time passes here: a timer is due, or the wait is over."
      : "Only the budget's clock moves. It cannot pass a timer that is armed.");
  }
  if (last.skipped) return html("p.impossible", {}, "That step cannot happen in this design.");
  if (!last.firings.length) return quiet("No rule fires: neither machine sees this step.");
  const told =
    last.firings.filter(({ rule }) => !ROUTINE.has(rule?.id) || rule.id in design.changes);
  const isBrief = told.length > 0 && told.length < last.firings.length;
  return [
    (isBrief ? told : last.firings).map((firing) => oneRule(design, firing)),
    isBrief && inBrief(last.firings),
  ];
}

function inBrief(firings) {
  const names = firings.filter(({ rule }) => rule).map(({ rule }, i) => [
    i > 0 && ", ",
    html("span", { title: `${rule.reason}\n${rule.outputs.join(", ")}` },
      rule.id, rule.dest && ` → ${rule.dest}`),
  ]);
  return html("p.quiet.brief", {}, "All that fire: ", names);
}

function oneRule(design, { table, state, event, rule }) {
  if (!rule) return html("p.fault", {}, `✕ The ${table} has no rule for ${event} in ${state}.`);
  const [change, old] = [design.changes[rule.id], design.base?.rules[rule.id]];
  // A changed rule keeps the old one's reason and level, which may argue against what it does.
  const own = (part) => !(change && old?.[part] === rule[part]);
  const meaning = (output) => design.tables[table].outputs[output.match(/\S+/)];
  return html(`div.rule.${table}`, {},
    html("p", {},
      html("b.id", {}, rule.id),
      rule.dest && rule.dest !== state ? ` ${state} → ${rule.dest} ` : ` stays in ${state} `,
      own("level") && html("span.tag", { title: rule.basis }, LEVELS[rule.level]),
      change && html("span.tag.fault", {}, old ? "changed" : "new")),
    change && old && html("p.change", {}, `Here it ${change}.`),
    own("reason") && rule.reason &&
      html("p.reason", {}, change && "This design's reason: ", prose(rule.reason)),
    html("p.outputs", {}, rule.outputs.map((o) => html("code", { title: meaning(o) }, o))));
}
