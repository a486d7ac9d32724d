// A place is all that a link must hold: { design, story, bounds, path }. In the URL it is
// #design=NAME&story=NAME&bounds=NAME&path=STEP,STEP
"use strict";

const LONGEST_PATH = 1000;
const INTENDED = MODEL.designs[0];

const named = (list, name) => list.find((each) => each.name === name);
const storiesOf = (design) => [...design.counterexamples, ...MODEL.stories];

function startOf(design, story = storiesOf(design)[0]) {
  return { design, story, bounds: story?.bounds ?? "default", path: [] };
}

function addressOf({ design, story, bounds, path }) {
  const parts = [`design=${encodeURIComponent(design.name.toWellFormed())}`];
  if (story) parts.push(`story=${story.name}`);
  if (bounds !== "default") parts.push(`bounds=${bounds}`);
  if (path.length) parts.push(`path=${path.join(",")}`);
  return `#${parts.join("&")}`;
}

/** As much of the address as makes sense, and what is wrong with the rest. */
function placeAt(address) {
  const given = new URLSearchParams(address.slice(1));
  let place = startOf(named(MODEL.designs, MODEL.opening));
  const upTo = (problem) => ({ place, problem });
  const quoted = (text) => `“${text.length > 60 ? `${text.slice(0, 60)}…` : text}”`;
  if (!given.size) return upTo(null);

  for (const key of given.keys()) {
    if (!Object.hasOwn(place, key)) return upTo(`${quoted(key)} is not a part of a link`);
  }
  const name = given.get("design") ?? MODEL.opening;
  const design = MODEL.designs.find((each) => each.name.toWellFormed() === name);
  if (!design) return upTo(`this page has no design ${quoted(name)}`);

  const story = named(storiesOf(design), given.get("story")) ?? null;
  place = startOf(design, story);
  if (given.has("story") && !story) return upTo(`there is no story ${quoted(given.get("story"))}`);

  const bounds = given.get("bounds") ?? place.bounds;
  if (!Object.hasOwn(MODEL.bounds, bounds)) return upTo(`there are no bounds ${quoted(bounds)}`);
  place = { ...place, bounds, story: bounds === place.bounds ? story : null };

  const whole = given.get("path")?.split(",").filter(Boolean) ?? [];
  const path = whole.slice(0, LONGEST_PATH);
  const unknown = path.findIndex((step) => step !== WAIT && !Object.hasOwn(MODEL.steps, step));
  const { moments } = new Run(design, bounds, unknown < 0 ? path : path.slice(0, unknown));
  const impossible = moments.findIndex((moment) => moment.skipped);
  const bad = impossible < 0 ? unknown : impossible;
  place.path = bad < 0 ? path : path.slice(0, bad);
  if (bad >= 0) {
    const fault = bad === unknown ? "is not a step" : "is not possible there";
    return upTo(`item ${bad + 1} of its path, ${quoted(path[bad])}, ${fault}`);
  }
  return upTo(whole.length > LONGEST_PATH ? `a path has at most ${LONGEST_PATH} items` : null);
}
