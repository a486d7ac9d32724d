// What a run comes to: the property that it breaks, or the point of its story.
"use strict";

function verdict(run, story, { onStory, stuck }) {
  const { design } = run;
  const ended = onStory && run.last.number === story.path.length;
  let breaches = run.breaches();
  if (ended && story.breach) {
    // The checker's own words come first. That a turn never ends shows in no single step.
    const others = breaches.filter(({ property }) => property !== story.breach.property);
    breaches = [{ ...story.breach, number: run.last.number }, ...others];
  }
  // A main ending's point need not be true of a design that changes the rules.
  const isOwn = design.stories.includes(story);
  const point = ended && story.point && (isOwn ? "" : "In the intended design: ") + story.point;
  const notes = prose([
    breaches.length > 1 && `Also broken: ${breaches.slice(1).map((b) => b.property).join(", ")}.`,
    !breaches.length && "No property is broken in this run.",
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
  return html("div.broken", {},
    html("p", {},
      html("b", { title: promise }, `✕ Step ${number} breaks ${property}. `), prose(how)),
    html("p", {},
      point ? html("span.point", {}, prose(point)) : promise && ["The promise: ", prose(promise)],
      " ", html("span.quiet", {}, notes)));
}
