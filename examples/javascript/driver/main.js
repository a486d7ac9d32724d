// Lets `acp-turn fuzz` drive either side, on a virtual clock. docs/porting.md has the contract.
import { EventEmitter } from "node:events";
import { createInterface } from "node:readline";
import { CAPS } from "../connection.js";
import * as agent from "./agent.js";
import * as client from "./client.js";

const DEFAULT_CAPS = { ...CAPS };
let side, subject, showsCaps, now, timers, input, writes, mode, endWrite;

performance.now = () => now;
globalThis.clearTimeout = (timer) => timers.delete(timer);
globalThis.setTimeout = (callback, ms, ...args) => {
  const wait = ms >= 2 ** 31 ? 1 : Math.max(0, ms); // Node fires a timer at once if it is too long.
  const timer = { at: now + wait, fire: () => (timers.delete(timer), callback(...args)) };
  timers.add(timer);
  return timer;
};
const due = (at) => [...timers].filter((timer) => timer.at <= at).sort((a, b) => a.at - b.at);

// The port puts work off by promises, and by at most two immediates in a row.
async function settle() {
  for (let round = 0; round < 3; round++) await new Promise(setImmediate);
}

async function advance(at) {
  for (let timer; ([timer] = due(at)), timer; await settle()) {
    now = Math.max(now, timer.at);
    timer.fire();
  }
  now = at;
}

function scriptedOutput() {
  let isOpen = true;
  const write = (line, done) => {
    if (!isOpen) return;
    const entry = { line: String(line), at: null };
    writes.push(entry);
    endWrite = (succeeds) => {
      endWrite = null;
      if (succeeds && isOpen) entry.at = now;
      done(succeeds ? null : new Error("the script fails this write"));
    };
    if (mode !== "stall") endWrite(mode === "flow");
  };
  return { write, on() {}, destroy: () => (isOpen = false) };
}

const commands = {
  start(options) {
    [now, timers, input, writes, mode, endWrite] = [0, new Set(), new EventEmitter(), [], "flow", null];
    Object.assign(CAPS, DEFAULT_CAPS, options.caps);
    showsCaps = Boolean(options.caps);
    subject = side.start(input, scriptedOutput(), options);
  },
  wait() {},
  read: ({ hex }) => input.emit("data", Buffer.from(hex, "hex")),
  end_output: () => input.emit("end"),
  writes(command) {
    if (!command.mode.endsWith("_one")) mode = command.mode;
    if (command.mode !== "stall") endWrite?.(command.mode === "flow" || command.mode === "finish_one");
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const command = JSON.parse(line);
  if (command.do === "hello") {
    side = { client, agent }[command.side];
    console.log(JSON.stringify({ features: side.features }));
    continue;
  }
  if (command.stalled) { // As in Node's own loop, the timers fire ahead of the read.
    now = command.at;
    for (const timer of due(now)) timer.fire();
  } else if (command.do !== "start") await advance(command.at);
  (commands[command.do] ?? subject[command.do])(command);
  await settle();
  await advance(now);
  console.log(JSON.stringify({ writes, ...subject.view(timers.size), caps: showsCaps ? CAPS : undefined }));
}
