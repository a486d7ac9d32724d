// The clean-up budget. The world has no clock, so this one is only for show: it follows the timers
// that the rules arm, and no rule reads it. Times are milliseconds since the trigger.
"use strict";

const LONGEST_WAIT = 1000;
const EXPIRIES = { grace_expires: "grace", drain_expires: "drain" };
const UNSPENT = { now: 0, armed: [], deadlines: {} };

const triggered = (values) => values.first_trigger !== "none";
const seconds = (ms) => `${ms / 1000} s`;

/** A rule's outputs with at most one argument each: "disarm wall idle" is two of them. */
function eachOutput(rule) {
  return rule.outputs.flatMap((output) => {
    const [name, ...given] = output.trim().split(/\s+/);
    return given.length ? given.map((argument) => [name, argument]) : [[name]];
  });
}

/** The budget after a step. A timer that expires has run for all of its time. */
function spend(budget, { name, firings, after }, durations) {
  if (!triggered(after)) return UNSPENT;
  const now = budget.deadlines[EXPIRIES[name]] ?? 0;
  const next = { ...structuredClone(budget), now: Math.max(now, budget.now) };
  for (const [output, timer] of firings.flatMap(({ rule }) => (rule ? eachOutput(rule) : []))) {
    if (output === "arm" && Object.values(EXPIRIES).includes(timer)) {
      next.armed.push(timer);
      next.deadlines[timer] = next.now + durations[timer];
    }
  }
  for (const timer of Object.values(EXPIRIES)) {
    // One that a design armed before the trigger has at most its whole duration to go.
    if (after.running.includes(timer)) next.deadlines[timer] ??= next.now + durations[timer];
    else delete next.deadlines[timer];
  }
  return next;
}

/** Whether the budget is running down. Mapping takes no time. */
function isWaiting(world, values) {
  return triggered(values) && values.calling && !world.isBusy(values);
}

/** How long the learner may let pass, which is never beyond an armed timer. */
function room(world, { after, budget }) {
  if (!isWaiting(world, after)) return 0;
  return Math.min(LONGEST_WAIT, ...Object.values(budget.deadlines).map((at) => at - budget.now));
}
