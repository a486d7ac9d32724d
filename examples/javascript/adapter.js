// Lets `acp-turn test-client` drive the client. docs/porting.md has the contract.
import { createInterface } from "node:readline";
import { Client, Refused } from "./client.js";

const features = [
  "wall", "idle", "user_cancel", "abort", "permissions", "resisting_task", "several_turns", "token_usage", "cause",
  "hidden_cause", "dialects", "cost", "withdrawal",
];
const print = (line) => console.log(JSON.stringify(line));
const turns = new Map(); // A refused turn is null.
const report = async (number) => print({ turn: number, outcome: (await turns.get(number)?.outcome) ?? null });
let client, session, decide;

const decision = new Promise((resolve) => (decide = resolve));
const resists = async () => (await decision) ?? Promise.reject(new Error("the handler raises"));
const waits = (_, signal) => Promise.race([resists(), new Promise((_, reject) => (signal.onabort = reject))]);

const commands = {
  async start({ agent, handler }) {
    client = new Client(agent);
    await client.initialize();
    session = await client.newSession(".", { waits, resists }[handler]);
    print({ features });
  },
  submit({ turn, prompt, wall, idle, cleanup }) {
    try {
      turns.set(turn, client.prompt(session, prompt, { wall, idle, cleanup }));
    } catch (error) {
      if (!(error instanceof Refused)) throw error;
      turns.set(turn, null);
    }
    report(turn);
  },
  cancel: ({ turn }) => turns.get(turn)?.cancel(),
  abort: ({ turn }) => turns.get(turn)?.abort(),
  decide: ({ option }) => decide(option),
};

try {
  for await (const line of createInterface({ input: process.stdin })) {
    const command = JSON.parse(line);
    await commands[command.do](command);
  }
} finally {
  await client?.close();
}
for (const number of turns.keys()) await report(number);
