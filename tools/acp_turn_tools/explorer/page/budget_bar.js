// The budget as two bars on one scale: the timers armed since the trigger, end to end, and the
// time that is left. An upright line marks `cleanup`, and whatever lies beyond it is hatched.
"use strict";

function budgetBar({ design: { settings: durations, changes }, last: { after, budget }, world }) {
  const { cleanup } = durations;
  const { now, armed, deadlines } = budget;
  const toCome = !triggered(after) ? ["grace", "drain"] : "grace" in deadlines ? ["drain"] : [];
  const parts = [...armed, ...toCome];
  const ends = [0];
  for (const timer of parts) ends.push(ends.at(-1) + durations[timer]);
  const total = ends[armed.length];

  const share = (ms) => `${(100 * ms) / Math.max(cleanup, ends.at(-1), now)}%`;
  const span = (selector, from, to, text) =>
    to > from && html(selector, { style: `left:${share(from)};width:${share(to - from)}` }, text);
  const track = (label, fault, ...spans) => [
    html("span", { class: classes({ fault }) }, label),
    html("div.track", {}, spans, html("i", { style: `left:${share(cleanup)}` })),
  ];
  const segments = parts.map((timer, i) => {
    const hasRoom = timer === "grace" || parts.length <= 2;
    const name = hasRoom && html("b", {}, `${timer} ${seconds(durations[timer])}`);
    const kind = i < armed.length ? "armed" : "to-come";
    return span(`span.${timer}.${kind}`, ends[i], ends[i + 1], name);
  });

  const unbounded = isWaiting(world, after) && !Object.keys(deadlines).length;
  const running = after.running.map((timer) =>
    timer in deadlines ? `${timer} (${seconds(deadlines[timer] - now)} to go)` : timer);
  const left = now > cleanup ? `${seconds(now - cleanup)} over` : `${seconds(cleanup - now)} left`;
  const isChanged = ["cleanup", "grace", "drain"].some((name) => name in changes);
  return html("section.budget", { class: classes({ idle: !triggered(after) }) },
    html("h3", {},
      html("b", {}, `Clean-up budget: ${seconds(cleanup)} `,
        isChanged && html("span.tag.fault", {}, "changed")),
      html("span", { class: classes({ fault: unbounded }) },
        unbounded ? "✕ No timer bounds the wait" : `Timers: ${running.join(", ") || "none"}`)),
    track(`${seconds(total)} armed`, total > cleanup,
      segments,
      span("span.overrun", cleanup, total)),
    track(left, now > cleanup,
      span("span.left", now, cleanup, !triggered(after) && "runs from a deadline or a cancel"),
      span("span.overrun", cleanup, now)));
}
