// The steps that are possible, as buttons. Those that carry a turn forward come first.
"use strict";

const GROUPS = [
  ["Client", "client", ["writer", "reader", "tasks"]],
  ["Agent", "agent", ["agent", "engine"]],
  ["Clock", "clock", ["clock"]],
  ["Caller and user", "outside", ["caller", "user"]],
  ["Connection", "outside", ["link"]],
  ["Others", "outside", []],
];
const MOST_CHOICES = 3; // any more are folded away

const groupOf = (step) =>
  (GROUPS.find(([, , actors]) => actors.includes(step?.actor ?? "clock")) ?? GROUPS.at(-1))[0];

/** `next` is the name of the step that Next takes. */
function eventButtons(moments, next) {
  const events = (some) =>
    [...Map.groupBy(some, ({ step }) => step?.procedure).values()].map((c) => oneEvent(c, next));
  const unusual = moments.filter(({ step, name }) => step?.unusual && name !== next);
  const groups = GROUPS.map(([title, kind]) => {
    const own = moments.filter((each) => !unusual.includes(each) && groupOf(each.step) === title);
    return own.length > 0 && html(`section.${kind}`, { role: "group", "aria-label": title },
      html("h3", {}, title), events(own));
  });
  const folded = html("details.unusual", {},
    html("summary", {}, "Steps of other makes of peer …"), html("section", {}, events(unusual)));
  return [...groups, unusual.length > 0 && folded];
}

/** The choices of one event share the words with which their sentences begin. */
function oneEvent(choices, next) {
  const button = ({ name, sentence }, text) =>
    html("button", { "data-step": name, "aria-label": sentence, class: name === next && "next" },
      text.replace(/\.$/, "").replace(/^\((.*)\)$/, "$1"));
  if (choices.length === 1) return button(choices[0], choices[0].sentence);

  const words = choices.map(({ sentence }) => sentence.split(" "));
  const shared = words[0].findIndex((word, i) => words.some((other) => other[i] !== word));
  const beginning = words[0].slice(0, shared).join(" ");
  const buttons = choices.map((choice, i) => button(choice, words[i].slice(shared).join(" ")));
  if (choices.length <= MOST_CHOICES) {
    return html("div.choices", {}, html("span", {}, beginning), html("div", {}, buttons));
  }
  return html("details.choices", { open: choices.some(({ name }) => name === next) },
    html("summary", {}, `${beginning.replace(/:$/, "")} …`), html("div", {}, buttons));
}

const stops = () =>
  [...byId("events").querySelectorAll("button, summary")].filter((e) => e.checkVisibility());
const firstStop = () => byId("events").querySelector(".next") ?? stops()[0];

/** Move the focus up or down the list, which it enters at the next step. */
function moveFocus(by) {
  const all = stops();
  const at = all.indexOf(document.activeElement);
  (at < 0 ? firstStop() : all.at((at + by) % all.length))?.focus();
}
