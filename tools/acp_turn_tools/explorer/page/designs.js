// The designs, put together from the page's data. explorer/encoding.py lists their sections.
"use strict";

/** An object with no inherited keys, since a design may call something "constructor". */
const record = (entries) => Object.setPrototypeOf(Object.fromEntries(entries), null);
const named = (list, name) => list.find((each) => each.name === name);
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

const { protocol: PROTOCOL, levels: LEVELS, designs: DESIGNS, opening: OPENING } =
  JSON.parse(document.getElementById("model").textContent);

// A design is told as its changes to its `base`, and is played with the one `beside` it. Both are
// the intended design, but that a gap in the protocol and its mend stand beside each other.
for (const design of DESIGNS) {
  design.base = named(DESIGNS, design.base) ?? null;
  design.beside = named(DESIGNS, design.beside) ?? null;
  design.changes = record(Object.entries(design.changes));
  for (const [section, { own, names }] of Object.entries(design.patch)) {
    const entries = { ...design.base?.[section], ...own };
    design[section] = record((names ?? Object.keys(entries)).map((name) => [name, entries[name]]));
  }
}

/** The designs whose stories this one offers, itself first. */
const tellersOf = (design) => [...new Set([design, design.beside, design.base])].filter(Boolean);
const storiesOf = (design) => tellersOf(design).flatMap(({ stories }) => stories);
const titleOf = ({ name, base }) => (base ? name : "the intended design");
const rulesOf = (design, side) => design.tables[side].rules.map((id) => design.rules[id]);
