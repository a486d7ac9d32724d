// What sdk_client_v2.py does, on the TypeScript SDK's v2 API.
import { Readable, Writable } from "node:stream";
import * as acp from "sdk-with-v2/experimental/v2/unstable";

let what;

async function decide({ params: { sessionId, options }, agent, signal }) {
  if (what === "leave-open") {
    const withdrawn = new Promise((resolve) => signal.addEventListener("abort", resolve));
    await agent.notify("session/cancel", { sessionId });
    await withdrawn;
    return { outcome: { outcome: "cancelled" } };
  }
  const { optionId } = options.find((each) => each.kind === "allow_once");
  return { outcome: { outcome: "selected", optionId } };
}

async function converse(agent) {
  await agent.request("initialize", { protocolVersion: 2, info: { name: "typescript", version: "1" } });
  const session = await agent.buildSession("/").start();
  const cancel = () => agent.notify("session/cancel", { sessionId: session.sessionId });
  for (what of process.argv.slice(2)) {
    await session.prompt(what);
    if (what === "time-out") setTimeout(cancel, 50);
    let said = "", news;
    while ((news = await session.nextUpdate()).kind !== "stop") {
      if (news.update.sessionUpdate !== "agent_message_chunk") continue;
      said += news.update.content.text;
      if (what === "wait") await cancel();
    }
    console.error(news.stopReason, said);
  }
}

const stream = acp.ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin));
await acp.client().onRequest("session/request_permission", decide).connectWith(stream, converse);
process.exit();
