// The outcome and its evidence in plain words. The tooltips have the model's own names for them.
"use strict";

const VERDICTS = {
  none: "None yet.",
  completed: "The turn completed.",
  truncated: "The turn was cut short.",
  timed_out: "The turn timed out.",
  cancelled: "The turn was cancelled.",
  refused: "The prompt was refused.",
  failed: "The turn failed.",
  unknown: "It is not known how the turn ended.",
};
const CONDITIONS = {
  none: "",
  wall_timeout: "The wall deadline passed.",
  idle_timeout: "The idle deadline passed.",
  user_cancelled: "The user stopped it.",
  aborted: "The caller gave up.",
  max_turns: "The agent ran out of model calls.",
  max_output_tokens: "The agent ran out of output tokens.",
  max_total_tokens: "The agent ran out of its total tokens.",
  compaction_failed: "The agent could not shorten its context.",
  refusal: "The model declined.",
  agent_cancelled: "The agent gave up by itself.",
  agent_error: "The agent had an error.",
  connection_lost: "The connection was lost.",
  unknown_stop_reason: "The agent's stop reason is unknown.",
};
const TRIGGERS = {
  none: "",
  wall: "The client is stopping the turn at its wall deadline.",
  idle: "The client is stopping the turn at its idle deadline.",
  user: "The client is stopping the turn for the user.",
  abort: "The client is stopping the turn for the caller.",
};
const ANSWERS = {
  none: "No answer.",
  error: "The agent answered with an error.",
  error_cancelled: "The agent answered with the error for a cancel.",
  unrecognised: "The agent's answer is not one of ACP's.",
};
const USAGES = {
  unavailable: "No token usage.",
  response: "Token usage is kept, from the answer.",
  token_usage: "Token usage is kept, from an update.",
  update_meta: "Token usage is kept, from an update's `_meta`.",
};
const TOOLS = { none: "", open: "A tool call is still open.", closed: "No tool call is open." };

// Each gives the words for a value. A value that a design adds has none, and is shown by name.
const OUTCOME = {
  verdict: (value) => VERDICTS[value],
  stop_condition: (value) => CONDITIONS[value],
  trigger: (value, values) => (values["client.verdict"] === NONE ? TRIGGERS[value] : ""),
};
const EVIDENCE = {
  answer: (value) => ANSWERS[value] ?? `The agent answered \`${value}\`.`,
  cause: (value, values) =>
    [NONE, "done", values["client.answer"]].includes(value) ? "" : `Its cause: \`${value}\`.`,
  usage: (value) => USAGES[value],
  tools: (value) => TOOLS[value],
};
const MORE_LINES = {}; // by title; see v2.js

const isTold = (name) => [OUTCOME, EVIDENCE, ...Object.values(MORE_LINES)]
  .some((tellers) => Object.hasOwn(tellers, name));

/** `other` is the run beside this one, if any. What it does not have alike is highlighted. */
function outcome({ design, last: { after: values } }, other) {
  const { variables } = design.tables.client;
  const line = (title, tellers) =>
    html("p", {}, html("b", {}, title), Object.entries(tellers).map(([name, tell]) => {
      if (!Object.hasOwn(variables, name)) return null;
      const [[value, words], theirs] = [values, other?.last.after ?? values].map((each) => {
        const value = each[`client.${name}`];
        return [value, tell(value, each) ?? `${name}: \`${value}\`.`];
      });
      const differs = words && value !== theirs[0] && words !== theirs[1];
      const title = `${name}: ${value}\n${variables[name].meaning}`;
      const attributes = { title, "data-variable": name, "data-value": value };
      return [" ", html(differs ? "mark" : "span", attributes, prose(words))];
    }));
  return html("section.outcome", { class: classes({ final: values["client.verdict"] !== NONE }) },
    line("Outcome:", OUTCOME),
    line(values.sealed && values.turn > 0 ? "Sealed evidence:" : "Evidence:", EVIDENCE),
    Object.entries(MORE_LINES).map(([title, tellers]) => line(title, tellers)));
}
