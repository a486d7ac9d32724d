// Loaded ahead of the driver or the adapter. It notes probes in the file $PROBES, and it makes
// session ids the same in every run, so that a recorded script can be played again.
const crypto = require("node:crypto");
const { openSync, writeSync } = require("node:fs");

const log = process.env.PROBES && openSync(process.env.PROBES, "a");
const noted = new Set();
let sessions = 0;

globalThis.probe = (place, value) => {
  const entry = `${place}=${Boolean(value)}`;
  if (!noted.has(entry)) writeSync(log, `${place} ${entry}\n`);
  noted.add(entry);
  return value;
};

crypto.randomUUID = () => `00000000-0000-4000-8000-${String(++sessions).padStart(12, "0")}`;

const { parse } = JSON;
JSON.parse = (text) => {
  const value = parse(text);
  if (value?.do === "start") (sessions = 0), noted.clear();
  return value;
};
