// The official TypeScript SDK, for `acp-turn test-client --acp-only`. It is installed in tests/peers.
// Only the SDK is on trial, so this adds nothing to it. With the argument `careful`, it does the two
// things that the SDK leaves to its user.
import { spawn } from "node:child_process";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";
import { Readable, Writable } from "node:stream";

const peers = createRequire(new URL("../../tests/peers/", import.meta.url));
const acp = await import(peers.resolve("@agentclientprotocol/sdk"));
const isCareful = process.argv[2] === "careful";
const dialogs = []; // The user never decides.
let child, connection, sessionId;

const client = { sessionUpdate() {}, requestPermission: () => new Promise((close) => dialogs.push(close)) };
const commands = {
  async start({ agent: [program, ...args] }) {
    child = spawn(program, args, { stdio: ["pipe", "pipe", "inherit"] });
    const stream = acp.ndJsonStream(Writable.toWeb(child.stdin), Readable.toWeb(child.stdout));
    connection = new acp.ClientSideConnection(() => client, stream);
    const { protocolVersion } = await connection.initialize({ protocolVersion: 1, clientCapabilities: {} });
    if (isCareful && protocolVersion !== 1) process.exit(1);
    ({ sessionId } = await connection.newSession({ cwd: process.cwd(), mcpServers: [] }));
    console.log(JSON.stringify({ features: [] }));
  },
  submit({ prompt }) {
    connection.prompt({ sessionId, prompt: [{ type: "text", text: prompt }] }).catch(() => {});
  },
  async cancel() {
    await connection.cancel({ sessionId });
    if (isCareful) for (const close of dialogs.splice(0)) close({ outcome: { outcome: "cancelled" } });
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const command = JSON.parse(line);
  await commands[command.do](command);
}
child.stdin.end();
