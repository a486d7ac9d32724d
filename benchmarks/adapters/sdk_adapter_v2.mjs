// The official TypeScript SDK's v2 API, for `acp-turn test-client --acp-only --protocol 2`. It is
// installed in tests/peers. Only the SDK is on trial, so a turn ends at its first `stop` message.
// With the argument `careful`, this does what the SDK leaves to its user.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { Readable, Writable } from "node:stream";

const acp = await import("../../tests/peers/node_modules/sdk-with-v2/dist/v2/stable/acp.js");
const isCareful = process.argv[2] === "careful";
const commands = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const nextCommand = async () => JSON.parse((await commands.next()).value ?? "null");
const print = (line) => console.log(JSON.stringify(line));

async function askUser({ signal }) {
  await (isCareful ? signal.aborted || once(signal, "abort") : new Promise(() => {})); // The user never decides.
  return { outcome: { outcome: "cancelled" } };
}

async function runTurn(session, { turn, prompt }) {
  await session.prompt(prompt);
  for (let hasWorked = false; ; ) {
    const { kind, update } = await session.nextUpdate();
    if (kind === "stop" && (hasWorked || !isCareful)) return print({ turn, outcome: {} });
    hasWorked ||= kind !== "stop" && update.sessionUpdate === "state_update";
  }
}

async function converse(agent) {
  await agent.request("initialize", { protocolVersion: 2, info: { name: "typescript", version: "1" } });
  const session = await agent.buildSession(process.cwd()).start();
  print({ features: ["v2", "endings"] });
  for (let command; (command = await nextCommand()); ) {
    if (command.do === "submit") runTurn(session, command).catch(() => {});
    else await agent.notify("session/cancel", { sessionId: session.sessionId });
  }
}

const [program, ...args] = (await nextCommand()).agent;
const child = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
const stream = acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout));
await acp.client().onRequest("session/request_permission", askUser).connectWith(stream, converse);
process.exit();
