// The designs, put together from the page's data. explorer/encoding.py lists their sections.
"use strict";

/** An object with no inherited keys, since a design may call something "constructor". */
const record = (entries) => Object.setPrototypeOf(Object.fromEntries(entries), null);
const named = (list, name) => list.find((each) => each.name === name);
const same = (a, b) => JSON.stringify(a) === JSON.stringify(b);

const { levels: LEVELS, designs: DESIGNS, opening: OPENING } =
  JSON.parse(document.getElementById("model").textContent);

for (const design of DESIGNS) {
  design.base = named(DESIGNS, design.base) ?? null;
  design.changes = record(Object.entries(design.changes));
  for (const [section, { own, names }] of Object.entries(design.patch)) {
    const entries = { ...design.base?.[section], ...own };
    design[section] = record((names ?? Object.keys(entries)).map((name) => [name, entries[name]]));
  }
}

const storiesOf = (design) => [...design.stories, ...(design.base?.stories ?? [])];
const rulesOf = (design, side) => design.tables[side].rules.map((id) => design.rules[id]);
