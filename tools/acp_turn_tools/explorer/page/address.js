// A place is all that a link must hold: { design, story, slots, path }. In the URL it is
// #v=2&protocol=2&design=NAME&story=NAME&slots=N&path=STEP,STEP
// where `v` is the link's format, and `protocol` is ACP's version, which is left out for v1.
"use strict";

const FORMAT = "2";
const PARAMETERS = ["v", "protocol", "design", "story", "slots", "path"];
const OLD_BOUNDS = ["default", "full", "frames"]; // This model has every step of all three.

function startOf(design, story = storiesOf(design)[0] ?? null) {
  return { design, story, slots: design.settings.slots, path: [] };
}

function addressOf({ design, story, slots, path }) {
  const parts = [`v=${FORMAT}`];
  if (PROTOCOL !== 1) parts.push(`protocol=${PROTOCOL}`);
  parts.push(`design=${encodeURIComponent(design.name.toWellFormed())}`);
  if (story) parts.push(`story=${story.name}`);
  if (slots !== design.settings.slots) parts.push(`slots=${slots}`);
  if (path.length) parts.push(`path=${path.join(",")}`);
  return `#${parts.join("&")}`;
}

const quoted = (text) => `“${text.length > 60 ? `${text.slice(0, 60)}…` : text}”`;

/** As much of the address as makes sense, its faults, and the rules that have changed since. */
function placeAt(address) {
  const given = new URLSearchParams(address.slice(1));
  const opening = named(DESIGNS, OPENING);
  const faults = [];
  if (!given.size) return { place: startOf(opening), faults, changes: [] };

  const protocol = given.get("protocol") ?? "1";
  if (protocol !== String(PROTOCOL)) {
    faults.push(`it is for version ${quoted(protocol)} of ACP, and this page is for ${PROTOCOL}`);
  }
  const isOld = !given.has("v") && PROTOCOL === 1;
  if (isOld && OLD_BOUNDS.includes(given.get("bounds"))) given.delete("bounds");
  if (given.has("v") && given.get("v") !== FORMAT) {
    faults.push(`this page does not know its format, ${quoted(given.get("v"))}`);
  }
  const unknown = [...given.keys()].find((key) => !PARAMETERS.includes(key));
  if (unknown !== undefined) faults.push(`${quoted(unknown)} is not a part of a link`);

  const choose = (key, known, nameOf) => {
    const found = known.find((each) => nameOf(each) === given.get(key));
    if (given.has(key) && !found) faults.push(`this page has no ${key} ${quoted(given.get(key))}`);
    return found;
  };
  const design = choose("design", DESIGNS, ({ name }) => name.toWellFormed()) ?? opening;
  const story = choose("story", storiesOf(design), ({ name }) => name) ?? null;
  const wires = choose("slots", [WIDEST_WIRE], String) ?? design.settings.slots;

  const whole = given.get("path")?.split(",").filter(Boolean) ?? [];
  const items = whole.slice(0, LONGEST_PATH);
  const { run, slots, rest, changes } =
    isOld ? migrate(design, items) : follow(design, wires, items);
  if (rest.length) {
    const fault = rest[0] === WAIT || rest[0] in design.steps ? "possible there" : "a step";
    const number = items.length - rest.length + 1;
    faults.push(`item ${number} of its path, ${quoted(rest[0])}, is not ${fault}`);
  } else if (whole.length > LONGEST_PATH) {
    faults.push(`a path has at most ${LONGEST_PATH} items`);
  }
  const path = run.moments.map(({ name }) => name);
  return { place: { design, story, slots, path }, faults, changes: [...changes] };
}

/** As `migrate`, for a path of this model. */
function follow(design, slots, path) {
  const run = new Run(design, slots);
  const stuck = path.findIndex((name) => !run.attempt(name));
  return { run, slots, rest: stuck < 0 ? [] : path.slice(stuck), changes: [] };
}
