// An agent on the TypeScript SDK's v2 API. The prompt says what to do: `go`, `ask`, `wait` or `fail`.
// It does all the work before it acknowledges the prompt, so its idle comes ahead of its ack.
import { Readable, Writable } from "node:stream";
import * as acp from "sdk-with-v2/experimental/v2/unstable";

let number = 0, cancel;

async function prompt({ params, client }) {
  const cancelled = new Promise((resolve) => (cancel = resolve));
  const tell = (sessionUpdate, fields) =>
    client.notify("session/update", { sessionId: "s", update: { sessionUpdate, ...fields } });
  const messageId = `m${number++}`, what = params.prompt[0].text;
  let text = "done", ending = { stopReason: "end_turn" };
  await tell("state_update", { state: "running" });
  await tell("user_message_chunk", { messageId, content: params.prompt[0] });
  if (what === "ask") {
    const options = [{ optionId: "go", name: "Go", kind: "allow_once" }];
    const reply = await client.request("session/request_permission", { sessionId: "s", title: "Edit?", options });
    text = reply.outcome.outcome;
  } else if (what === "wait") {
    await cancelled;
    ending = { stopReason: "cancelled" };
  } else if (what === "fail") {
    ending = { stopReason: "error", error: { code: -32603, message: "No model" } };
  }
  await tell("agent_message", { messageId, content: [{ type: "text", text }] });
  const usage = { totalTokens: 12, inputTokens: 10, outputTokens: 2 };
  await tell("state_update", { state: "idle", usage, ...ending });
  return { messageId };
}

const info = { name: "typescript", version: "1" };
acp
  .agent()
  .onRequest("initialize", () => ({ protocolVersion: 2, info, capabilities: { session: {} } }))
  .onRequest("session/new", () => ({ sessionId: "s" }))
  .onRequest("session/prompt", prompt)
  .onNotification("session/cancel", () => cancel())
  .connect(acp.ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));
