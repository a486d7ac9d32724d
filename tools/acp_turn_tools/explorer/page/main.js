// The controls. Each one only changes the URL, and the page is drawn from the URL.
"use strict";

const PACE_MS = 1400;
const SHELVES = { rejected: "Rejected designs", gap: "Gaps in v2", mend: "Gaps in v2" };

let place; // see address.js
let next; // the name of the step that Next takes, if there is one
let furthest = []; // the path as it was before any undo
let player = null;
let clickTookStep = false;

const beginsWith = (path, start) => same(path.slice(0, start.length), start);

function go(changes, remember = true) {
  const address = addressOf({ ...place, ...changes });
  if (remember && address !== location.hash) history.pushState(null, "", address);
  else history.replaceState(null, "", address);
  draw();
}

const take = (names, remember) => go({ path: [...place.path, ...names] }, remember);

function draw() {
  const found = placeAt(location.hash);
  const { design, story, slots, path } = found.place;
  const isSameRun = design === place?.design && story === place.story;
  place = found.place;
  const run = new Run(design, slots, path);
  const other = design.beside && new Run(design.beside, slots, path);
  const parting = other && run.partsFrom(other);

  if (!isSameRun || !beginsWith(furthest, path)) furthest = path;
  const onStory = story && beginsWith(story.path, withoutWaits(path));
  const told = onStory ? story.path[run.last.number] : undefined;
  const wanted = furthest[path.length] ?? told;
  next = wanted && !run.momentOf(wanted).skipped ? wanted : undefined;

  drawNotices(found);
  drawMenus();
  drawBar(run.last, onStory, next !== told);
  drawEvents(run.possible(next));
  document.body.classList.toggle("comparing", Boolean(other));
  for (const [id, show] of [["pictures", picture], ["accounts", account]]) {
    fill(byId(id), show(run, other, parting), other && show(other, run, parting));
  }
  fill(byId("verdict"), verdict(run, story, { onStory, stuck: !next }));
  showLatest();
}

function drawNotices({ faults, changes }) {
  fill(byId("problem"), faults.length && `This link is followed in part: ${faults.join("; ")}.`);
  fill(byId("migrated"),
    changes.length && `The rules have changed since this link was made. ${changes.join(" ")}`);
}

function drawMenus() {
  const { design, story } = place;
  const options = ({ stories }) => stories.map(({ name, title }) => new Option(title, name));
  fill(byId("story"), new Option("None: choose each step yourself", ""), options(design),
    tellersOf(design).slice(1).filter(({ stories }) => stories.length).map((teller) =>
      html("optgroup", { label: `In ${titleOf(teller)}` }, options(teller))));
  byId("design").selectedIndex = DESIGNS.indexOf(design);
  byId("story").value = story?.name ?? "";

  const changes = changeList(design);
  fill(byId("list-changes"), `${changes.length} change${changes.length === 1 ? "" : "s"}`);
  fill(byId("changes").querySelector("ul"), changes);
}

function drawBar(last, onStory, isRedo) {
  const { story, path } = place;
  // Not `disabled`, which would drop the keyboard's focus.
  byId("restart").ariaDisabled = byId("undo").ariaDisabled = !path.length;
  byId("next").ariaDisabled = byId("play").ariaDisabled = !next;
  byId("next").firstChild.textContent = next && isRedo ? "Redo" : "Next";

  const invitation = story
    ? "Press Next to see this story, step by step."
    : "Choose a story, or take a step yourself.";
  fill(byId("caption"),
    html("span", {}, onStory ? `${last.number} of ${story.path.length}` : `Step ${last.number}`),
    last.sentence ?? invitation);
}

function drawEvents(possible) {
  const hadFocus = byId("events").contains(document.activeElement);
  const buttons = eventButtons(possible, next).filter(Boolean);
  fill(byId("events"), buttons.length ? buttons : html("p.quiet", {}, "Nothing more can happen."));
  const waitAgain = place.path.at(-1) === WAIT && document.querySelector(`[data-step=${WAIT}]`);
  // Drawing never scrolls the page, or a story that is playing would pull its reader back.
  if (hadFocus) (waitAgain || firstStop())?.focus({ preventScroll: true });
}

function showLatest() {
  for (const list of document.querySelectorAll(".sequence ol")) list.scrollTop = list.scrollHeight;
}

/** All that one press of Play takes is one entry in the browser's history. */
function setPlaying(playing) {
  let isFirst = true;
  const playOneStep = () => {
    take([next], isFirst);
    isFirst = false;
    if (!next) setPlaying(false);
  };
  clearInterval(player);
  player = playing && next ? setInterval(playOneStep, PACE_MS) : null;
  byId("play").firstChild.textContent = player ? "Pause" : "Play";
}

/** Whatever the learner does takes over from a story that is playing. */
function byHand(action) {
  return (event) => {
    setPlaying(false);
    action(event);
  };
}

const BUTTONS = {
  restart: byHand(() => {
    if (place.story) furthest = []; // Without a story, Next goes over the learner's own steps.
    go({ path: [] });
  }),
  undo: byHand(() => go({ path: place.path.slice(0, -1) })),
  next: byHand(() => next && take([next])),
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

function onChoice({ target }) {
  MENUS[target.id](target);
  byId("next").focus({ preventScroll: true }); // In the menu, the next Down would choose again.
}

function onStep({ target }) {
  if (!target.dataset.step) return;
  take(target.dataset.step.split(","));
  clickTookStep = true;
  // In a narrow window the list stands below what the step did.
  if (byId("caption").getBoundingClientRect().top < 0) scrollTo(0, 0);
}

/** A step changes what lies under the pointer, so the rest of a double click is dropped. */
function onAnyClick(event) {
  if (event.detail <= 1) clickTookStep = false;
  if (!clickTookStep) return;
  event.stopPropagation();
  event.preventDefault();
}

function onKey(event) {
  if (event.altKey || event.ctrlKey || event.metaKey) return;
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const button = document.querySelector(`[aria-keyshortcuts~="${CSS.escape(key)}"]`);
  const by = { ArrowDown: 1, ArrowUp: -1 }[key];
  if (button?.checkVisibility()) button.click();
  // Menus and panels that scroll need these two keys themselves.
  else if (by && !event.target.matches("select, [tabindex]")) moveFocus(by);
  else return;
  event.preventDefault();
}

const shelves = [...Map.groupBy(DESIGNS, ({ kind }) => SHELVES[kind])];
fill(byId("design"), shelves.map(([label, designs]) => {
  const options = designs.map(({ name }) => new Option(name));
  return label ? html("optgroup", { label }, options) : options;
}));
for (const id in BUTTONS) byId(id).onclick = BUTTONS[id];
for (const id in MENUS) byId(id).onchange = byHand(onChoice);
byId("events").onclick = byHand(onStep);
addEventListener("click", onAnyClick, { capture: true });
addEventListener("keydown", onKey);
addEventListener("popstate", byHand(draw));
draw();
