// What the page says otherwise for ACP v2, where the client puts its answer together from frames.
"use strict";

ANSWERS.error = "The answer is an error.";
ANSWERS.error_cancelled = "The answer is error -32800: the prompt was given up.";
ANSWERS.unrecognised = "The answer has no stop reason to trust.";
EVIDENCE.answer = (value) => ANSWERS[value] ?? `The answer is the idle \`${value}\`.`;
USAGES.response = "Token usage is kept, from an idle.";

const NOTED = {
  nothing: "",
  echo: " It has noted an echo.",
  ending: " It has noted an echo, and an idle behind it.",
};

function awaitedWords(awaited, values) {
  if (values.kept_back) return "An idle. Until then it keeps its prompt back.";
  if (values["client.prompt"] !== "sent") return "Nothing.";
  const words = {
    nothing: "Nothing.",
    response: `The prompt's response.${NOTED[values.noted]}`,
    echo: values["client.echoes"] === "expected"
      ? "The echo with the acknowledgement's id."
      : "The echo, or the work's end if this agent sends none.",
    ending: "The idle that ends the work.",
    rest: "An idle, since the error came during work.",
  }[awaited];
  return words && values.sealed ? `${words} The outcome does not wait.` : words;
}

// `echoes` matters only while an echo is awaited, and is told there.
MORE_LINES["Client awaits:"] = { awaited: awaitedWords, echoes: () => "" };

Object.assign(CHIPS, {
  ack: () => "acknowledge\u00adment",
  rejection: ({ answer }) => (answer === "error" ? "error" : "error -32800"),
  idle: ({ answer }) => `idle: ${answer}`,
  bare_idle: ({ answer }) => `idle: ${answer}`,
  repeated_idle: () => "repeated idle",
  idle_snapshot: () => "idle, no ending",
});

// One idle can fire four rules. These would push the one that decides something off the screen.
for (const id of ["C-update", "C-late-update", "C-idle", "C-answer", "C-answer-no-usage"]) {
  ROUTINE.add(id);
}

LANES.to_client = "← Updates";
LANES.responses = "← Responses";
