// An agent of v1 alone, behind the TypeScript SDK's router. It says which opt-ins it last saw.
import { Readable, Writable } from "node:stream";
import * as v1 from "sdk-with-v2/unstable";
import { agentProtocolRouter, ndJsonStream } from "sdk-with-v2/experimental/v2";

let capabilities;

const agent = v1
  .agent()
  .onRequest("initialize", ({ params }) => {
    capabilities = params.clientCapabilities;
    return { protocolVersion: 1 };
  })
  .onRequest("session/new", () => ({ sessionId: "s" }))
  .onRequest("session/prompt", () => ({ stopReason: "end_turn", _meta: capabilities._meta }));
const stream = ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin));
agentProtocolRouter().withV1(agent).connect(stream);
