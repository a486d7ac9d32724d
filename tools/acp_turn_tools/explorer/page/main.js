// The controls. Each one only changes the URL, and the page is drawn from the URL.
"use strict";

const PACE_MS = 1400;

let place; // see address.js
let next; // the name of the step that Next takes, if there is one
let furthest = []; // the path as it was before any undo
let player = null;

const beginsWith = (path, start) => same(path.slice(0, start.length), start);

function go(changes, remember = true) {
  if (changes.design) furthest = [];
  const address = addressOf({ ...place, ...changes });
  if (remember && address !== location.hash) history.pushState(null, "", address);
  else history.replaceState(null, "", address);
  draw();
}

const take = (name, remember) => go({ path: [...place.path, name] }, remember);

function draw() {
  const found = placeAt(location.hash);
  const { design, story, slots, path } = (place = found.place);
  const run = new Run(design, slots, path);
  const intended = design.base && new Run(design.base, slots, path);
  const parting = intended && run.partsFrom(intended);
  const possible = run.possible();

  if (!beginsWith(furthest, path)) furthest = path;
  const onStory = story && beginsWith(story.path, withoutWaits(path));
  const wanted = (onStory && story.path[run.last.number]) || furthest[path.length];
  next = named(possible, wanted)?.name;

  const { faults, changes } = found;
  fill(byId("problem"), faults.length && `This link is followed in part: ${faults.join("; ")}.`);
  fill(byId("migrated"),
    changes.length && `The rules have changed since this link was made. ${changes.join(" ")}`);
  drawControls(run, onStory);
  drawEvents(possible);
  document.body.classList.toggle("comparing", Boolean(intended));
  fill(byId("runs"),
    runPanel(run, intended, parting),
    intended && runPanel(intended, run, parting));
  fill(byId("verdict"), verdict(run, onStory));
  showLatest();
}

function drawControls({ last }, onStory) {
  const { design, story, path } = place;
  const options = storiesOf(design).map(({ name, title }) => new Option(title, name));
  fill(byId("story"), new Option("None: choose each step yourself", ""), options);
  byId("design").selectedIndex = DESIGNS.indexOf(design);
  byId("story").value = story?.name ?? "";
  // Not `disabled`, which would drop the keyboard's focus.
  byId("restart").ariaDisabled = byId("undo").ariaDisabled = !path.length;
  byId("next").ariaDisabled = byId("play").ariaDisabled = !next;

  const invitation = `${story ? "Press Next" : "Choose a story"}, or take a step yourself.`;
  fill(byId("caption"),
    html("span", {}, onStory ? `${last.number} of ${story.path.length}` : `Step ${last.number}`),
    last.sentence ?? invitation);
}

function drawEvents(possible) {
  const hadFocus = byId("events").contains(document.activeElement);
  const buttons = eventButtons(possible, next).filter(Boolean);
  fill(byId("events"), buttons.length ? buttons : html("p.quiet", {}, "Nothing more can happen."));
  const waitAgain = place.path.at(-1) === WAIT && document.querySelector(`[data-step=${WAIT}]`);
  if (hadFocus && waitAgain) waitAgain.focus();
  if (hadFocus) moveFocus(0);
  byId("events").querySelector(".next")?.scrollIntoView({ block: "nearest" });
}

function verdict(run, onStory) {
  const { story, design } = place;
  const ended = onStory && run.last.number === story.path.length;
  let breaches = run.breaches();
  if (ended && story.breach) {
    // The checker's own words come first. That a turn never ends shows in no single step.
    const others = breaches.filter(({ property }) => property !== story.breach.property);
    breaches = [{ ...story.breach, number: run.last.number }, ...others];
  }
  const notes = [
    !breaches.length && "No property is broken in this run.",
    story && !onStory && "You have left the story: Undo leads back to it.",
    onStory && !ended && !next && "The story's next step cannot happen in this design.",
    ended && !story.breach && "The story ends here, but you can go on.",
    breaches.length > 1 && `Also broken: ${breaches.slice(1).map((b) => b.property).join(", ")}.`,
    !breaches.length && design.checked,
  ];
  const said = prose(notes.filter(Boolean).join(" "));
  if (!breaches.length) return html("p", {}, said);
  const [{ property, how, number }] = breaches;
  const promise = prose(design.properties[property] ?? ""); // a queue's overflow is no property
  return html("div.broken", {},
    html("p", {}, html("b", {}, `✕ Step ${number} breaks ${property}. `), prose(how)),
    html("p", {}, html("i", {}, promise), " ", html("b", {}, said)));
}

function showLatest() {
  for (const list of document.querySelectorAll(".sequence ol")) list.scrollTop = list.scrollHeight;
}

function setPlaying(playing) {
  clearInterval(player);
  player = playing && next ? setInterval(playOneStep, PACE_MS) : null;
  byId("play").firstChild.textContent = player ? "Pause" : "Play";
}

function playOneStep() {
  take(next, false);
  if (!next) setPlaying(false);
}

/** Whatever the learner does takes over from a story that is playing. */
function byHand(action) {
  return (event) => {
    setPlaying(false);
    action(event);
  };
}

const BUTTONS = {
  restart: byHand(() => go({ path: [] })),
  undo: byHand(() => go({ path: place.path.slice(0, -1) })),
  next: byHand(() => next && take(next)),
  play: () => setPlaying(!player),
  view() {
    const shown = document.body.classList.toggle("sequences");
    byId("view").firstChild.textContent = shown ? "States" : "Sequences";
    showLatest();
  },
};

const MENUS = {
  design({ selectedIndex }) {
    go(startOf(DESIGNS[selectedIndex]));
    setPlaying(place.story?.breach);
  },
  story: ({ value }) => go(startOf(place.design, named(storiesOf(place.design), value) ?? null)),
};

function onKey(event) {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const button = document.querySelector(`[aria-keyshortcuts~="${CSS.escape(key)}"]`);
  const by = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (button) button.click();
  // Menus and panels that scroll need these two keys themselves.
  else if (by && !event.target.matches("select, [tabindex]")) moveFocus(by);
  else return;
  event.preventDefault();
}

fill(byId("design"), DESIGNS.map(({ name }) => new Option(name)));
for (const id in BUTTONS) byId(id).onclick = BUTTONS[id];
for (const id in MENUS) byId(id).onchange = byHand(({ target }) => MENUS[id](target));
byId("events").onclick = byHand(({ target }) => target.dataset.step && take(target.dataset.step));
addEventListener("keydown", onKey);
addEventListener("popstate", byHand(draw));
draw();
