// What a run comes to: the property that it breaks, or the point of its story.
"use strict";

function verdict(run, story, { onStory, stuck }) {
  const { design } = run;
  const ended = onStory && run.last.number === story.path.length;
  let breaches = run.breaches();
  const teller = tellersOf(design).find(({ stories }) => stories.includes(story));
  if (ended && story.breach && teller === design) {
    // The checker's own words come first. That a turn never ends shows in no single step.
    const others = breaches.filter(({ property }) => property !== story.breach.property);
    breaches = [{ ...story.breach, number: run.last.number }, ...others];
  }
  // A story's point need not be true of a design with other rules.
  const point =
    ended && story.point && (teller === design ? "" : `In ${titleOf(teller)}: `) + story.point;
  const notes = prose([
    breaches.length > 1 && `Also broken: ${breaches.slice(1).map((b) => b.property).join(", ")}.`,
    !breaches.length && "No property is broken in this run.",
    ended && teller.kind === "gap" && teller !== design && "Take more steps to see how it ends.",
    story && !onStory && "You have left the story. Restart plays it again.",
    onStory && !ended && stuck && "The story's next step cannot happen in this design.",
    !breaches.length && design.checked,
  ].filter(Boolean).join(" "));

  if (!breaches.length) {
    return point ? html("p.point", {}, prose(point), " ", html("span.quiet", {}, notes))
      : html("p", {}, notes);
  }
  const [{ property, how, number }] = breaches;
  const promise = design.properties[property]; // A queue's overflow is no property.
  // The checker words a file's own property as a formula, so a gap shows the promise instead.
  const fault = design.kind === "gap" && !(property in design.base.properties)
    ? `The promise: ${promise}` : how;
  return html("div.broken", {},
    html("p", {},
      html("b", { title: promise }, `✕ Step ${number} breaks ${property}. `), prose(fault)),
    html("p", {},
      point ? html("span.point", {}, prose(point)) : promise && ["The promise: ", prose(promise)],
      " ", html("span.quiet", {}, notes)));
}
