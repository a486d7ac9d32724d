// A table as a state diagram, laid out from its rules. The states stand in one column. An edge to
// the next state goes straight down, and any other along a lane at the side.
"use strict";

const BOX = { height: 21, pitch: 31, letter: 8, padding: 12 };
const LANE = { first: 15, pitch: 9, corner: 5, port: 7 };

/** `others` are the runs beside this one. Their edges get room too, so the pictures match. */
function machine(side, run, others) {
  const meanings = run.design.tables[side].states;
  const states = Object.keys(meanings);
  const half = (Math.max(...states.map((state) => state.length)) * BOX.letter + BOX.padding) / 2;
  const designs = [run, ...others].map(({ design }) => design);
  const edges = edgesOf(states, designs.flatMap((design) => rulesOf(design, side)));
  const lanes = lanesFor(edges.filter(({ from, to }) => to !== from + 1));

  const rulesFor = (from, to) =>
    rulesOf(run.design, side).filter((r) => r.source.includes(from) && (r.dest ?? from) === to);
  const isChanged = (rules) => rules.some((rule) => rule.id in run.design.changes);
  const { base } = run.design;
  const removed = base ? rulesOf(base, side).filter((rule) => !run.design.rules[rule.id]) : [];
  const isNew = (state) => base && !Object.hasOwn(base.tables[side].states, state);
  const listed = (rules) => rules.map((rule) => `${rule.event}: ${rule.id}`).join("\n");
  const thisTurn = run.moments.filter((moment) => moment.after.turn === run.last.after.turn);

  const arrows = edges.flatMap((edge) => {
    const [from, to] = [states[edge.from], states[edge.to]];
    const rules = rulesFor(from, to);
    const took = ({ firings }) => firings.some((f) => f.state === from && rules.includes(f.rule));
    const marks = { changed: isChanged(rules), past: thisTurn.some(took), lit: took(run.last) };
    const { line, head, wings = "" } = route(edge, lanes, half);
    const node = svg("g.edge", { class: classes(marks), "data-edge": `${from} ${to}` },
      svg("title", {}, listed(rules)),
      svg("path.line", { d: marks.changed ? line + wings : line }),
      svg("path.head", { d: head }));
    return rules.length ? [{ node, layer: marks.lit * 4 + marks.changed * 2 + marks.past }] : [];
  });

  const current = run.last.after[`${side}.state`];
  const boxes = states.map((state, row) => {
    const stays = rulesFor(state, state);
    const y = row * BOX.pitch;
    const changed =
      isNew(state) || isChanged(stays) || removed.some((r) => r.source.includes(state));
    return svg("g.state", { class: classes({ lit: state === current, changed }) },
      svg("title", {}, `${meanings[state]}\n${listed(stays)}`),
      svg("rect", { x: -half, y: y - BOX.height / 2, width: 2 * half, height: BOX.height, rx: 6 }),
      svg("text", { y }, state));
  });

  const [left, right] = [-1, 1].map((way) =>
    half + 4 + Math.max(0, ...lanes.filter((lane) => lane.way === way).map((lane) => lane.offset)));
  const tables = designs.flatMap((design) => Object.values(design.tables));
  const rows = Math.max(...tables.map((table) => Object.keys(table.states).length));
  const height = (rows - 1) * BOX.pitch + BOX.height + 4;
  const viewBox = [-left, -BOX.height / 2 - 2, left + right, height].join(" ");
  const label = { role: "img", "aria-label": `The ${side} is in ${current}` };
  return svg("svg", { viewBox, preserveAspectRatio: "xMidYMin", ...label },
    arrows.sort((a, b) => a.layer - b.layer).map((arrow) => arrow.node), boxes);
}

/** Each pair of rows that some rule leads from and to. */
function edgesOf(states, rules) {
  const pairs = states.flatMap((_, from) => states.map((_, to) => ({ from, to })));
  return pairs.filter(({ from, to }) =>
    from !== to && rules.some((r) => r.source.includes(states[from]) && r.dest === states[to]));
}

/** Edges into one state share a lane on the right. Edges out of one share a lane on the left. */
function lanesFor(edges) {
  const lanes = [];
  while (edges.length) {
    const choices = edges.flatMap(({ from, to }) => [
      { way: -1, edges: edges.filter((edge) => edge.from === from) },
      { way: 1, edges: edges.filter((edge) => edge.to === to) },
    ]);
    const lane = choices.reduce((a, b) => (b.edges.length > a.edges.length ? b : a));
    const rows = lane.edges.flatMap(({ from, to }) => [from, to]);
    lanes.push({ ...lane, rows, top: Math.min(...rows), bottom: Math.max(...rows) });
    edges = edges.filter((edge) => !lane.edges.includes(edge));
  }
  lanes.sort((a, b) => a.bottom - a.top - (b.bottom - b.top)); // the shortest go innermost
  for (const [i, lane] of lanes.entries()) {
    const inside = lanes.slice(0, i).filter(({ way, top, bottom }) =>
      way === lane.way && top <= lane.bottom && lane.top <= bottom);
    lane.offset = Math.max(LANE.first, ...inside.map((other) => other.offset + LANE.pitch));
  }
  return lanes;
}

function route(edge, lanes, half) {
  const lane = lanes.find((each) => each.edges.includes(edge));
  if (!lane) {
    const tip = edge.to * BOX.pitch - BOX.height / 2;
    const tail = edge.from * BOX.pitch + BOX.height / 2;
    const head = `M0 ${tip} l-4.5 -7 h9 z`;
    // It is too short to show dashes, so a changed one has them at its sides.
    return { line: `M0 ${tail} V${tip - 5}`, head, wings: `M9 ${tip - 5} h22 M-9 ${tip - 5} h-22` };
  }
  // Each lane meets a box at a height of its own, so that no two seem to join.
  const port = (row) => {
    const meeting = lanes.filter(({ way, rows }) => way === lane.way && rows.includes(row));
    const gap = Math.min(LANE.port, BOX.height / meeting.length);
    return row * BOX.pitch + (meeting.indexOf(lane) - (meeting.length - 1) / 2) * gap;
  };
  const [start, end] = [port(edge.from), port(edge.to)];
  const [wall, x] = [lane.way * half, lane.way * (half + lane.offset)];
  const [dx, dy] = [lane.way * LANE.corner, Math.sign(end - start) * LANE.corner];
  return {
    line: `M${wall} ${start} H${x - dx} q${dx} 0 ${dx} ${dy} V${end - dy} q0 ${dy} ${-dx} ${dy}
           H${wall + dx}`,
    head: `M${wall} ${end} l${lane.way * 8} -4 v8 z`,
  };
}
